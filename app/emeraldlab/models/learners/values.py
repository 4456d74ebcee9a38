"""Learners that keep values for each option, and need nothing of a task."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from emeraldlab.core.model import Floats, Learner, Parameter, Sizes, Trial
from emeraldlab.core.task import Task
from emeraldlab.models.maths import UNKNOWN
from emeraldlab.models.parameters import ANY_SIGN, POSITIVE, gain, share, weight

INITIAL_VALUE = Parameter("initial_value", "Every option's value at first.", 0.0, limits=ANY_SIGN)

ZERO_MATTERS = {"reward_offset": 0.0}
"""What a part fixes if 0 divides its gains from its losses."""

UNIT_SHARPNESS = dict.fromkeys(("inverse_temperature", "temperature", "drift_scale"), 1.0)
"""What a part fixes if it scales outcomes by itself, which no fit could tell from these."""

LEARNING_RATE = share("learning_rate", "Share of an error that a value takes up.", 0.3, (0.1, 0.7))
RETENTION = share("retention", "Share of a value that is kept.", 0.7, (0.4, 0.9))
RATES = (
    share("learning_rate_gain", "Learning rate for gains.", 0.3, (0.1, 0.7)),
    share("learning_rate_loss", "Learning rate for losses.", 0.2, (0.1, 0.7)),
)
SENSITIVITIES = (
    gain("reward_sensitivity", "Factor on a win."),
    gain("punishment_sensitivity", "Factor on a loss."),
)


class Delta(Learner):
    """The value of an option moves towards its outcome."""

    name = "delta"
    source = "Rescorla & Wagner (1972)"
    parameters: ClassVar[tuple[Parameter, ...]] = (LEARNING_RATE, INITIAL_VALUE)

    @staticmethod
    def start(game: Sizes, p: Any) -> Floats:
        value = np.empty(game.options)
        for option in range(game.options):
            value[option] = p.initial_value
        return value

    @staticmethod
    def believe(value: Floats, trial: Trial, p: Any, mean: Floats, variance: Floats) -> None:
        for option in range(trial.options):
            mean[option] = value[option]

    @staticmethod
    def learn(value: Floats, trial: Trial, option: int, y: float, p: Any) -> None:
        value[option] += p.learning_rate * (y - value[option])

    @classmethod
    def misfit(cls, y: Floats, values: Mapping[str, float]) -> str | None:
        if not 0.02 < y.std() < 500 and y.std() > 0:
            return (
                f"outcomes vary by about {y.std():.2g}, for which the range of its rule is too "
                "narrow. Set reward_scale"
            )
        first = values["initial_value"]
        if np.abs(y - first).min() > 0 and abs(y.mean() - first) > 2.5 * y.std() > 0:
            return (
                f"values start at {first:g}, far from outcomes of about {y.mean():.3g}, so "
                "whatever is tried first looks best or worst. Set initial_value or reward_offset"
            )
        return None


class DualDelta(Delta):
    """One rate where the outcome beats the value, and another elsewhere."""

    name = "delta-dual"
    source = "After Rescorla & Wagner (1972)"
    parameters = (
        share("learning_rate_gain", "Share of an error above 0 that is learnt.", 0.4, (0.1, 0.7)),
        share("learning_rate_loss", "Share of any other error that is learnt.", 0.2, (0.1, 0.7)),
        INITIAL_VALUE,
    )

    @staticmethod
    def learn(value: Floats, trial: Trial, option: int, y: float, p: Any) -> None:
        error = y - value[option]
        value[option] += (p.learning_rate_gain if error > 0 else p.learning_rate_loss) * error


class ForgetfulDelta(Delta):
    """`delta`, after which unchosen values fall back towards the initial one."""

    name = "delta-forget"
    source = "After Rescorla & Wagner (1972)"
    parameters = (
        LEARNING_RATE,
        share("forgetting", "Share of the way that unchosen values fall back.", 0.1, (0.05, 0.4)),
        INITIAL_VALUE,
    )

    @staticmethod
    def after(value: Floats, trial: Trial, p: Any) -> None:
        for option in range(trial.options):
            if option != trial.choice:
                value[option] += p.forgetting * (p.initial_value - value[option])


class UnchosenDelta(Delta):
    """`delta`, with a rate of its own for options that were not chosen."""

    name = "delta-unchosen"
    source = "Palminteri, Khamassi, Joffily & Coricelli (2015)"
    parameters = (
        LEARNING_RATE,
        share("learning_rate_unchosen", "The same for an unchosen option.", 0.2, (0.1, 0.7)),
        INITIAL_VALUE,
    )

    @staticmethod
    def learn(value: Floats, trial: Trial, option: int, y: float, p: Any) -> None:
        rate = p.learning_rate if option == trial.choice else p.learning_rate_unchosen
        value[option] += rate * (y - value[option])

    @classmethod
    def unused_parameters(cls, task: Task) -> set[str]:
        return set() if task.feedback == "counterfactual" else {"learning_rate_unchosen"}


class ConfirmingDelta(Delta):
    """One rate for news that speaks for the choice, and another for news against it."""

    name = "delta-confirm"
    source = "Palminteri, Lefebvre, Kilford & Blakemore (2017)"
    parameters = (
        share("learning_rate_confirming", "Rate for errors that favour it.", 0.4, (0.2, 0.7)),
        share("learning_rate_disconfirming", "Rate for any other error.", 0.15, (0.05, 0.4)),
        INITIAL_VALUE,
    )

    @staticmethod
    def learn(value: Floats, trial: Trial, option: int, y: float, p: Any) -> None:
        error = y - value[option]
        confirms = error > 0 if option == trial.choice else error < 0
        rate = p.learning_rate_confirming if confirms else p.learning_rate_disconfirming
        value[option] += rate * error


class PearceHall(Delta):
    """An option is learnt about faster, the more it has lately surprised."""

    name = "pearce-hall"
    source = "Li, Schiller, Schoenbaum, Phelps & Daw (2011)"
    units: ClassVar = {"error_scale": 1}
    parameters = (
        share("learning_rate", "The rate at an associability of 1, as at first.", 0.5, (0.2, 0.8)),
        share("associability_rate", "How fast it follows the size of errors.", 0.3, (0.1, 0.7)),
        Parameter("error_scale", "The error that counts as 1 in it.", 66.7, limits=POSITIVE),
        INITIAL_VALUE,
    )

    @staticmethod
    def start(game: Sizes, p: Any) -> Any:
        return Delta.start(game, p), np.ones(game.options)

    @staticmethod
    def believe(state: Any, trial: Trial, p: Any, mean: Floats, variance: Floats) -> None:
        for option in range(trial.options):
            mean[option] = state[0][option]

    @staticmethod
    def learn(state: Any, trial: Trial, option: int, y: float, p: Any) -> None:
        value, associability = state
        error = y - value[option]
        value[option] += min(p.learning_rate * associability[option], 1.0) * error
        surprise = abs(error) / p.error_scale
        associability[option] += p.associability_rate * (surprise - associability[option])


class Decay(Learner):
    """Outcomes add up, and all values fade."""

    name = "decay"
    source = "Erev & Roth (1998); Ahn, Busemeyer, Wagenmakers & Stout (2008)"
    fixes = ZERO_MATTERS
    parameters = (RETENTION,)

    @staticmethod
    def start(game: Sizes, p: Any) -> tuple[Floats, Floats]:
        return np.zeros(game.options), np.zeros(game.options)

    believe = PearceHall.believe

    @staticmethod
    def learn(state: Any, trial: Trial, option: int, y: float, p: Any) -> None:
        state[1][option] = y

    @staticmethod
    def after(state: Any, trial: Trial, p: Any) -> None:
        value, gained = state
        for option in range(trial.options):
            value[option], gained[option] = p.retention * value[option] + gained[option], 0.0


class ExperienceWeighted(Learner):
    """The more often an option has been tried, the less one outcome counts."""

    name = "ewa"
    source = "Camerer & Ho (1999), as in den Ouden et al. (2013)"
    parameters = (
        RETENTION,
        share("experience_retention", "Share of experience that is kept.", 0.5, (0.1, 0.8)),
    )

    start, believe = Decay.start, Decay.believe

    @staticmethod
    def learn(state: Any, trial: Trial, option: int, y: float, p: Any) -> None:
        value, experience = state
        remembered = p.retention * experience[option] * value[option]
        experience[option] = p.experience_retention * experience[option] + 1
        value[option] = (remembered + y) / experience[option]


class WinStay(Delta):
    """The last choice is worth 1 after a win and −1 after a loss, and the others 0."""

    name = "win-stay"
    source = ""
    parameters = ()
    spread = 1.0

    @staticmethod
    def start(game: Sizes, p: Any) -> Floats:
        return np.zeros(game.options)

    @staticmethod
    def learn(value: Floats, trial: Trial, option: int, y: float, p: Any) -> None:
        if option == trial.choice:
            for other in range(trial.options):
                value[other] = 0.0
            value[option] = 1.0 if y > 0 else -1.0

    @classmethod
    def misfit(cls, y: Floats, values: Mapping[str, float]) -> str | None:
        wins = float((y > 0).mean())
        if 0.02 < wins < 0.98:
            return None
        amount = "every" if wins in (0, 1) else "nearly every"
        return (
            f"{amount} outcome counts as a {'win' if wins > 0.5 else 'loss'}. Set reward_offset to "
            "the reward that divides wins from losses"
        )


class Random(Learner):
    """Equal probabilities, whatever happens."""

    name = "random"
    takes = ("steps",)

    @staticmethod
    def start(game: Sizes, p: Any) -> float:
        return 0.0

    @staticmethod
    def believe(state: float, trial: Trial, p: Any, mean: Floats, variance: Floats) -> None:
        for option in range(trial.options):
            mean[option] = UNKNOWN

    @staticmethod
    def learn(state: float, trial: Trial, option: int, y: float, p: Any) -> None:
        pass

    @staticmethod
    def worth(state: float, trial: Trial, p: Any, worth: Floats) -> None:
        pass


class WinLoss(Learner):
    """An option's mean is its expected win less its expected loss."""

    name = "win-loss"
    source = "Seymour, Daw, Roiser, Dayan & Dolan (2012); Aylward et al. (2019)"
    fixes = ZERO_MATTERS | UNIT_SHARPNESS
    units: ClassVar = {each.name: -1 for each in SENSITIVITIES}
    parameters = (
        *RATES,
        *SENSITIVITIES,
        share("forgetting", "Share by which unchosen values shrink.", 0.1, (0.05, 0.4)),
    )

    start = Decay.start

    @staticmethod
    def believe(state: Any, trial: Trial, p: Any, mean: Floats, variance: Floats) -> None:
        wins, losses = state
        for option in range(trial.options):
            mean[option] = wins[option] - losses[option]

    @staticmethod
    def learn(state: Any, trial: Trial, option: int, y: float, p: Any) -> None:
        wins, losses = state
        # Where no loss was shown apart, the outcome's sign says which of the two it is.
        loss = max(trial.loss / p.reward_scale if option == trial.choice else 0.0, -y)
        wins[option] += p.learning_rate_gain * (p.reward_sensitivity * (y + loss) - wins[option])
        losses[option] += p.learning_rate_loss * (p.punishment_sensitivity * loss - losses[option])

    @staticmethod
    def after(state: Any, trial: Trial, p: Any) -> None:
        wins, losses = state
        for option in range(trial.options):
            kept = 1.0 if option == trial.choice else 1 - p.forgetting
            wins[option], losses[option] = kept * wins[option], kept * losses[option]


