"""`python -m benchmarks.group_nuts FOLDER CASE ...`: our sampler beside nutpie's NUTS.

The cases are those of `group_public`, and nutpie must be installed. It samples the non-centred
form of the same posterior, with each person's gradient from one more pass a parameter.
"""

import time
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
import nutpie
from arviz_stats.base import array_stats
from nutpie.compiled_pyfunc import from_pyfunc

from benchmarks.bench import table
from benchmarks.group_public import CASES, first_people
from emeraldlab.fitting.hierarchy import run
from emeraldlab.fitting.hierarchy.model import Hierarchy
from tests.support.groups import fit_quietly

NUDGE = 1e-6


def nuts(hierarchy: Hierarchy, draws: int) -> np.ndarray:
    """Of mu and log sigma, under the default priors."""
    people, size = len(hierarchy.people), len(hierarchy.parameters)
    nudges = NUDGE * np.vstack([np.zeros(size), np.eye(size)])[:, None]
    who = np.tile(np.arange(people), size + 1)

    def density(x: np.ndarray) -> tuple[float, np.ndarray]:
        mu, logs, z = x[:size], x[size : 2 * size], x[2 * size :].reshape(people, size)
        sigma = np.exp(logs)
        places = (mu + sigma * z + nudges).reshape(-1, size)
        scores = hierarchy.log_likelihood(places, who).reshape(-1, people)
        pull = (scores[1:] - scores[0]).T / NUDGE
        height = scores[0].sum() + logs.sum() - (mu @ mu + sigma @ sigma + (z * z).sum()) / 2
        of_logs = sigma * (pull * z).sum(0) + 1 - sigma**2
        return height, np.concatenate([pull.sum(0) - mu, of_logs, (sigma * pull - z).ravel()])

    length = (people + 2) * size
    model = from_pyfunc(
        length,
        lambda: density,
        lambda *_: lambda x: {"group": x[: 2 * size].copy()},
        [np.dtype(float)],
        [(2 * size,)],
        ["group"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-0.3, 0.3, length),
    )
    settings = {"chains": 4, "cores": 1, "seed": 1, "progress_bar": False}
    return nutpie.sample(model, draws=draws, tune=draws, **settings).posterior["group"].to_numpy()


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("cases", nargs=-1, type=click.Choice(CASES))
@click.option("--draws", default=400, help="Of each of nutpie's chains, after as many of warm-up.")
@click.option("--people", type=int, help="Take only the first so many of each file.")
def main(folder: Path, cases: tuple[str, ...], draws: int, people: int | None) -> None:
    for file, model, settings in map(CASES.get, cases):
        trials, started = first_people(folder / f"{file}.csv", people), time.process_time()
        with patch.object(run, "fit_group", wraps=run.fit_group) as spy:
            found = fit_quietly(trials, model, **settings).draws[model].posterior
        ours, between = np.concatenate([found["mu"], found["sigma"]], 2), time.process_time()
        theirs, rows = nuts(spy.call_args.args[0][0], draws), []
        sides = ("emeraldlab", ours, between - started)
        for name, own, cpu in sides, ("nutpie", theirs, time.process_time() - between):
            ess, r_hat = array_stats.ess(own, 0, 1).min(), array_stats.rhat(own, 0, 1).max()
            rows.append([name, *f"{ess:.0f} {r_hat:.3f} {cpu:.0f} {ess / cpu:.2f}".split()])
        table(model, ["", "Lowest bulk ESS", "R-hat", "CPU s", "ESS a CPU second"], rows)


if __name__ == "__main__":
    main()
