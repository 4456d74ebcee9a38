"""Who enrolled, dropped out or was excluded, and how their results and scores go together."""

from collections.abc import Sequence
from itertools import combinations
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from emeraldlab.core.formatting import count, listing
from emeraldlab.core.records import Status
from emeraldlab.fitting.visits import VISIT
from emeraldlab.report.chapters import Chapter, Session
from emeraldlab.report.datasets import Dataset
from emeraldlab.report.measures import Measure
from emeraldlab.report.page import Page
from emeraldlab.report.scoring import by_person, free
from emeraldlab.report.sections.behaviour import GAIN
from emeraldlab.report.statistics import RESAMPLES, fisher_p, one_sample, p_text, with_holm
from emeraldlab.report.task_report import TaskReport
from emeraldlab.study.schema.frozen import Questionnaire

FEWEST_PEOPLE = 4
Pairs = Sequence[tuple[dict[str, Any], pd.Series, pd.Series]]
DROPPED = (Status.FAILED_QUIZ, Status.WITHDREW, Status.TIMED_OUT)
UNFINISHED = (Status.PLAYING, *DROPPED)
USUAL_STATUSES = [str(status) for status in (*UNFINISHED, Status.EXCLUDED, Status.FINISHED)]


def summarise(page: Page, sessions: Sequence[Session]) -> None:
    for parts in sessions:
        dataset, choices = parts[0][0], sum(len(free(part.trials)) for part, _ in parts)
        left_out = reasons(dataset)
        page.finding(
            "Sample",
            f"{dataset.prefix}{count(len(dataset.analysed))} analysed, with "
            f"{count(choices, 'choice')}."
            + (f" Left out: {left_out}." if left_out else " Nobody was left out."),
        )
        if flagged := int(dataset.analysed["flagged"].sum()):
            said = f"{flagged} of them failed an attention check or raised a quality flag."
            page.finding("Sample", dataset.prefix + said)
        filled = set(dataset.analysed["condition"])
        if empty := [f"“{name}”" for key, name in dataset.labels.items() if key not in filled]:
            page.finding("Sample", f"Nobody can be analysed in {listing(empty)}.")
        if partial := int(dataset.analysed["status"].isin(UNFINISHED).sum()):
            page.finding("Sample", f"{dataset.prefix}{partial} of those analysed did not finish.")


def reasons(dataset: Dataset) -> str:
    """Such as "2 withdrew and 1 excluded"."""
    whys = [*dataset.data.left_out.values(), *(status for _, status in dataset.data.absent)]
    kinds = pd.Series([why.partition(":")[0] for why in whys], dtype=str)
    return listing(f"{number} {why}" for why, number in kinds.value_counts().items())


def add_exclusions(page: Page, sessions: Sequence[Session]) -> None:
    datasets = [parts[0][0] for parts in sessions]
    page.section("Exclusions and drop-outs")
    flows = [_flow(dataset) for dataset in datasets]
    caption = "Each person counts once, by their status at export."
    if any(dataset.data.participants is None for dataset in datasets):
        caption += (
            " A trials file lacks those who left before their first choice, and those whose "
            "data were deleted or erased; an export URL or a share folder counts them."
        )
    flow = pd.concat(flows).fillna(0).astype(int).rename_axis("group").reset_index()
    page.table("sample", "Participants by condition", flow, caption)
    for dataset, counts in zip(datasets, flows, strict=True):
        _drop_out_test(page, dataset.prefix, counts)
    left_out = [
        {"participant": code, "group": dataset.labels[condition], "reason": reason}
        for dataset in datasets
        for code, condition in dataset.people["condition"].items()
        if (reason := dataset.data.left_out.get(str(code)))
    ]
    page.table("left-out", "Who was left out, and why", left_out, folded=True)
    results = [
        row | {"result": f"{dataset.data.part}: " * (len(parts) > 1) + str(row["result"])}
        for parts in sessions
        for dataset, chapter in parts
        for row in _by_sample(dataset, chapter.report)
    ]
    page.table(
        "exclusion-effects",
        "The main results with and without those left out",
        results,
        "“Everyone” also takes unfinished sessions, as far as they went. The flagged failed an "
        "attention check or raised a quality flag. A sample that changes nothing is not repeated.",
    )
    if any(dataset.analysed["flagged"].all() for dataset in datasets):
        page.text("Everyone analysed was flagged, so no result can be given without them.")
    elif not results:
        known = all("flags" in dataset.people for dataset in datasets)
        flags = "or flagged." if known else "(a trials file does not say who was flagged)."
        page.text(f"Nobody who made a choice was left out {flags}")