class OutcomeRepresentation(Learner):
    """Choices follow an option's value, how often it wins, and how lately it was chosen."""

    name = "orl"
    source = "Haines, Vassileva & Ahn (2018)"
    fixes = ZERO_MATTERS
    is_for_unit_outcomes = True
    parameters = (
        *RATES,
        Parameter("trace_decay", "Traces are divided by 3 to this.", 0.5, (0, 5), False, (0.2, 1)),
        weight("frequency_weight", "how often an option wins", 1.5, (0.0, 3.0)),
        weight("trace_weight", "how lately it was chosen", 0.5, (-2.0, 2.0)),
    )

    @staticmethod
    def start(game: Sizes, p: Any) -> tuple[Floats, Floats, Floats]:
        return np.zeros(game.options), np.zeros(game.options), np.zeros(game.options)

    believe = PearceHall.believe

    @staticmethod
    def worth(state: Any, trial: Trial, p: Any, worth: Floats) -> None:
        value, frequency, trace = state
        for n in range(trial.options):
            worth[n] = value[n] + p.frequency_weight * frequency[n] + p.trace_weight * trace[n]

    @staticmethod
    def learn(state: Any, trial: Trial, option: int, y: float, p: Any) -> None:
        if option != trial.choice:
            return
        value, frequency, trace = state
        win, loss, sign = p.learning_rate_gain, p.learning_rate_loss, np.sign(y)
        rate, other_rate = (win, loss) if y >= 0 else (loss, win)
        value[option] += rate * (y - value[option])
        trace[option], kept = 1.0, 3.0**-p.trace_decay
        for n in range(trial.options):
            target = sign if n == option else -sign / (trial.options - 1)
            frequency[n] += (rate if n == option else other_rate) * (target - frequency[n])
            trace[n] *= kept
