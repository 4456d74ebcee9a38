"""What a researcher should know before launch: how long a study takes, its pay and warnings."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from decimal import ROUND_DOWN, Decimal
from math import ceil
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from emeraldlab.core.columns import setting_cell
from emeraldlab.core.episode import Episode
from emeraldlab.core.errors import UserError
from emeraldlab.core.formatting import count, span
from emeraldlab.core.limits import MAX_REPORTED_CONDITIONS
from emeraldlab.core.schedule import picked
from emeraldlab.study.drawing import Round, draw_rounds
from emeraldlab.study.loading.files import toml_value
from emeraldlab.study.loading.outline import read_preset
from emeraldlab.study.schema.frozen import Page, Part, Questionnaire, Study, TaskPart
from emeraldlab.study.schema.settings import Play, money
from emeraldlab.study.texts.markup import bonus_kind

SECONDS_PER_TEXT = 60
"""For consent, and for each set of instructions."""

SECONDS_PER_QUESTION = 15
SECONDS_PER_ITEM = 6
SECONDS_PER_PROBE = 4
SECONDS_BETWEEN_ROUNDS = 3
SECONDS_AT_FEEDBACK = 1
"""The share of a task's `seconds_per_trial` that `feedback_ms` replaces."""

WORDS_PER_SECOND = 3
MAX_SCHEDULES = 400
TRIALS_SIMULATED = 60_000
TRIALS_PER_DRAW = 40
TRIALS_PER_STEPPED_TRIAL = 12
"""What drawing a round, and playing a trial step by step, cost in trials played all at once."""

Scores = dict[str, float]

PROLIFIC_HOURLY_MINIMUM = {"GBP": Decimal("6.00"), "USD": Decimal("8.00")}
PROLIFIC_QUIZ_ATTEMPTS = 2
SLOW_TO_FIT_TRIALS = 500
SHORTEST_DEADLINE_MS = 300
ORDERS_LISTED = 6


def estimated_minutes(study: Study, fewest: bool = False) -> int:
    """How long the longest condition takes; with `fewest`, if its games end as soon as they can."""
    return ceil(max(session_seconds(study, name, fewest) for name in study.levels) / 60)


def session_seconds(study: Study, condition: str, fewest: bool = False) -> float:
    parts = sum(part_seconds(study, part, condition, fewest) for part in study.parts)
    return SECONDS_PER_TEXT + parts + SECONDS_PER_QUESTION * len(study.survey_for(condition))


def part_seconds(study: Study, part: Part, condition: str, fewest: bool = False) -> float:
    if isinstance(part, Page):
        return max(part.seconds, len(part.text.split()) / WORDS_PER_SECOND)
    if isinstance(part, Questionnaire):
        return SECONDS_PER_ITEM * len(study.items_for(condition, part))
    reading = 0 if study.practice_before(part) else SECONDS_PER_TEXT
    quiz = SECONDS_PER_QUESTION * len(study.quiz_for(condition, part))
    tasks = study.tasks_of(part, condition)
    share = sum(t.fewest_trials() for t in tasks) / sum(t.trials for t in tasks) if fewest else 1
    return reading + quiz + share * _play_seconds(study, part, condition)


