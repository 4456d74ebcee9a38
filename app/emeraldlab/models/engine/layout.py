"""Lays a person's trials out as the rows and games of a job, with only what the model uses."""

from collections.abc import Collection, Sequence
from itertools import accumulate, chain, groupby
from math import nan
from typing import Any

import numpy as np

from emeraldlab.core.errors import UserError
from emeraldlab.core.model import Floats, Integers
from emeraldlab.core.records import Observation
from emeraldlab.core.schedule import Labels
from emeraldlab.core.trials import UNKNOWN_POSITION, Game, Trials
from emeraldlab.models.engine.job import Shown
from emeraldlab.models.maths import whole_vectors
from emeraldlab.models.recipes import NEEDS, Recipe
from emeraldlab.models.splits import levels_in
from emeraldlab.models.traits import Stimuli, profile, stacked, state_in, stimuli_in, stimuli_of

Fields = dict[str, Any]
"""Some of a `Job`'s, and `sizes`: each game's options, factors, features and labels."""

STIMULI = frozenset({"context", "features", "labels", "points"})
_BY_ROW = ("context", "features", "labels", "point")


def used_by(recipe: Recipe, offers: Collection[str]) -> set[str]:
    """What its parts take from a task or file that offers these things."""
    wanted = {name for part in recipe.parts for name in (*part.needs, *part.takes)}
    return wanted & {*offers, "points"}


def lay_out(recipe: Recipe, trials: Trials, seen: Sequence[Observation] | None = None) -> Fields:
    """`seen` are each step's observations, from an agent that fills in `state` as it goes."""
    steps, count, options = trials.steps, len(trials.choices), trials.options
    lengths = np.array([len(game.rows) * steps for game in trials.games])
    ends, choice = lengths.cumsum(), trials.choices.astype(np.int32) - 1
    step, first, previous = np.full((3, count), -1, np.int32)
    step.reshape(-1, steps)[:] = range(steps)
    first[::steps], previous[steps::steps] = trials.first, choice[:-steps:steps]
    previous[ends - lengths] = -1
    sizes = np.repeat([game.task.options for game in trials.games], lengths)
    offered = np.arange(options)[:, None] < sizes
    if trials.offered is not None:
        offered[:, ::steps] &= trials.offered.T
    fields: Fields = {
        "rows": count,
        "options": options,
        "time": trials.time.astype(np.int32).repeat(steps),
        "game": np.arange(len(lengths), dtype=np.int32).repeat(lengths),
        "game_end": ends,
        "step": step,
        "choice": choice,
        "first": first,
        "previous": previous,
        "offered": offered,
        "seconds": trials.seconds.copy() if recipe.has_chances else np.empty(0),
        "outcomes": _by_step(trials.outcomes, steps, options, nan),
        "stakes": _by_step(trials.stakes, steps, options, nan),
        "losses": _by_step(trials.losses, steps, options, 0.0),
    }
    fields |= _states(recipe, trials, fields) | _stimuli(recipe, trials, seen)
    fields |= _lessons(trials, fields)
    _check(recipe, trials, fields)
    return fields


def repeated(line: np.ndarray) -> np.ndarray:
    """A table of any length that has this one line."""
    return np.ndarray((2**31, len(line)), line.dtype, line, strides=(0, line.itemsize))


def _by_step(table: Floats | None, steps: int, options: int, empty: float) -> Floats:
    if table is None:
        return repeated(np.full(options, empty))
    return np.ascontiguousarray(table if steps == 1 else table.repeat(steps, axis=0), float)


