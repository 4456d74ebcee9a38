"""A methods paragraph, from the study, the data and the fits. It states nothing unknown."""

import re
import tomllib
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from emeraldlab import __version__
from emeraldlab.core.formatting import count, listing, span
from emeraldlab.core.paths import TEMPLATES
from emeraldlab.core.task import Task
from emeraldlab.fitting.hierarchy.sampler.diagnostics import ENOUGH_ESS, HIGHEST_R_HAT
from emeraldlab.fitting.visits import VISIT
from emeraldlab.models.engine.scoring import FLOOR
from emeraldlab.report.chapters import Chapter, Session
from emeraldlab.report.datasets import Dataset
from emeraldlab.report.models import parameters
from emeraldlab.report.models.fits import Fits, GroupTables
from emeraldlab.report.page import Page
from emeraldlab.report.scoring import free
from emeraldlab.report.sections.people import reasons
from emeraldlab.report.task_report import TaskReport, levels
from emeraldlab.study.schema.frozen import Questionnaire, Study, TaskPart

NOT_PEOPLE = {"bot": "bots", "simulation": "simulated agents", "preview": "researchers’ previews"}
ANOTHER = " In another version of the study: "
RECRUITERS = {"prolific": "on Prolific", "mturk": "on Amazon Mechanical Turk", "link": "by a link"}


def not_people(dataset: Dataset) -> pd.Series:
    """How many of those analysed were bots, simulated agents or previews."""
    sources = dataset.data.trials.reindex(columns=["participant", "source"]).drop_duplicates()
    return sources["source"].map(NOT_PEOPLE).value_counts()


def add(page: Page, sessions: Sequence[Session]) -> None:
    page.section("Methods")
    page.text(
        "A draft for your paper. Add what only you know, such as ethical approval, and read "
        "“Departures” below and the manual’s list of points that the papers leave open.",
        "note",
    )
    for parts in sessions:
        first = parts[0][0]
        page.text(first.heading, "heading")
        is_paid = bool(first.studies) and int(not_people(first).sum()) < len(first.analysed)
        procedure = _procedure(first) * is_paid
        _paragraph(page, _participants(first), _flags(first), procedure, _timeline(first))
        page.text(_payment(first) * is_paid, "pay")
        for dataset, chapter in parts:
            page.text(f"{dataset.prefix}{dataset.data.part}" * (len(parts) > 1), "heading")
            report, tasks = chapter.report, [t for s in dataset.studies for t in s.all_tasks]
            task = report.description.format(task=dataset.data.task)
            _paragraph(page, task, *_design(dataset, tasks, report))
            _paragraph(page, _analysis(dataset), *_particulars(dataset, chapter))
            page.text(_departures(tasks, report), "note")
    said = " ".join(block.text for block in page.sections[-1].blocks)
    said = re.sub(r" \((\d{4})\)", r", \1", said)
    sources = tomllib.loads((TEMPLATES / "report" / "references.toml").read_text("utf-8"))
    page.text("References", "heading")
    for citation, reference in sources.items():
        page.text(reference * (citation in said), "reference")


def _particulars(dataset: Dataset, chapter: Chapter) -> list[str]:
    """Of the analyses and fits that these data got."""
    used = (a.method for a, taken in chapter.analyses if any(each is dataset for each in taken))
    said = [method if isinstance(method, str) else method(dataset) for method in used]
    for fits in (fits for fits in chapter.fitted if fits.dataset is dataset):
        model = parameters.related(fits, chapter.shown)
        said += [_fitting(fits), parameters.SCORE_METHOD.format(model=model) * bool(model)]
    return said


def _paragraph(page: Page, *sentences: str) -> None:
    page.text(" ".join(filter(None, sentences)), "prose")


def _timeline(dataset: Dataset) -> str:
    """The latest version's parts, where there is more than one."""
    if not dataset.sessions or len(parts := dataset.sessions[-1].parts) < 2:
        return ""
    named = []
    for part in parts:
        if isinstance(part, TaskPart):
            named.append(f"{part.name} ({'practice' if part.practice else part.task_name})")
        elif isinstance(part, Questionnaire):
            named.append(f"{part.name} (a questionnaire of {count(len(part.items), 'item')})")
    shuffled = [part.name for part in parts if part.shuffle]
    order = f" The order of {listing(shuffled)} was counterbalanced." * bool(shuffled)
    return f"The session’s parts were {listing(named, len(named))}.{order}"


