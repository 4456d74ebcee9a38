"""`python -m benchmarks.group_stan CMDSTAN [TRIALS.csv]`: a hierarchical fit beside Stan's.

Both sides sample one model under the same priors, in four chains on one core. It is
`delta+softmax+sticky` or, for a file with `valence`, the go/no-go model of seven parameters. With
no file, the data are simulated.

Get CmdStan outside the repository, and run inside its environment:

    micromamba create -y -p DIR -c conda-forge cmdstan
    micromamba run -p DIR .venv/bin/python -m benchmarks.group_stan DIR/bin/cmdstan TRIALS.csv
"""

import json
import os
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from threadpoolctl import threadpool_limits

from benchmarks.bench import table
from benchmarks.group_public import GO_NO_GO, first_people
from tests.support.groups import bandit, fit_quietly, played

MODEL = "delta+softmax+sticky"
# Half of Stan's default, which favours it.
STAN_WARM_UP = 500
SOURCES = Path(__file__).parent / "stan"


def well_identified(people: int = 30) -> pd.DataFrame:
    places = np.random.default_rng(0).normal([-0.3, 0.5, 0.1], [0.5, 0.2, 0.15], (people, 3))
    trials = played(bandit(25), MODEL, places, games=8)
    return trials[["participant", "game", "trial", "choice", "reward"]]


def cpu_of(*command: object, folder: Path) -> float:
    before = sum(os.times()[2:4])
    subprocess.run(list(map(str, command)), cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return sum(os.times()[2:4]) - before


def stan(
    trials: pd.DataFrame, cmdstan: Path, draws: int, chain: int
) -> tuple[np.ndarray, float, float]:
    """One chain's draws, and the CPU seconds for sampling and for compiling."""
    is_go_no_go = "valence" in trials
    runs = ["participant", "cue" if is_go_no_go else "game"]
    trials = trials.sort_values([*runs, "trial"])
    starts = np.flatnonzero(~trials.duplicated(runs))
    data = {
        "P": trials["participant"].nunique(),
        "G": len(starts),
        "T": len(trials),
        "player": (pd.factorize(trials["participant"])[0][starts] + 1).tolist(),
        "start": [*(starts + 1).tolist(), len(trials) + 1],
        "choice": trials["choice"].astype(int).tolist(),
        "y": trials["reward"].tolist(),
    }
    if is_go_no_go:
        data["valence"] = (1 + (trials["valence"].iloc[starts] == "win")).tolist()
    with TemporaryDirectory() as name:
        folder = Path(name)
        # The program stays beside CmdStan, so only the first run compiles it.
        program = cmdstan.resolve() / ("go_no_go" if is_go_no_go else "sticky_delta")
        text = (SOURCES / f"{program.name}.stan").read_text()
        source = program.with_suffix(".stan")
        if not source.exists() or source.read_text() != text:
            source.write_text(text)
        flags = "STANCFLAGS=--O1", "STAN_NO_RANGE_CHECKS=true", "PRECOMPILED_HEADERS=false"
        compiling = cpu_of("make", *flags, program, folder=cmdstan)
        (folder / "data.json").write_text(json.dumps(data))
        settings = f"sample num_warmup={STAN_WARM_UP} num_samples={draws} id={chain} init=0.3"
        files = "random seed=1 data file=data.json output file=draws.csv"
        sampling = cpu_of(program, *settings.split(), *files.split(), folder=folder)
        found = pd.read_csv(folder / "draws.csv", comment="#").filter(regex="^mu|^sigma")
    return found.to_numpy(), sampling, compiling


def ours(trials: pd.DataFrame, seed: int, **limit: int) -> tuple[np.ndarray, float, list[str]]:
    """The whole of `fit`: reading, warm-up, sampling, evidence and tables."""
    started = time.process_time()
    model, settings = MODEL, {"params": {"reward_offset": 0, "reward_scale": 1}}
    if "valence" in trials:
        model, settings = "delta+softmax+bias+lapse", GO_NO_GO
    draws = fit_quietly(trials, model, seed=seed, **settings, **limit).draws[model]
    names = [f"{kind} of {name}" for kind in ("mu", "sigma") for name in draws.coords["parameter"]]
    both = np.concatenate([draws.posterior["mu"], draws.posterior["sigma"]], axis=2)
    return both, time.process_time() - started, names


def summary(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return draws.mean((0, 1)), draws.std((0, 1)), array_stats.mcse(draws, 0, 1)


@click.command()
@click.argument("cmdstan", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False))
@click.option("--stan-draws", default=1000, help="Of each chain, after warm-up.")
@click.option("--seeds", default=5, help="How often our fit is repeated.")
@click.option("--people", type=int, help="Take only the first so many of the file.")
def main(cmdstan: Path, file: str | None, stan_draws: int, seeds: int, people: int | None) -> None:
    """Prints both sides' posteriors and effective draws a CPU second."""
    trials = first_people(file, people) if file else well_identified()
    with threadpool_limits(1):
        _, first, names = ours(trials, seeds, max_draws=20)
        runs, chains = [], []
        # The sides take turns, so that a slow spell of a shared machine falls on both.
        for chain, share in enumerate(np.array_split(range(seeds), 4), 1):
            runs += [ours(trials, seed)[:2] for seed in share.tolist()]
            chains.append(stan(trials, cmdstan, stan_draws, chain))
    draws, *seconds = zip(*chains, strict=True)
    theirs, (sampling, compiling) = np.array(draws), map(sum, seconds)
    rows, rates = [], []
    for name, side in ("emeraldlab", runs), ("Stan", [(theirs, sampling)]):
        ess = [array_stats.ess(draws, 0, 1).min() for draws, _ in side]
        r_hat = max(array_stats.rhat(draws, 0, 1).max() for draws, _ in side)
        seconds = [cpu for _, cpu in side]
        rates.append(sum(ess) / sum(seconds))
        figures = f"{np.mean(ess):.0f} {r_hat:.3f} {np.mean(seconds):.1f} {rates[-1]:.2f}"
        rows.append([name, *figures.split()])
    table("Speed", ["", "Lowest bulk ESS", "R-hat", "CPU s", "ESS a CPU second"], rows)
    print(
        f"Ratio: {rates[0] / rates[1]:.0f}. Left out: Stan compiled for {compiling:.0f} s, and our "
        f"first short fit, which compiles or loads compiled code, took {first:.1f} s.\n"
    )
    both = zip(names, *summary(runs[0][0]), *summary(theirs), strict=True)
    table(
        "Posterior means (SD), and their distance in Monte Carlo standard errors",
        ["", "emeraldlab", "Stan", "Distance"],
        [
            [
                name,
                f"{a:.3f} ({a_sd:.3f})",
                f"{b:.3f} ({b_sd:.3f})",
                f"{(a - b) / np.hypot(e, f):.1f}",
            ]
            for name, a, a_sd, e, b, b_sd, f in both
        ],
    )


if __name__ == "__main__":
    main()