def _play_seconds(study: Study, part: TaskPart, condition: str) -> float:
    paced = 0 if part.feedback_ms is None else part.feedback_ms / 1000 - SECONDS_AT_FEEDBACK
    tasks, seconds = study.tasks_of(part, condition), 0.0
    shares = study.waited_shares[part.name, condition]
    for task, cell, waited in zip(tasks, part.cells[condition], shares, strict=True):
        pace = max(task.seconds_per_trial + paced, task.seconds_per_trial / 2)
        # Where waiting is a choice, a trial lasts until its deadline whatever is chosen.
        pace += waited * ((part.deadline_ms or 0) / 1000 + SECONDS_AT_FEEDBACK + paced - pace)
        probes = sum(task.trials // probe.every for probe in part.probe if probe.applies_to(cell))
        seconds += task.trials * (pace + (part.pause_ms or 0) / 1000) + SECONDS_PER_PROBE * probes
    return seconds * part.rounds / len(tasks) + SECONDS_BETWEEN_ROUNDS * (part.rounds - 1)


def expected_bonuses(study: Study) -> tuple[Decimal, Decimal, dict[str, tuple[Decimal, Decimal]]]:
    """Averages over drawn sessions, since the floor and the cap apply to each person's score."""
    rng, conditions = np.random.default_rng(0), list(study.levels)
    work = sum(_work(study, part, name) for part in study.task_parts for name in conditions)
    repeats = max(min(MAX_SCHEDULES // len(conditions), TRIALS_SIMULATED // work), 1)
    sessions = (draw_rounds(study, name, study.orders[0], rng) for name in conditions * repeats)
    try:
        people = [_scores(rounds, rng) for rounds in sessions]
    except Exception as error:
        # The task may be a user's own code.
        names = "' or '".join(dict.fromkeys(part.task_name for part in study.task_parts))
        raise UserError(
            f"The task '{names}' failed to draw a schedule ({error!r}). "
            "`emeraldlab verify STUDY` says more."
        ) from error

    def mean(cents: Callable[[Scores], float]) -> tuple[Decimal, Decimal]:
        by_chance, at_best = (fmean(map(cents, scores)) for scores in zip(*people, strict=True))
        return money(round(by_chance)), money(round(at_best))

    def earned(part: TaskPart) -> tuple[Decimal, Decimal]:
        return mean(lambda scores: float(100 * part.rate) * scores[part.name])

    return *mean(study.bonus_cents), {part.name: earned(part) for part in study.task_parts}


def _work(study: Study, part: TaskPart, condition: str) -> int:
    stepped = study.tasks_of(part, condition)[0].depends_on_choices()
    each = TRIALS_PER_STEPPED_TRIAL if stepped else 1
    return part.trials(condition) * each + part.rounds * TRIALS_PER_DRAW


def _scores(rounds: list[Round], rng: Generator) -> tuple[Scores, Scores]:
    """Each part's score for random choices, and for the best ones."""
    scores: tuple[Scores, Scores] = defaultdict(float), defaultdict(float)
    for each in rounds:
        for by_part, chance in zip(scores, (rng, None), strict=True):
            by_part[each.part.name] += _score(each, chance)
    return scores


def _score(played: Round, rng: Generator | None) -> float:
    """Of random choices, or without `rng` of always taking the highest mean on offer."""
    task, schedule = played.task, played.schedule
    if not task.depends_on_choices():
        merit = rng.random(schedule.expected.shape) if rng else schedule.expected
        chosen = np.where(schedule.choosable(), merit, -np.inf).argmax(axis=1) + 1
        earns = True if schedule.earns is None else schedule.earns
        return float(picked(schedule.outcomes, chosen).sum(where=earns))

    def choose(episode: Episode) -> int:
        means = episode.trial["expected"]
        return max(episode.available, key=lambda option: rng.random() if rng else means[option - 1])

    outcomes = Episode(task, schedule.trials()).play(choose)
    return sum(each.reward or 0 for each in outcomes if each.offered.get("earns", True))


class Summary:
    def __init__(self, study: Study) -> None:
        pay = study.settings.pay
        self.minutes = estimated_minutes(study)
        self.bonus_by_chance, self.bonus_at_best, self.earned_by_part = expected_bonuses(study)
        self.hourly_base = hourly(pay.base, self.minutes)
        """Platforms judge pay without the bonus."""

        self.hourly_minimum = PROLIFIC_HOURLY_MINIMUM.get(pay.currency)
        self.departures = list(dict.fromkeys(_departures(study)))
        self.warnings = [*_warnings(study), *_pay_warnings(study, self)]


def _pay_warnings(study: Study, summary: Summary) -> Iterator[str]:
    pay, minimum = study.settings.pay, summary.hourly_minimum or 0
    if summary.hourly_base < minimum and (pay.base or study.settings.recruiter == "prolific"):
        enough = money(-(-int(minimum * 100) * summary.minutes // 60))
        yield (
            f"The base pay is {summary.hourly_base} {pay.currency} an hour, below Prolific's "
            f"minimum of {minimum}, towards which bonuses do not count. Set pay.base to at least "
            f"{enough}."
        )
    paid = [best for _, best in summary.earned_by_part.values() if best]
    if pay.cap is not None and summary.bonus_by_chance >= pay.cap > pay.floor:
        yield "Random choices already reach pay.cap, so the bonus rewards no effort."
    elif pay.cap is not None and len(paid) > 1 and sum(paid) > pay.cap > pay.floor:
        yield (
            f"The best choices earn {sum(paid)} {pay.currency} in all parts together, but "
            f"pay.cap holds the sum to {pay.cap}, so the last parts may earn nothing. Raise it."
        )


def hourly(amount: Decimal, minutes: int) -> Decimal:
    """Rounded down, so that a rate below a minimum never appears to reach it."""
    return (amount * 60 / minutes).quantize(money(1), ROUND_DOWN)


def _departures(study: Study) -> Iterator[str]:
    real = [part for part in study.task_parts if not part.practice]
    for part in real:
        tasks = (task for condition in study.levels for task in study.tasks_of(part, condition))
        sentences = [sentence for task in tasks for sentence in task.departures()]
        for key in ("rounds", "deadline_ms") if part.preset else ():
            usual = read_preset(part.preset).get(key, Play.model_fields[key].default)
            if (given := getattr(part, key)) != usual:
                sentences.append(f"{key} is {given or 'unset'}; the preset has {usual or 'none'}.")
        yield from (f"{part.name}: " * (len(real) > 1) + sentence for sentence in sentences)


def _warnings(study: Study) -> Iterator[str]:
    settings, conditions, orders = study.settings, len(study.levels), len(study.orders)
    if "This consent form is a template" in study.consent:
        yield "consent.md is still the template. Replace it with your approved text."
    if (people := settings.participants or 0) % conditions:
        yield f"{people} participants cannot be split evenly over {conditions} conditions."
    elif people % (conditions * orders):
        yield (
            f"{people} participants cannot fill {orders} orders evenly"
            f"{' in each condition' * (conditions > 1)}. A multiple of {conditions * orders} would."
        )
    for part in study.task_parts:
        if part.deadline_ms and part.deadline_ms < SHORTEST_DEADLINE_MS:
            yield (
                f"Few people can choose within the deadline of '{part.name}', {part.deadline_ms} "
                "ms. It counts thousandths of a second."
            )
    if conditions > MAX_REPORTED_CONDITIONS:
        yield (
            f"`report` compares at most {MAX_REPORTED_CONDITIONS} conditions at a time, and this "
            f"study has {conditions}. You would have to merge them, or report on some at a time."
        )
    if (longest := max(task.trials for task in study.all_tasks)) > SLOW_TO_FIT_TRIALS:
        yield (
            f"Models that remember every trial, such as Gaussian processes, are slow to fit to "
            f"games of more than {SLOW_TO_FIT_TRIALS:,} trials, and these have {longest:,}. "
            "Time `simulate` and `fit` on one agent before you recruit."
        )
    has_quiz = any(part.quiz for part in study.task_parts)
    few_attempts = has_quiz and settings.quiz_attempts < PROLIFIC_QUIZ_ATTEMPTS
    if settings.recruiter == "prolific" and few_attempts:
        yield f"Prolific requires quiz_attempts of at least {PROLIFIC_QUIZ_ATTEMPTS}."
    yield from study.recruiter.warnings()


def describe(study: Study, summary: Summary) -> dict[str, list[str]]:
    """Lines, by their heading."""
    target, follows = study.settings.participants, study.settings.follows
    wanted = f"a target of {target} participants" if target else "no target number of participants"
    minutes = span([estimated_minutes(study, fewest=True), summary.minutes]).replace("–", " to ")
    up_to = "up to " * any(task.fewest_trials() < task.trials for task in study.all_tasks)
    conditions = [f"{name}: {up_to}{count(study.trials(name), 'trial')}" for name in study.levels]
    sections: dict[str, Iterable[str]] = {
        "A second visit": [str(follows)] if follows else [],
        f"Conditions: {len(study.levels)}, with {wanted}": conditions,
        "Design": dict.fromkeys(line for task in study.all_tasks for line in task.outline()),
        f"Orders: {len(study.orders)}, balanced in each condition": _orders(study),
        f"Duration: about {minutes} minutes, with reading and questions": _timeline(study, summary),
        f"Pay, in {study.settings.pay.currency}": _pay(study, summary),
        "Departures from the paper": summary.departures,
    }
    return {title: listed for title, lines in sections.items() if (listed := list(lines))}


def _orders(study: Study) -> Iterator[str]:
    for factor, rows in study.squares.items():
        yield from (f"order_{factor}: {row}" for row in list(rows)[:ORDERS_LISTED])
        if len(rows) > ORDERS_LISTED:
            yield f"order_{factor}: and {len(rows) - ORDERS_LISTED} more"


class Step(NamedTuple):
    name: str
    start_seconds: int
    lines: list[str]
    is_part: bool = False

    @property
    def clock(self) -> str:
        return f"{self.start_seconds // 60}:{self.start_seconds % 60:02}"


def session_steps(study: Study, summary: Summary) -> list[Step]:
    """In the longest condition and the file's order."""
    condition = max(study.levels, key=lambda name: session_seconds(study, name))
    steps = [Step("consent", 0, [""])]
    start = SECONDS_PER_TEXT
    for part in study.parts:
        steps.append(Step(part.name, start, [*_part_lines(study, summary, part, condition)], True))
        start += round(part_seconds(study, part, condition))
    survey = len(study.survey_for(condition))
    steps += [Step("survey", start, [count(survey, "question")])] * bool(survey)
    return [*steps, Step("end", start + SECONDS_PER_QUESTION * survey, [""])]


def _timeline(study: Study, summary: Summary) -> Iterator[str]:
    steps = session_steps(study, summary)
    width = max(len(step.name) for step in steps)
    for step in steps:
        yield f"{step.clock:>6}  {step.name:{width}}  {step.lines[0]}".rstrip()
        yield from (f"{'':6}  {'':{width}}  {line}" for line in step.lines[1:])


def _part_lines(study: Study, summary: Summary, part: Part, condition: str) -> Iterator[str]:
    if isinstance(part, Page):
        yield "a page" + f", for at least {part.seconds:g} s" * bool(part.seconds)
    elif isinstance(part, Questionnaire):
        scores = f", scored as {', '.join(part.sums())}" if part.sums() else ""
        yield f"a questionnaire of {count(len(part.items), 'item')}{scores}"
        yield from dict.fromkeys(item.scoring for item in part.items if item.scores)
    else:
        yield from _task_lines(study, part, condition)
        if part.rate and len(study.task_parts) > 1:
            low, high = summary.earned_by_part[part.name]
            yield f"earns {low} to {high}, at {_rate(part)} for each unit of reward"
    if part.shuffle:
        others = [p.name for p in study.parts if p.shuffle == part.shuffle and p is not part]
        yield f"swaps places with {', '.join(others)}"


def _task_lines(study: Study, part: TaskPart, condition: str) -> Iterator[str]:
    spans = ((task.fewest_trials(), task.trials) for task in study.tasks_of(part, condition))
    lengths = " or ".join(dict.fromkeys(span(ends).replace("–", " to ") for ends in spans))
    rounds = f"{part.rounds} rounds of " * (part.rounds > 1)
    quiz = len(study.quiz_for(condition, part))
    yield (
        f"{part.preset or part.task_name}: {rounds}{lengths} trial{'s' * (lengths != '1')}"
        + ", as unpaid practice" * part.practice
        + f", after a quiz of {count(quiz, 'question')}" * bool(quiz)
    )
    for setting, levels in part.within.items():
        listed = ", ".join(str(setting_cell(level)) for level in levels)
        yield f"{setting} within each person: {listed} ({part.order})"
    if len(study.parts) > 1 and part.preset and not part.practice_for:
        for setting in read_preset(part.preset).get("conditions", {}):
            if setting not in (*part.varied, *part.within):
                used = setting_cell(part.cells[condition][0][setting])
                yield f"{setting} is {used} for everyone; the preset's conditions do not apply"
    timing = {"deadline": part.deadline_ms, "feedback": part.feedback_ms, "pause": part.pause_ms}
    if times := [f"{name} {ms / 1000:g} s" for name, ms in timing.items() if ms is not None]:
        yield ", ".join(times)
    for probe in part.probe:
        often = "every trial" if probe.every == 1 else f"one trial in {probe.every}"
        yield f"probe '{probe.id}' after the {probe.after}, on {often}"
    if part.same_schedule:
        yield "everyone in a condition meets the same draws"


def _rate(part: TaskPart) -> str:
    return toml_value(part.rate).strip('"')


def _pay(study: Study, summary: Summary) -> Iterator[str]:
    pay, target = study.settings.pay, study.settings.participants
    if not pay.base and bonus_kind(study) == "none":
        yield "Nothing: pay.base and pay.rate are 0"
        return
    # Where good choices end a game early, random ones may earn more.
    low, high = sorted([pay.base + summary.bonus_by_chance, pay.base + summary.bonus_at_best])
    minimum = f" (Prolific's minimum: {summary.hourly_minimum})" if summary.hourly_minimum else ""
    cap = "with no cap" if pay.cap is None else f"at most {pay.cap}"
    rate = "each part's rate" if bonus_kind(study) == "by_part" else _rate(study.main)
    yield f"Base: {pay.base}, or {summary.hourly_base} an hour{minimum}"
    yield f"Bonus: {rate} for each unit of reward, at least {pay.floor}, {cap}"
    yield (
        f"Expected bonus: {summary.bonus_by_chance} for random choices, "
        f"{summary.bonus_at_best} for the best choices"
    )
    yield (
        f"In all: {low} to {high}, or {hourly(low, summary.minutes)} to "
        f"{hourly(high, estimated_minutes(study, fewest=True))} an hour"
    )
    if target:
        yield f"For {target} finishers: {low * target} to {high * target}, before platform fees"