def _flow(dataset: Dataset) -> pd.DataFrame:
    people = dataset.people
    counts = pd.crosstab(people["condition"], people["status"])
    named = USUAL_STATUSES + [Status.ERASED.value] * (Status.ERASED.value in counts)
    other = counts.drop(columns=named, errors="ignore").sum(axis=1)
    counts = counts.reindex(columns=named, fill_value=0)
    counts.insert(0, "enrolled", people["condition"].value_counts())
    if other.any():
        counts["other_status"] = other
    counts["analysed"] = people.groupby("condition")["analysed"].sum()
    return counts.reindex(list(dataset.labels), fill_value=0).rename(index=dataset.labels)


def _drop_out_test(page: Page, prefix: str, counts: pd.DataFrame) -> None:
    dropped = counts[list(DROPPED)].sum(axis=1)
    ended = dropped + counts["finished"] + counts["excluded"]
    table = np.array([dropped, ended - dropped])[:, ended > 0]
    if table.shape[1] < 2 or not dropped.any():
        return
    method = f" ({RESAMPLES:,} random tables)" if table.shape[1] > 2 else ""
    rates = 100 * dropped / ended
    page.text(
        f"{prefix}Of the sessions that have ended, {rates.min():.0f}% to {rates.max():.0f}% per "
        f"condition were drop-outs. Fisher’s test of a difference between conditions: "
        f"{p_text(fisher_p(table))}{method}."
    )


def _by_sample(dataset: Dataset, report: TaskReport) -> list[dict[str, object]]:
    people = dataset.people
    excluded = people["status"] == Status.EXCLUDED
    samples: dict[str, pd.DataFrame] = {}
    for name, chosen in (
        ("Without the excluded", people["analysed"] & ~excluded),
        ("Without the flagged too", people["analysed"] & ~excluded & ~people["flagged"]),
        ("With the excluded", people["analysed"] | excluded),
        ("Everyone", people["status"].notna()),
    ):
        trials = dataset.trials_of(chosen)
        if len(free(trials)) and not any(trials.index.equals(t.index) for t in samples.values()):
            samples[name] = trials
    found: dict[str, list[dict[str, object]]] = {}
    for name, trials in samples.items() if len(samples) > 1 else ():
        results = {dataset.prefix + key: test for key, test in report.main_results(trials).items()}
        gains = by_person(trials, trials["above_chance"])
        for group in dataset.groups:
            results[f"{GAIN}: {group.label}"] = one_sample(gains[people["group"] == group.label])
        for result, test in results.items():
            if test.n:
                cells = {"result": result, "sample": name, **test.tested()}
                found.setdefault(result, []).append(cells)
    return [row for rows in found.values() for row in rows]


def add_parts(page: Page, parts: Session) -> None:
    first = parts[0][0]
    results = {
        dataset.data.part or dataset.data.task.name: chapter.report.person_scores(dataset.trials)
        for dataset, chapter in parts
    }
    if len(first.scores.columns):
        page.section(f"{first.prefix}Questionnaires")
        _questionnaires(page, first)
        results["questionnaire"] = first.scores
    if len(results) > 1:
        page.section(f"{first.prefix}Across parts")
        people = pd.concat(results, axis=1).dropna(axis=1, how="all").rename_axis("participant")
        named = {column: ": ".join(column) for column in people.columns}
        apart = ((a, b) for a, b in combinations(named, 2) if a[0] != b[0])
        pairs = [({"first": named[a], "second": named[b]}, people[a], people[b]) for a, b in apart]
        _correlations(page, first, "across-parts", "Correlations between parts", pairs)
        people = people.set_axis(list(named.values()), axis=1)
        table = people.assign(flagged=first.people["flagged"].astype(int)).reset_index()
        page.table(f"people{first.suffix}", "Each person’s results", table, folded=True)


