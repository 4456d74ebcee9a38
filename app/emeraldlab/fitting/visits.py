"""Two visits of the same people as one DATA, in which the visit varies within each person."""

from dataclasses import dataclass, replace

import pandas as pd

from emeraldlab.core.task import Task
from emeraldlab.data.sources.opening import Data

VISIT = "visit"


@dataclass(frozen=True, kw_only=True)
class Visits(Data):
    """The second visit's games are numbered on from the first's last."""

    visits: tuple[Data, Data]

    def tasks_by_game(self) -> dict[tuple[str, int], Task]:
        (first, second), before = self.visits, int(self.visits[0].all_trials["game"].max())
        later = {(who, game + before): task for (who, game), task in second.tasks_by_game().items()}
        return first.tasks_by_game() | later


def joined_visits(first: Data, second: Data) -> Visits:
    """With the column `visit`, 1 or 2. Someone who is taken in one visit only has that one.

    Args:
        first: The first visit. Its answers to a questionnaire go before the second's.
        second: The second, with the same `participant` for the same person.
    """

    def joined(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
        after = after.assign(**{VISIT: 2, "game": after["game"] + first.all_trials["game"].max()})
        both = pd.concat([before.assign(**{VISIT: 1}), after])
        return both.sort_values("participant", kind="stable", ignore_index=True)

    trials, left_out = joined(first.trials, second.trials), second.left_out | first.left_out
    tables = [data.participants for data in (first, second) if data.participants is not None]
    taken = set(trials["participant"].unique())
    people = pd.concat(tables).groupby("participant").first().reset_index() if tables else None
    merged = replace(
        first,
        trials=trials,
        all_trials=joined(first.all_trials, second.all_trials),
        left_out={who: why for who, why in left_out.items() if who not in taken},
        participants=people,
    )
    return Visits(**vars(merged), visits=(first, second))
