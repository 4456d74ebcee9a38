"""Posterior draws by name, and as the NetCDF files that `arviz.from_netcdf` opens."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import h5netcdf
import h5py
import numpy as np
from numpy.typing import NDArray

from emeraldlab import __version__
from emeraldlab.core.files import whole_file
from emeraldlab.fitting.hierarchy.model import Hierarchy
from emeraldlab.fitting.hierarchy.sampler.chains import Chains

PATTERN = "draws-{}.nc"
DIMENSIONS = {
    "mu": ["parameter"],
    "sigma": ["parameter"],
    "effect": ["term"],
    "correlation": ["repeated_parameter"],
    "person": ["participant", "person_parameter"],
}


@dataclass(frozen=True)
class Draws:
    """For `arviz.from_dict({"posterior": posterior}, coords=coords, dims=dims)`."""

    posterior: dict[str, NDArray[np.floating]]
    """Each is (chain, draw, …). `person` is on the parameters' own scales."""

    coords: dict[str, list[str]]
    dims: dict[str, list[str]]
    attrs: dict[str, str | int]


def draws_of(hierarchy: Hierarchy, chains: Chains) -> Draws:
    groups, sigmas = chains.groups, hierarchy.population.sigmas
    effects, person = [*hierarchy.shifts, *hierarchy.differences], np.empty_like(chains.places)
    for draw in range(person.shape[1]):
        person[:, draw] = hierarchy.values(chains.places[:, draw].astype(float))
    effect = np.dstack([groups[..., :0], *(hierarchy.draws_of(each, groups) for each in effects)])
    mu, correlation = groups[..., : person.shape[-1]], groups[..., sigmas.stop :]
    arrays: list[np.ndarray] = [mu, groups[..., sigmas], effect, correlation, person]
    posterior = {name: each for name, each in zip(DIMENSIONS, arrays, strict=True) if each.size}
    labels = {
        "parameter": hierarchy.parameters,
        "term": list(map(str, effects)),
        "repeated_parameter": [each.parameter for each in hierarchy.paired],
        "participant": [each.participant for each in hierarchy.people],
        "person_parameter": hierarchy.parameters,
    }
    return Draws(
        posterior,
        {name: listed for name, listed in labels.items() if listed},
        {name: DIMENSIONS[name] for name in posterior},
        {
            "model": hierarchy.name,
            "converged": int(chains.diagnostics.converged),
            "inference_library": "emeraldlab",
            "inference_library_version": __version__,
        },
    )


def write_draws(folder: Path, models: Mapping[str, Draws]) -> None:
    """Also removes those of an earlier fit."""
    for stale in folder.glob(PATTERN.format("*")):
        stale.unlink()
    for number, (model, draws) in enumerate(models.items(), 1):
        name = re.sub(r"[^\w+-]+", "-", model)[:100]
        if (folder / PATTERN.format(name)).exists():
            name += f"-{number}"
        _write(folder / PATTERN.format(name), draws)


def _write(path: Path, draws: Draws) -> None:
    with whole_file(path) as draft, draft.open("w+b") as raw, h5netcdf.File(raw, "w") as file:
        group = file.create_group("posterior")
        group.attrs.update(draws.attrs)
        chains, length = draws.posterior["mu"].shape[:2]
        for name, count in (("chain", chains), ("draw", length)):
            group.dimensions[name] = count
            group.create_variable(name, (name,), data=np.arange(count))
        for name, labels in draws.coords.items():
            group.dimensions[name] = len(labels)
            group.create_variable(name, (name,), h5py.string_dtype())[:] = np.array(labels, object)
        for name, values in draws.posterior.items():
            group.create_variable(name, ("chain", "draw", *draws.dims[name]), data=values)
