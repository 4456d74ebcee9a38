"""Ranks fitted models, beside how common each is and how well it predicted held-out choices."""

from math import log, nan

import numpy as np
import pandas as pd
from scipy import special

from emeraldlab.core.model import Floats
from emeraldlab.fitting.results import by_bic, criterion_of

FREQUENCY_COLUMNS = ["frequency", "exceedance", "protected_exceedance"]
MOST_UPDATES = 10_000


def compare(fits: pd.DataFrame, predictions: pd.DataFrame, options: int) -> pd.DataFrame:
    """A row per model, best first. Figures are means over people; iBIC and evidence are sums.

    A model that did not converge comes last. It has no rank, and takes no part in the others'.

    Args:
        fits: A row per participant and model.
        predictions: A row per model and held-out choice.
        options: How many were on offer, unless the predictions say.
    """
    name, by_model = criterion_of(fits), fits.groupby("model")
    scores = fits.pivot(index="participant", columns="model", values=name)[by_bic(fits)]
    table = pd.DataFrame({"rank": nan, "participants": len(scores)}, scores.columns)
    means = [column for column in ("parameters", "log_likelihood", "aic", "bic") if column != name]
    table, total = table.join(by_model[means].mean()), 1
    if name == "ibic":
        table = table.join(by_model[["group_parameters", "converged"]].min())
        table["log_evidence"], total = by_model["log_evidence"].sum(), len(scores)
        scores = scores.loc[:, table["converged"] == 1]
    table["rank"] = pd.Series(range(1, scores.shape[1] + 1), scores.columns, "Int64")
    table[name], table[f"{name}_se"] = total * scores.mean(), total * scores.sem()
    behind = total * (scores - scores.to_numpy()[:, :1]) if scores.size else scores
    gap, error = behind.mean(), behind.sem()
    margin = special.stdtrit(len(scores) - 1, 0.975) * error.where(error > 1e-9)
    differences = {"": gap, "_se": error, "_low": gap - margin, "_high": gap + margin}
    for ending, column in differences.items():
        table[f"{name}_difference{ending}"] = column
    winners = scores[fits["model"][fits["model"].isin(scores.columns)].unique()]
    counts = (winners.idxmin(axis="columns") if scores.size else pd.Series()).value_counts()
    table["best_for"] = counts.reindex(scores.columns, fill_value=0).astype("Int64")
    held_out = pseudo_r2(predictions, options).groupby("model")
    for form in ("pseudo_r2", "pseudo_r2_floored"):
        table[form], table[f"{form}_se"] = held_out[form].mean(), held_out[form].sem()
    # A person's share of iBIC carries their share of the penalty for the group's parameters.
    return table.join(frequencies(-scores / 2)).reset_index()


def pseudo_r2(predictions: pd.DataFrame, options: int) -> pd.DataFrame:
    """Both forms of Eq 19 for each participant and model: 1 − log-likelihood / that of guessing.

    `options` were on offer, unless the predictions say.
    """
    per_trial = 1 + predictions["log_likelihood"] / np.log(predictions.get("options", options))
    forms = pd.DataFrame({"pseudo_r2": per_trial, "pseudo_r2_floored": per_trial.clip(lower=0)})
    return forms.groupby([predictions["participant"], predictions["model"]]).mean().reset_index()


def frequencies(log_evidence: pd.DataFrame) -> pd.DataFrame:
    """Random-effects selection: how common each model is, if people differ in which they use.

    `log_evidence` has a row per person and a column per model. The result has a row per model.
    """
    if log_evidence.empty:
        return pd.DataFrame(columns=FREQUENCY_COLUMNS, dtype=float)
    evidence = log_evidence.to_numpy(float)
    evidence = evidence - evidence.max(axis=1, keepdims=True)
    # The variational update of Stephan et al. (2009), with a prior count of 1 a model.
    counts = np.ones(evidence.shape[1])
    for _ in range(MOST_UPDATES):
        shares = special.softmax(evidence + special.digamma(counts), axis=1)
        previous, counts = counts, 1 + shares.sum(axis=0)
        if np.abs(counts - previous).max() < 1e-9:
            break
    exceedance, risk = _exceedance(counts), _omnibus_risk(evidence, shares, counts)
    columns = (counts / counts.sum(), exceedance, (1 - risk) * exceedance + risk / len(counts))
    return pd.DataFrame(np.column_stack(columns), log_evidence.columns, FREQUENCY_COLUMNS)


def _exceedance(counts: Floats) -> Floats:
    """A Dirichlet's largest share is the largest of independent gamma variables."""
    others, z = ~np.eye(len(counts), dtype=bool), np.linspace(-7, 7, 141)
    # The trapezium rule, over the z of each one's own quantile.
    own = special.gammaincinv(counts, special.ndtr(z)[:, None])
    beats_all = np.prod(special.gammainc(counts, own[..., None]), axis=2, where=others)
    chances: Floats = np.exp(-z * z / 2) @ beats_all
    return chances / float(chances.sum())


def _omnibus_risk(evidence: Floats, shares: Floats, counts: Floats) -> float:
    """The chance that all models are equally common (Rigoux et al. 2014)."""
    people, models = evidence.shape
    equal = special.logsumexp(evidence, axis=1).sum() - people * log(models)
    # The free energy. At the update's fixed point its digamma terms cancel.
    free = (shares * np.where(shares > 0, evidence, 0)).sum() + special.entr(shares).sum()
    free += special.gammaln(models) + special.gammaln(counts).sum() - special.gammaln(counts.sum())
    return float(special.expit(equal - free))
