"""A study's Markdown: its {placeholders} filled in, and as HTML that runs and fetches nothing."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from html import escape
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from emeraldlab.core.attachments import ImageFile, Reader
from emeraldlab.core.errors import UserError, suggestion
from emeraldlab.core.limits import MAX_TEXT_LENGTH
from emeraldlab.study.schema.frozen import Study, TaskPart
from emeraldlab.study.schema.settings import Pay, money

Values = dict[str, Any]

PLACEHOLDER = re.compile(r"\{ *([^\W\d]\w*) *\}")
MAX_FILLED_LENGTH = 2_000_000
MAX_PASSAGE_DEPTH = 10
_SENTENCE = re.compile(r"[.!?。؟][*_\"”)]*\s*$")

_EMBEDDED_IMAGE = re.compile(r"data:image/[\w+]+;base64,[\w+/=]+")
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")


def unknown_placeholder(name: str, known: Collection[str], examples: Sequence[str]) -> str:
    listed = ", ".join(f"{{{example}}}" for example in examples)
    offer = f" Braces hold a value to fill in, such as {listed}." if listed else " It takes none."
    return f"unknown placeholder {{{name:.60}}}.{suggestion(name, known) or offer}"


class Placeholders:
    """The values that a part gives to its texts, in one condition.

    `cells` has a set of values for each combination of `within`. A text covers them all.
    """

    def __init__(self, labels: Mapping[str, Any], currency: str, cells: list[Values]) -> None:
        self._labels, self._currency, self._cells = labels, currency, cells
        self._format = labels["format"]
        self._names = labels.get("names", {})
        self._passages: dict[str, dict[str, str]] = labels["passages"]

    def of_cells(self, cells: list[Values]) -> "Placeholders":
        return Placeholders(self._labels, self._currency, cells)

    def game_note(self, setting: str, cell: int) -> str:
        """Markdown on a setting's value in a round: nothing, unless a passage has words for it."""
        passage = f"game_{setting}"
        told = f"{{{passage}}}" if passage in self._passages else ""
        return self.of_cells([self._cells[cell]]).markdown(told)

    def plain(self, text: str) -> str:
        return self._fill(text, str, ())

    def markdown(self, text: str) -> str:
        """Passages are Markdown. A setting's value stays text, whatever signs it holds."""
        return self._fill(text, lambda value: re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", value), ())

    def _fill(self, text: str, escape: Callable[[str], str], within: tuple[str, ...]) -> str:
        names, known = PLACEHOLDER.findall(text), self._cells[0].keys() | self._passages.keys()
        if strays := sorted(set(names) - known)[:20]:
            place = f"passages.{within[-1]}: " if within else ""
            told = (unknown_placeholder(name, known, ("trials", "minutes")) for name in strays)
            raise UserError("\n".join(place + line for line in told))
        filled = {name: self._resolve(name, escape, within) for name in dict.fromkeys(names)}
        if len(text) + sum(len(filled[name]) for name in names) > MAX_FILLED_LENGTH:
            raise UserError(f"expected at most {MAX_FILLED_LENGTH:,} characters once filled in.")
        return PLACEHOLDER.sub(lambda found: filled[found[1]], text)

    def _resolve(self, name: str, escape: Callable[[str], str], within: tuple[str, ...]) -> str:
        if name in within or len(within) > MAX_PASSAGE_DEPTH:
            chain = " → ".join((*within, name))
            raise UserError(f"passages include themselves or nest too deeply: {chain}.")
        if name in self._passages:
            return self._all_wordings(name, escape, (*within, name))
        levels = dict.fromkeys(escape(self._written(cell[name])) for cell in self._cells)
        return self._listed(list(levels), "list_or_separator")

    def _all_wordings(
        self, name: str, escape: Callable[[str], str], within: tuple[str, ...]
    ) -> str:
        holds_in: dict[str, list[Values]] = {}
        for cell in self._cells:
            holds_in.setdefault(self._passage(name, cell), []).append(cell)
        filled = [self.of_cells(holds_in[text])._fill(text, escape, within) for text in holds_in]
        if len(set(filled)) == 1:
            return filled[0]
        said = list(filter(None, dict.fromkeys(filled)))
        if not all(map(_SENTENCE.search, said)):
            return self._listed(said, "list_or_separator")
        return " ".join(self._format["in_some_games"].replace("{text}", text) for text in said)

    def _passage(self, name: str, values: Values) -> str:
        wordings = dict(self._passages[name])
        setting, value = wordings.pop("by", None), "other"
        if setting is not None:
            if setting not in values:
                raise UserError(
                    f"passages.{name}.by: unknown setting '{setting}'.{suggestion(setting, values)}"
                )
            value = _key(values[setting])
        for key, wording in wordings.items():
            # A key such as "{trials}" stands for that setting's value.
            if PLACEHOLDER.sub(lambda found: _key(values.get(found[1])), key) == value:
                return wording
        if "other" not in wordings:
            raise UserError(f"passages.{name}: expected a wording for '{value}', or for 'other'.")
        return wordings["other"]

    def _written(self, value: Any) -> str:
        if isinstance(value, Decimal):
            parts = {"amount": self._number(str(value)), "currency": self._currency}
            return PLACEHOLDER.sub(lambda found: parts[found[1]], self._format["money"])
        if isinstance(value, list):
            return self._listed(list(map(self._written, value)), "list_last_separator")
        if isinstance(value, str):
            return str(self._names.get(value, value))
        return self._number(_key(value))

    def _listed(self, words: list[str], last_separator: str) -> str:
        if len(words) < 2:
            return "".join(words)
        first = self._format["list_separator"].join(words[:-1])
        return f"{first}{self._format[last_separator]}{words[-1]}"

    def _number(self, digits: str) -> str:
        return digits.replace(".", self._format["decimal_mark"])


def _key(value: Any) -> str:
    """A value as a passage's key spells it."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def bonus_kind(study: Study, part: TaskPart | None = None) -> str:
    """Whether the bonus is `earned` by the score, `by_part` at several rates, `fixed` or `none`."""
    pay = study.settings.pay
    real = [each for each in study.task_parts if not each.practice]
    if pay.cap == pay.floor or not any(each.rate for each in real):
        return "fixed" if pay.floor and not (part and part.practice) else "none"
    if part:
        return "earned" if part.rate else "none"
    condition = next(iter(study.levels))
    rates = {each.rate / study.tasks_of(each, condition)[0].points_per_reward for each in real}
    return "earned" if len(rates) == 1 else "by_part"


def placeholders(study: Study, condition: str, part: TaskPart | None, minutes: int) -> Placeholders:
    """Without a part, for the texts of the whole study, which use its main part's settings."""
    played, pay = part or study.main, study.settings.pay
    # A task's own setting or passage keeps any name that it had before these existed.
    common = {"rounds": played.rounds, "deadline_seconds": (played.deadline_ms or 0) / 1000}
    cells = []
    for task, settings in zip(
        study.tasks_of(played, condition), played.cells[condition], strict=True
    ):
        percentages = {
            f"{name}_percent": round(value * 100, 9)
            for name, value in settings.items()
            if type(value) in (int, float) and 0 <= value <= 1
        }
        terms = _pay_terms(pay, played.rate / task.points_per_reward, bonus_kind(study, part))
        cells.append(
            common | percentages | settings | terms | {"options": task.options, "minutes": minutes}
        )
    return Placeholders(played.labels, pay.currency, cells)


def _pay_terms(pay: Pay, per_point: Fraction, kind: str) -> Values:
    # In lowest terms, the rate is a whole number of cents for a whole number of points.
    rate = per_point * 100
    scale = 100 if rate.denominator == 1 else 1
    bounds = [["none", "cap"], ["floor", "both"]][pay.floor > 0][pay.cap is not None]
    return {
        "base": pay.base,
        "base_kind": "paid" if pay.base else "none",
        "bonus_kind": kind,
        "bonus_amount": money(rate.numerator * scale),
        "bonus_points": rate.denominator * scale,
        "bonus_step_amount": money(rate.numerator),
        "bonus_step_points": rate.denominator,
        "bonus_bounds": bounds,
        "bonus_floor": pay.floor,
        **({} if pay.cap is None else {"bonus_cap": pay.cap}),
    }


def render_pages(text: str, figures: Mapping[str, str], files: Reader) -> list[str]:
    """Cut at each line of three dashes. `figures` are those that a task's script can draw."""
    # Markdown is slow to read, so an overlong text is refused before that.
    if (length := len(_EMBEDDED_IMAGE.sub("", text))) > MAX_TEXT_LENGTH:
        raise UserError(
            f"expected at most {MAX_TEXT_LENGTH:,} characters beside images, not {length:,}."
        )
    pages: list[list[Token]] = [[]]
    for token in _MARKDOWN.parse(text):
        if token.type == "hr" and token.level == 0:
            pages.append([])
            continue
        # The content security policy forbids the inline styles that align table cells.
        token.attrs.pop("style", None)
        token.children = [_inline(child, figures, files) for child in token.children or []]
        pages[-1].append(token)
    return [_MARKDOWN.renderer.render(page, _MARKDOWN.options, {}) for page in pages if page]


def _inline(token: Token, figures: Mapping[str, str], files: Reader) -> Token:
    if token.type == "link_open":
        token.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
    if token.type != "image" or (source := str(token.attrs["src"])).startswith("data:"):
        return token
    if (name := source.removeprefix("figure:")) != source:
        if name not in figures:
            raise UserError(
                f"unknown figure '{name}'.{suggestion(name, figures)}"
                f" Known in this text: {', '.join(figures) or 'none'}."
            )
        described = escape(token.content or figures[name])
        place = f'<span role="img" data-figure="{escape(name)}" aria-label="{described}"></span>'
        return Token("html_inline", "", 0, content=place)
    if ":" in source or source.startswith("/"):
        raise UserError(
            f"the image {source!r:.80} would not load. Put it in the study's folder, and give "
            "its name there."
        )
    token.attrs["src"] = ImageFile.read(unquote(source), files).address
    return token