def _participants(dataset: Dataset) -> str:
    people, analysed, others = dataset.people, dataset.analysed, not_people(dataset)
    noun = "player" if others.any() else "participant"
    sentences = [f"We analysed {count(len(analysed), noun)}"]
    if others.sum() == len(analysed):
        sentences.insert(0, f"No people took part: the data come from {listing(others.index)}.")
    elif others.any():
        sentences.insert(0, f"The data include {listing(f'{n} {k}' for k, n in others.items())}.")
    if left_out := reasons(dataset):
        sentences[-1] += f" of {len(people)}, leaving out the rest ({left_out})"
    if len(dataset.labels) > 1:
        sizes = analysed["condition"].value_counts().reindex(list(dataset.labels), fill_value=0)
        sentences[-1] += f", {span(sizes)} in each of {len(sizes)} conditions"
    sentences[-1] += "."
    if VISIT in dataset.within:
        made = dataset.trials.groupby("participant")[VISIT].nunique()
        sentences.append(f"{(made == 2).sum()} of them made both visits, whose trials we pooled.")
    if dataset.data.participants is None and "status" in dataset.data.trials and not others.any():
        sentences.append("[Check: a trials file lacks anyone who made no choice or was erased.]")
    ages = _numbers(analysed, "demographic_age", "survey_age")
    if len(ages) > 1:
        sentences.append(
            f"The {len(ages)} who gave their age were {ages.mean():.1f} years old on average "
            f"(SD {ages.std():.1f})."
        )
    return " ".join(filter(None, sentences))


def _flags(dataset: Dataset) -> str:
    people = dataset.analysed
    if "flags" not in people:
        return ""
    if not people["flagged"].any():
        return "Nobody among them failed an attention check or raised a quality flag."
    kinds = people.loc[people["flagged"], "flags"].astype(object).fillna("attention_check")
    kinds = kinds.str.split().explode()
    counts = listing((f"{n} {kind}" for kind, n in kinds.value_counts().items()), len(kinds))
    return (
        f"Of these, {people['flagged'].sum()} failed an attention check or raised a quality flag "
        f"({counts})."
    ) + (
        " Since careless responding can fake correlations (Zorowitz et al., 2023), each "
        "correlation and main result is also given without them."
    ) * (not people["flagged"].all())


def _numbers(people: pd.DataFrame, *columns: str) -> pd.Series:
    """The numbers in the first of these columns that has any."""
    for column in people.columns.intersection(list(columns)):
        if len(values := pd.to_numeric(people[column], errors="coerce").dropna()):
            return values
    return pd.Series([], dtype=float)


def _procedure(dataset: Dataset) -> str:
    text = ANOTHER.join(dict.fromkeys(map(_terms, dataset.sessions)))
    if len(seconds := _numbers(dataset.analysed, "duration_s")):
        text += f" The median session took {seconds.median() / 60:.1f} minutes."
    return text


def _payment(dataset: Dataset) -> str:
    people = dataset.analysed.reindex(columns=["bonus", "currency"])
    bonuses = _numbers(people, "bonus").groupby(people["currency"].astype(object).fillna(""))
    means = [
        f"{paid.mean():.2f} {currency}".strip() + f" ({count(len(paid))})" * (len(bonuses) > 1)
        for currency, paid in bonuses
        if paid.any()
    ]
    terms = ANOTHER.join(filter(None, dict.fromkeys(map(_pay, dataset.sessions))))
    text = terms + f" The mean bonus was {listing(means)}." * bool(means)
    return text.strip()


def _terms(study: Study) -> str:
    settings, has_quiz = study.settings, any(part.quiz for part in study.task_parts)
    quiz = f", had to pass a comprehension quiz within {count(settings.quiz_attempts, 'attempt')}"
    return (
        f"They were recruited {RECRUITERS[settings.recruiter]}{quiz * has_quiz} and "
        f"played in their browser after giving consent."
    )


def _pay(study: Study) -> str:
    pay = study.settings.pay
    rates = {part.name: part.rate for part in study.task_parts if part.rate}
    parts = [f"{pay.base} {pay.currency}"] * bool(pay.base)
    if rates:
        rate = listing(
            dict.fromkeys(
                (f"{float(rate):g}" if 1000 % rate.denominator == 0 else str(rate))
                + f" ({name})" * (len(set(rates.values())) > 1)
                for name, rate in rates.items()
            )
        )
        limits = [f"at least {pay.floor}"] * bool(pay.floor)
        limits += [f"at most {pay.cap}"] * (pay.cap is not None)
        bounded = f" ({', '.join(limits)})" if limits else ""
        parts.append(f"a bonus of {rate} {pay.currency} per unit of reward{bounded}")
    elif pay.floor:
        parts.append(f"a bonus of {pay.floor} {pay.currency}")
    return f"The pay was {' plus '.join(parts)}." if parts else ""