def add_retest(page: Page, chapter: Chapter) -> None:
    """How well people's results on a first visit go with those on a second."""
    for dataset in (dataset for dataset in chapter.datasets if VISIT in dataset.within):
        first, second = (chapter.report.person_scores(t) for _, t in dataset.trials.groupby(VISIT))
        pairs = [({"measure": name}, first[name], second[name]) for name in first.columns]
        page.section("Retest reliability of behaviour")
        _correlations(page, dataset, "retest", "Correlations between the visits", pairs)


def _correlation(first: pd.Series, second: pd.Series) -> dict[str, float]:
    """As a table's cells, if there are enough people who differ."""
    from scipy.stats import pearsonr, spearmanr

    pairs = pd.concat([first, second], axis=1).dropna().to_numpy(float)
    if len(pairs) < FEWEST_PEOPLE or pairs.std(axis=0).min() < 1e-9:
        return {}
    test = pearsonr(*pairs.T)
    low, high = test.confidence_interval()
    cells = {"n": len(pairs), "r": test.statistic, "ci_low": low, "ci_high": high, "p": test.pvalue}
    return cells | {"spearman": spearmanr(*pairs.T).statistic}


def _questionnaires(page: Page, dataset: Dataset) -> None:
    scores, conditions = dataset.scores, dataset.analysed["condition"]
    groups = {label: scores[conditions == key] for key, label in dataset.labels.items()}
    measure = Measure(f"scores{dataset.suffix}", "Questionnaire scores", topic="Questionnaires")
    measure.show(page, groups)
    answers = dataset.people.loc[scores.index]
    table = [
        {"score": name, "items": len(items), "n": int(scores[name].count())}
        | {"mean": scores[name].mean(), "sd": scores[name].std()}
        | {"cronbachs_alpha": cronbachs_alpha(_item_scores(form, name, answers))}
        for form in dataset.forms
        for name, items in form.sums().items()
        if name in scores
    ]
    caption = "Sums after reversal. Cronbach’s α is from the people who answered every item."
    page.table(f"scales{dataset.suffix}", "The scales", table, caption)


def _item_scores(form: Questionnaire, score: str, answers: pd.DataFrame) -> pd.DataFrame:
    """An answer that this version's item does not offer has no score."""
    columns = {}
    for item in form.sums()[score]:
        given = answers.get(f"{form.name}_{item.id}", pd.Series([], dtype=str)).dropna().astype(str)
        columns[item.id] = given.map({answer: item.score(answer) for answer in set(given)})
    return pd.DataFrame(columns).astype(float)


def cronbachs_alpha(items: pd.DataFrame) -> float:
    whole, count = items.dropna().astype(float), len(items.columns)
    total = whole.sum(axis=1).var()
    is_defined = count > 1 and total > 0
    return float(count / (count - 1) * (1 - whole.var().sum() / total)) if is_defined else nan


def _correlations(page: Page, dataset: Dataset, name: str, title: str, pairs: Pairs) -> None:
    tables = [
        with_holm(
            keys | {"sample": sample} | test
            for keys, first, second in pairs
            if (test := _correlation(first.reindex(taken), second.reindex(taken)))
        )
        for sample, taken in dataset.samples().items()
    ]
    table = pd.concat(tables).sort_index(kind="stable")
    caption = "Pearson’s r, with Holm’s correction within a sample. Noise in a measure shrinks it."
    page.table(name + dataset.suffix, title, table, caption)
    page.text(
        f"Correlations need {FEWEST_PEOPLE} people whose results differ." * table.empty, "note"
    )