def _lessons(trials: Trials, fields: Fields) -> Fields:
    """What each row teaches and when, from what the record says was shown."""
    columns, steps, count = trials.columns, trials.steps, fields["rows"]
    paid, feedback = slice(steps - 1, None, steps), columns["feedback"]
    is_shown, totals = ~np.isnan(columns["shown_reward"]), columns["shown_block_total"]
    key = profile(trials.designs[0]).briefing.learnt_from
    if key != "reward" and key not in columns:
        raise UserError(f"Models of this task learn from the column {key}, which is missing.")
    shown, (amount, loss) = np.zeros(count, np.int32), np.zeros((2, count))
    amount[paid] = np.where(is_shown, columns["shown_reward" if key == "reward" else key], nan)
    shown[paid] = Shown.REWARD * ~np.isnan(amount[paid])
    if trials.outcomes is not None:
        shown[paid][feedback == "counterfactual"] = Shown.OUTCOMES
    if "loss" in columns:
        loss[paid] = np.where(is_shown, np.nan_to_num(columns["loss"]), 0)
    taught_from, begins = np.arange(count, dtype=np.int32), np.zeros(count + 1, np.bool_)
    if not np.isnan(totals).all():
        # A block is a run of withheld rewards, up to a total. Without one it is never learnt.
        is_told, closes = shown[paid] > 0, ~np.isnan(totals)
        breaks = is_told | np.roll(is_told | closes, 1) | fields["is_new"][0, ::steps]
        waiting = np.flatnonzero(~is_told & (feedback != "none"))
        blocks = breaks.cumsum()[waiting]
        _, firsts, sizes = np.unique(blocks, return_index=True, return_counts=True)
        means = totals[waiting[firsts + sizes - 1]] / sizes
        rows, is_closed = waiting * steps + steps - 1, ~np.isnan(means)
        starts, lasts = rows[firsts][is_closed], rows[firsts + sizes - 1][is_closed]
        amount[rows], rows = means.repeat(sizes), rows[is_closed.repeat(sizes)]
        shown[rows], taught_from[rows] = Shown.AVERAGED, rows + 1
        taught_from[lasts], begins[starts], begins[lasts + 1] = starts, True, True
    sizes, ends = fields["sizes"], fields["game_end"]
    begins[[end for end, a, b in zip(ends, sizes, sizes[1:], strict=False) if a != b]] = True
    edges = np.append(np.flatnonzero(begins[1:count]) + 1, count)
    return {
        "shown": shown,
        "amount": amount,
        "loss": loss,
        "taught_from": taught_from,
        "stretch_end": edges.astype(np.int32).repeat(np.diff(edges, prepend=0)),
    }


def _states(recipe: Recipe, trials: Trials, fields: Fields) -> Fields:
    """Numbers each row's cue and context within its game."""
    slot, is_new = np.zeros((3, fields["rows"]), np.int32), np.zeros((3, fields["rows"]), np.bool_)
    starts = np.append(0, fields["game_end"][:-1])
    is_new[:, starts] = True

    def number(line: int, keys: Integers) -> None:
        keys = fields["game"] * (keys.max() + 1) + keys
        _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
        is_new[line, firsts] = True
        ranks = is_new[line].cumsum()
        slot[line] = ranks[firsts][which] - ranks[starts][fields["game"]]

    if "cue" in trials.columns:
        number(1, levels_in(trials.columns["cue"])[1].repeat(trials.steps))
    if recipe.has_contexts:
        offers = np.unique(np.packbits(fields["offered"], axis=0), axis=1, return_inverse=True)[1]
        number(2, offers.ravel() * (int(slot[1].max()) + 1) + slot[1])
    cues = np.maximum.reduceat(slot[1], starts).astype(np.int64) + 1
    return {"slot": slot, "is_new": is_new, "game_cues": cues}