def _design(dataset: Dataset, tasks: Sequence[Task], report: TaskReport) -> list[str]:
    if not tasks:
        made = free(dataset.trials)["participant"].value_counts()
        return [f"Each participant made {span(made)} choices."]
    delayed = [task for task in tasks if task.feedback == "delayed"]
    shown = {
        "immediate": "the chosen option’s outcome (immediate feedback)",
        "delayed": f"only the sum of each {levels(delayed, 'delay')} choices (delayed feedback)",
        "counterfactual": "every option’s outcome (counterfactual feedback)",
        "none": "no outcomes",
    }
    kinds = [*(task.feedback for task in tasks), *dataset.trials["feedback"].unique()]
    feedback = ", or ".join(shown[kind] for kind in dict.fromkeys(kinds) if kind in shown)
    varied = dict.fromkeys(setting for study in dataset.studies for setting in study.main.varied)
    factors = listing(f"{setting} ({levels(tasks, setting)})" for setting in varied)
    parts = [study.main for study in dataset.studies]
    rounds = " or ".join(dict.fromkeys(str(part.rounds) for part in parts))
    games = f"{rounds} games of " * (rounds != "1")
    limit = "up to " * any(task.fewest_trials() < task.trials for task in tasks)
    return [
        f"There were {games}{limit}{levels(tasks, 'trials')} trials.",
        report.settings_sentences(tasks),
        f"Participants saw {feedback}.",
        f"Between participants we varied {factors}." * (len(dataset.groups) > 1 and bool(varied)),
        *dict.fromkeys(_rules(part, tasks) for part in parts),
        f"The data pool {len(dataset.studies)} versions of the study." * (len(dataset.studies) > 1),
    ]


def _rules(part: TaskPart, tasks: Sequence[Task]) -> str:
    order = {"shuffled": "random", "fixed": "a fixed", "blocked": "counterbalanced blocked"}
    factors = listing(f"{setting} ({levels(tasks, setting)})" for setting in part.within)
    within = f"Within participants we varied {factors} over games, in {order[part.order]} order."
    deadline = f"The deadline for a choice was {(part.deadline_ms or 0) / 1000:g} s."
    same = "Everyone in a condition met the same draws."
    said = (within * bool(factors), deadline * bool(part.deadline_ms), same * part.same_schedule)
    return " ".join(filter(None, said))


def _analysis(dataset: Dataset) -> str:
    text = f"The analyses used emeraldlab {__version__}."
    trials = dataset.trials
    if trials["chance"].notna().any():
        text += " Mean rewards were tested against chance with a one-sample t test."
    if trials["is_forced"].any():
        text += " Forced trials did not count towards performance."
    missed = trials["choice"].isna()
    if missed.any():
        text += f" Missed trials ({missed.sum():,}, or {missed.mean():.1%}) were left out."
    return text + (
        " Tests were two-sided with α = .05. Bayes factors used the JZS prior with scale √2/2 "
        "(Rouder et al., 2009)."
    )


def _departures(tasks: Sequence[Task], report: TaskReport) -> str:
    if not tasks:
        return (
            "Departures: unknown, like the task’s settings, because no frozen study came with "
            "these trials. Give the export URL or a share folder, or name the study that was "
            "played with --study; it counts only if its name, conditions and length fit the trials."
        )
    found = list(dict.fromkeys(sentence for task in tasks for sentence in task.departures()))
    if not found and not report.paper_model:
        return "Departures: the task states none."
    return (
        f"Departures from the paper’s settings: {' '.join(found) or 'none.'} {report.open_points}"
    )


