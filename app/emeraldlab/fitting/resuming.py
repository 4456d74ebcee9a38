"""Keeps finished fits and chains on disk until the run is done, so that a stopped one resumes."""

import hashlib
import inspect
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

import emeraldlab
from emeraldlab.core.files import whole_file
from emeraldlab.core.trials import Trials
from emeraldlab.fitting.hierarchy.model import Hierarchy
from emeraldlab.fitting.hierarchy.sampler.chains import Chains, Target
from emeraldlab.fitting.maximum_likelihood.estimation import Estimate, Plan

UNFINISHED = "unfinished-fits.jsonl"
CHAINS = "unfinished-chains-{}.npz"


class Workplace(NamedTuple):
    """Where a fit's work is done, and whether its progress is shown."""

    folder: Path | None
    """It keeps the work of an unfinished run."""
    jobs: int | None
    scheduler: str | None
    shown: bool


def person_key(person: Trials) -> str:
    """Changes with anything that the person saw or did."""
    tasks = {id(game.task): game.task.__dict__ for game in person.games}
    games = [(list(tasks).index(id(game.task)), game.rows) for game in person.games]
    arrays = *person.columns.values(), person.first, person.offered, person.outcomes, person.stakes
    cells = [
        array.tolist() if array.dtype == object else hashlib.sha256(array.tobytes()).digest()
        for array in map(np.asarray, arrays)
    ]
    described = repr([*tasks.values(), games, list(person.columns), cells, person.scale])
    return _digest(described + _source(type(person.games[0].task)))


def plan_key(plan: Plan) -> str:
    """Changes with any setting, with the model's code and with the release."""
    settings = [getattr(plan, field.name) for field in fields(plan) if field.name != "model"]
    sources = map(_source, plan.model.parts)
    return _digest(repr([emeraldlab.__version__, plan.model.name, settings, *sources]))


def saved_fits(folder: Path | None) -> dict[str, Estimate]:
    saved = {}
    if folder is not None and (folder / UNFINISHED).is_file():
        for line in (folder / UNFINISHED).read_bytes().splitlines():
            # The last line may have been cut off.
            with suppress(ValueError, TypeError):
                key, values = json.loads(line)
                saved[key] = Estimate(*values)
    return saved


@contextmanager
def saving(folder: Path | None) -> Iterator[Callable[[str, Estimate], object]]:
    if folder is None:
        yield lambda _key, _estimate: None
        return
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / UNFINISHED).open("a", encoding="utf-8", buffering=1) as file:
        # The first line break ends a line that an earlier run left cut off.
        yield lambda key, estimate: file.write(f"\n{json.dumps([key, estimate])}")


def chain_files(folder: Path | None, hierarchies: Sequence[Hierarchy]) -> dict[Hierarchy, Path]:
    """A name changes with the data, the model and any setting."""
    if folder is None or not hierarchies:
        return {}
    people, files = "".join(map(person_key, hierarchies[0].people)), {}
    for each in hierarchies:
        group = each.settings, [array.tolist() for array in each.population]
        files[each] = folder / CHAINS.format(_digest(repr([people, plan_key(each.plan), group])))
    return files


def saved_chains(file: Path, target: Target) -> Chains | None:
    with suppress(OSError, TypeError, ValueError, EOFError, BadZipFile), file.open("rb") as saved:
        return Chains(target, **{k: v if v.ndim else v.item() for k, v in np.load(saved).items()})
    return None


def save_chains(file: Path | None, chains: Chains) -> None:
    if file:
        with whole_file(file) as draft, draft.open("wb") as saved:
            np.savez(saved, **{f.name: getattr(chains, f.name) for f in fields(Chains)[1:]})


def forget(folder: Path) -> None:
    for file in (folder / UNFINISHED, *folder.glob(CHAINS.format("*"))):
        file.unlink(missing_ok=True)


def _source(kind: type) -> str:
    try:
        return hashlib.sha256(Path(inspect.getfile(kind)).read_bytes()).hexdigest()
    except (OSError, TypeError):
        # Code typed into a notebook cannot be compared with an earlier run's, so it never resumes.
        return str(np.random.default_rng().random())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