def _stimuli(recipe: Recipe, trials: Trials, seen: Sequence[Observation] | None) -> Fields:
    steps, count, games = trials.steps, len(trials.choices), len(trials.games)
    state, live, reach = np.zeros((3, count), np.int32)
    labels, points, points_at = np.zeros((3, games), np.int64)
    tables: list[tuple[slice, Fields]] = []
    sizes: list[tuple[int, ...]] = []
    pool = [np.zeros(0)]
    for _, alike in groupby(trials.games, lambda game: id(game.design)):
        run = list(alike)
        known = profile(run[0].design)
        rows = slice(run[0].rows.start * steps, run[-1].rows.stop * steps)
        uses, shown = used_by(recipe, known.traits.offers), None if seen is None else seen[rows]
        if steps > 1 and uses and not shown:
            observed = (trials.observations(game, known.later_cues) for game in run)
            shown = list(chain.from_iterable(observed))
            state[rows] = [state_in(each) if n % steps else 0 for n, each in enumerate(shown)]
        if not uses & STIMULI:
            sizes += [(known.traits.options, 0, 0, 0)] * len(run)
            continue
        found = _tables(_seen_in(trials, run, shown), uses, known.briefing.features)
        context, features = found["context"], found["features"]
        labels[len(sizes) :] = found.pop("count")
        for number, game in enumerate(run if "points" in uses else (), len(sizes)):
            mine = slice(game.rows.start * steps, game.rows.stop * steps)
            within = slice(mine.start - rows.start, mine.stop - rows.start)
            inputs, point = _points(*(x if len(x) == 1 else x[within] for x in (context, features)))
            point = np.broadcast_to(point, (len(point), known.traits.options))
            inputs = np.resize(inputs, (whole_vectors(len(inputs)), inputs.shape[1]))
            points[number], points_at[number] = len(inputs), sum(map(len, pool))
            pool.append(inputs.T.ravel())
            reach[mine] = np.maximum.accumulate(point.max(axis=1)) + 1
            live[mine] = np.minimum.accumulate(point.min(axis=1)[::-1])[::-1]
            tables.append((mine, {"point": point}))
        sizes += [(known.traits.options, *(found[name].shape[-1] for name in found))] * len(run)
        tables.append((rows, found))
    fields: Fields = {name: _joined(tables, name, count) for name in _BY_ROW}
    fields |= {name: fields[name].view(np.int64) for name in ("labels", "point")}
    fields |= {"state": state, "live": live, "reach": reach, "sizes": sizes, "game_labels": labels}
    return fields | {"game_points": points, "points_at": points_at, "points": np.concatenate(pool)}


def _seen_in(trials: Trials, games: list[Game], shown: Sequence[Observation] | None) -> Stimuli:
    if shown is not None:
        return stacked(list(map(stimuli_in, shown)))
    task, rows = games[0].design, slice(games[0].rows.start, games[-1].rows.stop)
    names = [column.name for column in task.cue_columns() if column.name in trials.columns]
    cues = {name: trials.columns[name][rows] for name in names}
    return stimuli_of(task, cues, rows.stop - rows.start)


def _tables(stimuli: Stimuli, uses: Collection[str], fixed: Any) -> Fields:
    """The context by (row, factor), and the rest by (row, option, dimension). One row may serve."""
    context, features, labels = np.empty((1, 0)), np.empty((1, 1, 0)), np.empty((1, 1, 0), np.int64)
    count = 0
    if "context" in uses:
        context = _numbers(stimuli.context, "context").T
    if "features" in uses and fixed:
        features = np.array([fixed], float)
    elif "features" in uses:
        features = _numbers(stimuli.features, "features").transpose(2, 0, 1)
    if "labels" in uses:
        if not stimuli.features:
            raise UserError("Expected the same features of each option on every answered trial.")
        labels, count = _labels(stimuli.features)
    return {"context": context, "features": features, "labels": labels, "count": count}


def _joined(tables: list[tuple[slice, Fields]], name: str, count: int) -> np.ndarray:
    """A line for each row, as wide as the widest, from the tables of this name for some rows."""
    pieces = ((rows, found[name]) for rows, found in tables if name in found)
    flat = [(rows, table.reshape(len(table), -1)) for rows, table in pieces if table.size]
    if not flat:
        return repeated(np.zeros(0))
    first = flat[0][1]
    kind = float if first.dtype.kind == "f" else np.int64
    if all(len(table) == 1 and np.array_equal(table, first) for _, table in flat):
        return repeated(first[0].astype(kind))
    whole = np.empty((count, max(table.shape[1] for _, table in flat)), kind)
    for rows, table in flat:
        whole[rows, : table.shape[1]] = table
    return whole


