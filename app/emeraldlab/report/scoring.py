"""What each trial says of a person: its reward beside chance, and the trial just before it."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

GAME = ["participant", "game"]


def scored(trials: pd.DataFrame, options: int, paid: str = "outcome") -> pd.DataFrame:
    """Adds `chance`, `above_chance`, `best` and `best_chance`, which are NaN where unknown.

    `chance` is what a random choice among the options on offer pays. The columns of what each
    `paid` give it exactly, clipping included; without them the expected rewards do.
    """
    offered = _offered(trials, options)
    expected = _by_option(trials, "expected", offered)
    is_best = expected.eq(expected.max(axis=1), axis=0).astype(float).where(expected.notna())
    given = trials.reindex(columns=["reward", "best", "expected_mean"])
    reward, best, mean = (pd.to_numeric(given[n], errors="coerce").astype(float) for n in given)
    if not offered.all(axis=None):
        # Earlier releases' files compare a choice with options that were not on offer.
        chosen = trials["choice"].to_numpy(int, na_value=1) - 1
        among_offered = is_best.to_numpy()[np.arange(len(trials)), chosen % is_best.shape[1]]
        best = best.mask(~offered.all(axis=1) & ~np.isnan(among_offered), among_offered)
    chance = _by_option(trials, paid, offered).fillna(expected).mean(axis=1).fillna(mean)
    return trials.assign(
        reward=reward,
        chance=chance,
        above_chance=reward - chance,
        best=best,
        best_chance=is_best.mean(axis=1),
    )


def free(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials that count: neither missed nor forced."""
    counts = trials["choice"].notna() & ~trials["is_forced"]
    return trials if counts.all() else trials[counts]


def by_person(trials: pd.DataFrame, values: pd.Series) -> pd.Series:
    """Each person's mean of these values over their free choices."""
    rows = free(trials)
    return values.reindex(rows.index).astype(float).groupby(rows["participant"]).mean()


def or_reward(column: str, *tables: pd.DataFrame) -> str:
    """This `column` where it is known on every trial that counts, and else `reward`."""
    needed = "chance" if column == "above_chance" else column
    return column if all(free(trials)[needed].notna().all() for trials in tables) else "reward"


def best_single(trials: pd.DataFrame, options: int) -> pd.Series:
    """Each person's mean reward had they kept, throughout each game, to its best option."""
    rows = free(trials)
    offered, games = _offered(rows, options), [rows[key] for key in GAME]
    payoffs = _by_option(rows, "outcome", offered).fillna(_by_option(rows, "expected", offered))
    always_offered = payoffs.notna().groupby(games).all()
    sums = payoffs.groupby(games).sum().where(always_offered).max(axis=1, skipna=False)
    known = sums.notna().groupby("participant").all()
    return (sums.groupby("participant").sum() / rows.groupby("participant").size()).where(known)


def after_previous(trials: pd.DataFrame, *more: str) -> pd.DataFrame:
    """The free choices whose previous trial was answered, in the same game.

    They gain `switched`, `previous_choice`, `previous_reward` and the same for `more` columns.
    """
    before = trials.groupby(GAME)[["trial", "choice", "reward", *more]].shift()
    follows = before["choice"].notna() & (trials["trial"] - before["trial"] == 1)
    pairs = free(trials.join(before.add_prefix("previous_"))[follows])
    return pairs.assign(switched=(pairs["choice"] != pairs["previous_choice"]).astype(float))


def contexts(trials: pd.DataFrame) -> pd.DataFrame:
    """What sets a trial apart for a learner: its cue, and its options on offer."""
    return trials.reindex(columns=["cue", "available"]).astype(object).fillna("")


def has_contexts(trials: pd.DataFrame) -> bool:
    return len(contexts(free(trials)).drop_duplicates()) > 1


def on_offer(trials: pd.DataFrame, options: int) -> NDArray[np.bool_]:
    """By trial, whether each of the `options` could be chosen."""
    codes, offers = pd.factorize(trials.reindex(columns=["available"])["available"])
    numbers = np.arange(options) + 1
    listed = [np.isin(numbers, list(map(float, str(offer).split("+")))) for offer in offers]
    # An empty cell, whose code is -1, offers them all.
    return np.array([*listed, np.ones(options, bool)])[codes]


def _offered(trials: pd.DataFrame, options: int) -> pd.DataFrame:
    # One column stands for them all, so that a grid of 400 costs no more than two options.
    if not {"expected1", "outcome1"} & set(trials.columns):
        return pd.DataFrame({1: True}, trials.index)
    return pd.DataFrame(on_offer(trials, options), trials.index, range(1, options + 1))


def _by_option(trials: pd.DataFrame, prefix: str, offered: pd.DataFrame) -> pd.DataFrame:
    """Of the options on offer. A trial that lacks one of theirs, as files may, has none."""
    values = trials.reindex(columns=[f"{prefix}{option}" for option in offered])
    values = values.astype(float).set_axis(offered.columns, axis=1).where(offered)
    return values.where((values.notna() == offered).all(axis=1), axis=0)
