"""A language model scores people's choices, by its server's log-probabilities."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import exp
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from emeraldlab.agents.language_models.chat import Chat, Conversation, is_language_model
from emeraldlab.core.errors import UserError
from emeraldlab.core.model import Floats, Model, Prediction
from emeraldlab.core.progress import Advance, say, showing_progress
from emeraldlab.core.trials import Trials
from emeraldlab.models.bound import BoundModel, Replay, Values
from emeraldlab.models.whole import WholeModel, WholeReplay, steps_in
from emeraldlab.study.schema.frozen import Study
from emeraldlab.study.texts.transcript import Narrator, Turn

if TYPE_CHECKING:
    from emeraldlab.data.sources.opening import Data
MAX_OPTIONS = 10
LISTED_TOKENS = 20
"""The most that OpenAI's interface lists."""


class RecordedModel(WholeModel):
    """`with_scores` has put its probabilities in each person's columns, under its name."""

    def replay(self, trials: Trials, values: Values) -> Replay:
        return _Recording(self, trials, values)

    def agent(self, *_: Any, **__: Any) -> NoReturn:
        raise UserError(f"{self.name} is a language model, which only simulate can let play.")


class _Recording(WholeReplay):
    def predictions(self) -> Iterator[Prediction]:
        recorded = self.trials.columns[self.model.name]
        return map(Prediction, recorded.reshape(-1, self.trials.options).tolist())


def as_model(given: Any, task: str) -> Any:
    """Any other reference stays as it is."""
    return RecordedModel(given, task, (Model,), ()) if is_language_model(given) else given


def with_scores(
    models: Sequence[BoundModel],
    people: list[Trials],
    data: "Data",
    endpoint: str | None,
    journal: str | Path | None,
    shown: bool,
) -> list[Trials]:
    """Asks each language model among these for its view of every choice."""
    asked = [model.name for model in models if isinstance(model, RecordedModel)]
    if endpoint and not asked:
        raise UserError("--endpoint is for a language model. Name one, as --model llm:NAME.")
    for name in asked:
        if (most := max(person.options for person in people)) > MAX_OPTIONS:
            raise UserError(
                f"{name} scores at most {MAX_OPTIONS} options, since servers list few "
                f"tokens. This task has {most}."
            )
        chat, calls = Chat(name, endpoint, journal), sum(map(len, people))
        say(
            f"Participants' choices go to {chat.endpoint}, in up to {calls:,} calls. No ID or "
            "typed text does."
        )
        if not (data.versions or data.design):
            say("The file brings no instructions, so the model gets none. --study gives them.")
        firsts, bounded = data.trials.drop_duplicates("participant").set_index("participant"), 0
        versions, people = dict(firsts.get("study_version", {})), list(people)
        with showing_progress("Scoring" if shown else None, calls) as advance:
            for index, person in enumerate(people):
                study = data.versions.get(versions.get(person.participant, 0), data.design)
                table, unlisted = _scores(chat, person, study, advance)
                people[index] = replace(person, columns={**person.columns, name: table})
                bounded += unlisted
        if bounded:
            say(
                f"On {bounded:,} of {calls:,} choices, an option's letter was not among the "
                "tokens listed, and was given the highest chance that it could have."
            )
    return people


def _scores(
    chat: Chat, person: Trials, study: Study | None, advance: Advance
) -> tuple[Floats, int]:
    """(trial, step, option), and on how many choices a letter was not listed."""
    who, condition = person.participant, _condition(study, person)
    narrator, row, bounded = Narrator(who, study, condition), 0, 0
    table = np.zeros((len(person.choices), person.options))
    for number, game in enumerate(person.games, 1):
        if study is None:
            text = narrator.game(game.task)
        else:
            cells = study.tasks_of(study.main, condition)
            cell = cells.index(game.design) if game.design in cells else 0
            text = narrator.game(game.design, study.main, number, cell)
        conversation = Conversation(text)
        for scene, choice, feedback in steps_in(person, game):
            trial, step = int(person.columns["trial"][row // person.steps]), row % person.steps + 1
            turn = text.turn(scene["game_trial"], step, scene["observation"], scene["available"])
            found = {choice: 1.0}
            if not turn.is_forced:
                place = {"participant": who, "trial": trial, "game": game.number, "step": step}
                found, is_whole = chances(chat, conversation, turn, place)
                bounded += not is_whole
                advance()
            table[row, np.subtract(list(found), 1)] = list(found.values())
            conversation.tell(turn, choice, feedback)
            row += 1
    return table.reshape(-1, person.steps, person.options), bounded


def _condition(study: Study | None, person: Trials) -> str:
    if study is None or person.condition in study.levels:
        return person.condition or ""
    if len(study.levels) > 1:
        raise UserError(
            f"{person.participant} is in none of the study's conditions, so their instructions are "
            f"unknown. The column condition must be one of: {'; '.join(study.levels)}."
        )
    return next(iter(study.levels))


def chances(
    chat: Chat, conversation: Conversation, turn: Turn, place: Mapping[str, Any]
) -> tuple[dict[int, float], bool]:
    """By option, renormalised over their letters; and whether the server listed every letter.

    A letter that is not listed gets the most that it can have: what the least likely listed token
    has, or what the list leaves over.
    """
    if long := [name for name in turn.offered if len(name) > 1]:
        raise UserError(f"A language model scores options that are letters, not '{long[0]}'.")
    options = {"max_completion_tokens": 1, "logprobs": True, "top_logprobs": LISTED_TOKENS}
    reply = chat.ask(conversation.question(turn), conversation.known, place, **options)
    conversation.check_read(reply)
    listed = [(token.strip(), exp(min(logprob, 0))) for token, logprob in reply["logprobs"]]
    weights = dict.fromkeys(turn.offered, 0.0)
    for token, chance in listed:
        if token in weights:
            weights[token] += chance
    lacking = [name for name, weight in weights.items() if not weight]
    if len(lacking) == len(weights):
        likeliest = ", ".join(repr(token) for token, _ in listed[:3])
        raise UserError(
            f"{chat.name} cannot score {place['participant']}'s trial {place['trial']}: none of "
            f"its {len(listed)} likeliest first tokens ({likeliest}, …) is an option. Use a model "
            "that answers at once, with no reasoning first."
        )
    least = min(chance for _, chance in listed)
    left = 1 - sum(chance for _, chance in listed)
    weights |= {name: max(min(least, left / len(lacking)), 1e-30) for name in lacking}
    total = sum(weights.values())
    return {turn.offered[name]: weight / total for name, weight in weights.items()}, not lacking
