"""`python -m benchmarks.first_fit CHECKOUT`: how much longer a first `fit` takes than the next."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from benchmarks.bench import table

PRESETS = ("two-arm", "restless", "planets-linear")


def wait(checkout: Path, preset: str) -> float:
    """In seconds, with the preset's default models, on all cores."""
    with TemporaryDirectory() as folder:

        def seconds(command: str, **variables: str) -> float:
            environment = os.environ | variables | {"PYTHONPATH": str(checkout / "app")}
            words, started = (
                [sys.executable, "-m", "emeraldlab", *command.split()],
                time.monotonic(),
            )
            subprocess.run(words, cwd=folder, env=environment, check=True, capture_output=True)
            return time.monotonic() - started

        seconds(f"simulate {preset} --model random --agents 2 --out trials.csv")
        cold, warm = (seconds("fit trials.csv --out fits", NUMBA_CACHE_DIR=folder) for _ in "12")
    return cold - warm


@click.command()
@click.argument("checkout", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--rounds", default=3, show_default=True)
def main(checkout: Path, rounds: int) -> None:
    rows, versions = [], (Path(__file__).parents[1], checkout)
    for preset in PRESETS:
        turns = [[wait(version, preset) for version in versions] for _ in range(rounds)]
        ours, theirs = map(median, zip(*turns, strict=True))
        rows.append([preset, f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs:.2f}"])
    table("The wait for compiling", ["Preset", "This version", "The other", "Ratio"], rows)


if __name__ == "__main__":
    main()