def _fitting(fits: Fits) -> str:
    names = list(fits.table["model"].unique())
    text = f"We fitted {count(len(names), 'model')} ({listing(names, len(names))}) to "
    if fits.group is None:
        text += (
            f"each of {count(len(fits.people))} by maximum likelihood, with each choice’s "
            f"probability floored at {FLOOR:.5f}, and ranked them by mean BIC."
        )
    else:
        text += f"{count(len(fits.people) + len(fits.unused))} hierarchically. "
        if len((tables := fits.group).estimates):
            said = _priors(tables.estimates), _effects(tables.effects), _sampler(tables)
            text += "".join(f"{sentences} " for sentences in said if sentences)
        text += (
            "Models were ranked by integrated BIC (Huys et al., 2011), with each participant’s "
            "likelihood integrated over their parameters by importance sampling, at the posterior "
            "means of the group’s parameters."
        )
    if len(names) > 1:
        text += (
            " Model frequencies and protected exceedance probabilities came from random-effects "
            "model selection (Stephan et al., 2009; Rigoux et al., 2014), with a prior count of 1"
            + " and −BIC/2 as each participant’s log evidence" * (fits.group is None)
            + "."
        )
    if len(fits.predictions):
        held_out = fits.predictions.groupby(["participant", "model"]).size()
        # A first choice has no trials before it, so only whole games can hold out every choice.
        by_games = (fits.table["held_out"] == fits.table["trials"]).any()
        source = (
            "each game from a fit to the others"
            if by_games
            else "refitting to the trials before each"
        )
        text += (
            f" We also predicted {span(held_out)} held-out choices of each participant, "
            f"{source}, and scored these predictions by pseudo-R²."
        )
    return text


def _priors(rows: pd.DataFrame) -> str:
    ranges = dict.fromkeys(
        f"{row.parameter} {row.range_low:g} to {row.range_high:g}"
        f"{' on a logarithmic scale' if row.scale == 'logarithmic' else ''}"
        for row in rows.itertuples()
    )
    mu = _by_parameter(rows, lambda row: f"N({row.mu_prior_mean:g}, {row.mu_prior_sd:g})")
    sigma = _by_parameter(rows, lambda row: f"half-N(0, {row.sigma_prior_sd:g})")
    return (
        "Each participant’s parameter lay at the fraction Φ(μ + σ·z) of its range "
        f"({'; '.join(ranges)}), with z ~ N(0, 1). The priors, as mean and SD, were μ ~ {mu} and "
        f"σ ~ {sigma}. Choice probabilities had no floor."
    ).replace(" -", " −")


def _effects(rows: pd.DataFrame) -> str:
    shifts, splits = rows[rows["prior_sd"].notna()], rows[rows["prior_sd"].isna()]
    terms = dict.fromkeys(
        f"{row.column} ({f'baseline {row.baseline}' if row.level else 'standardised'}) "
        f"on {row.parameter}"
        for row in shifts.itertuples()
    )
    said = []
    if terms:
        prior = _by_parameter(shifts, lambda row: f"N({row.prior_mean:g}, {row.prior_sd:g})")
        said.append(f"We added effects of {listing(terms, 99)} to μ, with the prior {prior}.")
    if len(splits):
        said.append(f"Each level of {listing(splits['column'].unique())} had its own μ and σ.")
    if (rows["correlation"].notna() & (rows["level"] != "")).any():
        said.append(
            "A participant’s z at the two levels were bivariate normal, with a uniform prior on "
            "their correlation."
        )
    return " ".join(said)


def _sampler(tables: GroupTables) -> str:
    rows = tables.estimates
    checked = pd.concat([each for each in (rows, tables.effects) if len(each)])
    lowest = int(checked.filter(["ess", "ess_tail"]).to_numpy().min())
    warm_up, draws = (span(rows[name].astype(int)) for name in ("warm_up", "draws"))
    short = rows.loc[rows["converged"] == 0, "model"].unique()
    method = "pseudo-marginal Metropolis–Hastings (Andrieu & Roberts, 2009)"
    if "ess_tail" not in rows:  # A fit that version 0.2.0 stored.
        method = "adaptive Metropolis within Gibbs with interweaving (Yu & Meng, 2011)"
    return (
        f"We sampled by {method}, in {rows['chains'].max():.0f} chains of {draws} "
        f"draws after {warm_up} of warm-up. Chains ran until every group parameter had a bulk "
        f"{'and tail ' * ('ess_tail' in rows)}"
        f"effective sample size of {ENOUGH_ESS} and a rank-normalised R-hat of at most "
        f"{HIGHEST_R_HAT} (Vehtari et al., 2021); the lowest ESS was {lowest} "
        f"and the highest R-hat {checked['r_hat'].max():.3f}."
        + f" Sampling of {listing(short, len(short))} stopped at its limit without converging."
        * bool(len(short))
    )


def _by_parameter(rows: pd.DataFrame, spell: Callable[[Any], str]) -> str:
    """The usual prior, with the exceptions in brackets."""
    priors = pd.Series({row.parameter: spell(row) for row in rows.itertuples()})
    usual = str(priors.mode().iloc[0])
    others = [f"{prior} for {name}" for name, prior in priors.items() if prior != usual]
    return usual + f" (but {listing(others, len(others))})" * bool(others)