def _check(recipe: Recipe, trials: Trials, fields: Fields) -> None:
    """Refuses trials that lack what a part needs, although their task may have it."""
    who, rule = trials.participant, recipe.rule
    needing = {need: part.name for part in reversed(recipe.parts) for need in part.needs}
    if "steps" in needing and not np.isin(fields["state"], (0, 1)).all():
        problem = 'expects every second step\'s "state" to be 1 or 2.'
        raise UserError(f"{who}: {needing['steps']} {problem}")
    if "cues" in needing and "cue" not in trials.columns:
        raise UserError(f"{needing['cues']} needs {NEEDS['cues']}.")
    if "first" in needing and (trials.first == UNKNOWN_POSITION).any():
        raise UserError(
            f"{needing['first']} needs {NEEDS['first']}. For {who}, the column position does not "
            "tell it: it must give the chosen option's place, from 1, and more than two options "
            "must keep their places through a game."
        )
    stakes, part = fields["stakes"][: fields["rows"]], needing.get("stakes")
    if part and np.isnan(stakes.T[fields["offered"]]).any():
        raise UserError(f"{part} needs {NEEDS['stakes']}. Some of {who}'s are missing.")
    if rule and rule.options and (wrong := set(trials.on_offer.tolist()) - {1, rule.options}):
        raise UserError(f"{rule.name} is for {rule.options} options, and {who} had {max(wrong)}.")


def _numbers(columns: Any, name: str) -> Floats:
    try:
        numbers = np.array(columns, float)
    except (TypeError, ValueError):
        numbers = np.array(nan)
    if not (numbers.size and (np.abs(numbers) < 1e100).all()):
        raise UserError(f"Expected numbers below 1e100 in the {name} of every answered trial.")
    return numbers


def _labels(features: list[list[Any]]) -> tuple[np.ndarray, int]:
    """A number for each value of each dimension, as (row, option, dimension), and their count."""
    numbered, counts = zip(*map(_numbered, zip(*features, strict=True)), strict=True)
    # Interleaving is quickest in the smallest type.
    small, firsts = np.min_scalar_type(sum(counts)), accumulate(counts, initial=0)
    shifted = (each.astype(small) + first for each, first in zip(numbered, firsts, strict=False))
    lines = [each.reshape(len(features), -1) for each in shifted]
    labels = np.stack([line for option in zip(*lines, strict=True) for line in option], axis=1)
    return labels.reshape(-1, len(features), len(lines)), sum(counts)


def _numbered(columns: Sequence[Any]) -> tuple[np.ndarray, int]:
    """The columns' values end to end, as numbers from 0, and how many distinct ones there are."""
    if all(isinstance(each, Labels) for each in columns):
        names = [each.names.tolist() for each in columns]
        if all(each == names[0] for each in names):
            codes = np.concatenate([each.codes for each in columns])
            return codes - codes.min(), int(codes.max() - codes.min()) + 1
    values = np.concatenate(columns).tolist()
    numbers = {label: number for number, label in enumerate(dict.fromkeys(values))}
    return np.fromiter(map(numbers.__getitem__, values), np.int64, len(values)), len(numbers)


def _points(context: Floats, features: Floats) -> tuple[Floats, Integers]:
    """The inputs in order of appearance, and each row's and option's. Either may have one row."""
    shape = max(len(context), len(features)), features.shape[1]
    parts = (np.broadcast_to(x, (*shape, x.shape[-1])) for x in (context[:, None], features))
    inputs = np.concatenate(list(parts), axis=2).reshape(shape[0] * shape[1], -1)
    numbers: dict[Any, int] = {}
    point = [numbers.setdefault(each, len(numbers)) for each in map(tuple, inputs.tolist())]
    # Where few recur, a point for each lets a learner drop all that are past.
    if 2 * len(numbers) > len(inputs):
        return inputs, np.arange(len(inputs)).reshape(shape)
    return np.array(list(numbers)), np.reshape(point, shape)
