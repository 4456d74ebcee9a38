"""Reads the option list and the trial list."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from emeraldlab.core.attachments import DataFile, ImageFile
from emeraldlab.core.errors import UserError, suggestion
from emeraldlab.core.limits import MAX_OPTIONS, MAX_TRIALS
from emeraldlab.core.sheet import Row, Sheet, SheetFile, column_key

LARGEST_AMOUNT = 1e6
MAX_NAME_LENGTH = 80
NAMED_KEYS = {
    **{side: f"Arrow{side.title()}" for side in ("left", "right", "up", "down")},
    "space": "Space",
}
PHASE_KEYS = ("order", "max_run", "repeat", "until", "exact", "earns")

_OTHER_WORDS = {
    "offer": r"pairs?|options|choices|stimuli",
    "cue": r"stim(ulus)?",
    "times": r"n|count|reps|repe(at|tition)s|(n_)?trials",
    "feedback": r"(?!my_).*feedback.*",
    "phase": r"block|stage",
    "chance.NAME": r"(p|prob|probability|chance)_.*",
}
"""Titles that may mean one of our columns, where the list lacks that."""

_DRAWN = ("picture", "label", "key")

Numbers = dict[str, int]
"""Each option's, from 0, by the key of its name."""


class Pay(NamedTuple):
    """What an option pays. These are the columns that a row of the trial list can replace."""

    win: float = 1
    chance: float = 1
    otherwise: float = 0
    win_to: float = 1
    """`win` where it is not drawn."""

    sd: float = 0
    loss: float = 0
    loss_chance: float = 1


class OptionList(SheetFile):
    columns = ("name", *_DRAWN, "withheld", *Pay._fields, "drift", "deck", "notes")
    file_columns = {"picture": ImageFile, "deck": DataFile}  # noqa: RUF012


class TrialList(SheetFile):
    columns = ("phase", "offer", "cue", "cue_picture", "times", "feedback", "show", "one_wins")
    file_columns = {"cue_picture": ImageFile}  # noqa: RUF012


@dataclass(frozen=True)
class Option:
    name: str
    picture: ImageFile | None = None
    label: str = ""
    key: str = ""
    withheld: bool = False
    pay: Pay = Pay()  # noqa: RUF009
    drift: float = 0
    deck: tuple[tuple[float, float], ...] = ()
    """Each card's win and loss."""


@dataclass(frozen=True)
class TrialRow:
    source: Row
    phase: str
    offer: list[int]
    """Options from 0, as written, with a withheld one last."""

    cue: str
    cue_picture: ImageFile | None
    times: int
    feedback: str
    show: set[str]
    one_wins: bool
    pays: list[Pay]
    drifts: list[tuple[bool, bool]]
    """For each option on offer, whether its chance of a win and that of a loss drift here."""


def read_options(file: OptionList) -> list[Option]:
    sheet, options, names = file.sheet(), [], set()
    sheet.allow_only(file.columns)
    decks: list[Sheet] = []
    for row in sheet.rows():
        name = row.text("name")
        if not name or "+" in name or len(name) > MAX_NAME_LENGTH:
            row.wrong("name", f"expected a name of up to {MAX_NAME_LENGTH} characters, without +.")
        elif column_key(name) in names:
            row.wrong("name", f"{name!r} is there already. Letter case does not tell names apart.")
        names.add(column_key(name))
        if len(names) == MAX_OPTIONS + 1:
            row.wrong("", f"there are more options than the limit of {MAX_OPTIONS}.")
        cards, withheld = _cards(row, file.file(row, "deck"), decks), row.flag("withheld")
        for column in row.cells.keys() & _DRAWN if withheld else ():
            row.wrong(column, "a withheld option is not drawn. Leave this empty.")
        picture, drift = file.file(row, "picture"), row.amount("drift", 0, 0, 1)
        pay, label = _pay(row, Pay()), row.text("label")
        options.append(Option(name, picture, label, _key(row), withheld, pay, drift, cards))
    sheet.check(*decks)
    if len(options) < 2:
        raise UserError(f"{file} needs at least two options.")
    return options


def _key(row: Row) -> str:
    key = row.text("key").lower()
    if len(key) > 1 and key.removeprefix("arrow") not in NAMED_KEYS:
        row.wrong("key", f"expected a letter, a digit or one of {', '.join(NAMED_KEYS)}.")
    return NAMED_KEYS.get(key.removeprefix("arrow"), key)


def _cards(row: Row, file: DataFile | None, read: list[Sheet]) -> tuple[tuple[float, float], ...]:
    if file is None:
        return ()
    for column in row.cells.keys() & {*Pay._fields, "drift"}:
        row.wrong(column, "a deck decides all that its option pays. Leave this empty.")
    read.append(sheet := Sheet.read(file.data, file, ("win", "loss")))
    sheet.allow_only(("win", "loss", "card", "notes"))
    return tuple((_amount(c, "win", 0), abs(_amount(c, "loss", 0))) for c in sheet.rows())


def _amount(row: Row, column: str, default: float, whole: bool = False) -> float:
    return row.amount(column, default, -LARGEST_AMOUNT, LARGEST_AMOUNT, whole)


def _pay(row: Row, usual: Pay, suffix: str = "") -> Pay:
    win = _amount(row, f"win{suffix}", usual.win)
    is_drawn = usual.win_to != usual.win
    win_to = _amount(row, f"win_to{suffix}", usual.win_to if is_drawn else win, whole=True)
    if win_to != win and (win_to < win or win != int(win)):
        row.wrong(f"win_to{suffix}", f"expected whole numbers that rise, not {win} to {win_to}.")
    return Pay(
        win,
        row.amount(f"chance{suffix}", usual.chance, 0, 1),
        _amount(row, f"otherwise{suffix}", usual.otherwise),
        win_to,
        row.amount(f"sd{suffix}", usual.sd, 0, LARGEST_AMOUNT),
        abs(_amount(row, f"loss{suffix}", usual.loss)),
        row.amount(f"loss_chance{suffix}", usual.loss_chance, 0, 1),
    )


def read_trials(
    file: TrialList, options: list[Option], taken: Collection[str]
) -> tuple[list[TrialRow], list[str]]:
    """Its rows, and the columns of its own, which may have none of the `taken` names."""
    sheet = file.sheet()
    numbers = {column_key(option.name): number for number, option in enumerate(options)}
    extra = [key for key in sheet.titles if key not in file.columns]
    extra = [key for key in extra if _is_extra_column(sheet, key, numbers, taken)]
    rows: list[TrialRow] = []
    spellings: dict[tuple[str, str], str] = {}
    for row in sheet.rows():
        for column in row.cells.keys() & {"phase", "cue", *extra}:
            cell = row.cells[column]
            row.cells[column] = spellings.setdefault((column, cell.casefold()), cell)
        if rows and "phase" in rows[-1].source.cells and "phase" not in row.cells:
            row.wrong("phase", f"name it in every row. Is this {rows[-1].phase} too?")
        rows.append(_trial_row(row, file, options, numbers))
    pictures: dict[str, ImageFile] = {}
    for each in rows:
        if each.cue_picture and pictures.setdefault(each.cue, each.cue_picture) != each.cue_picture:
            each.source.wrong("cue_picture", f"the cue {each.cue} has {pictures[each.cue]} above.")
    sheet.check()
    return rows, extra


def _is_extra_column(sheet: Sheet, key: str, options: Numbers, taken: Collection[str]) -> bool:
    """Otherwise it replaces what an option pays, or is noted as a mistake."""
    column, dot, option = key.partition(".")
    paying = (f"{column}.{name}" for column in Pay._fields for name in options)
    meant = [ours for ours, words in _OTHER_WORDS.items() if re.fullmatch(words, key)]
    if dot and column in Pay._fields:
        if option not in options:
            sheet.wrong(key, f"there is no such option.{suggestion(option, options)}")
    elif key in Pay._fields:
        sheet.wrong(key, f"say of which option, as in {key}.{next(iter(options))}.")
    elif key in PHASE_KEYS:
        sheet.wrong(key, "this is a setting of a phase. Move it to [[task.phase]], or rename it.")
    elif near := suggestion(key, [*TrialList.columns, *paying], 0.79):
        sheet.wrong(key, f"unknown column.{near} If it is one of your own, rename it.")
    elif meant and meant[0].split(".")[0] not in {title.split(".")[0] for title in sheet.titles}:
        sheet.wrong(key, f"did you mean '{meant[0]}'? If it only labels the data, write my_{key}.")
    elif not re.fullmatch(r"[^\W\d_]\w{0,49}", key):
        sheet.wrong(key, "expected a title of letters, digits and _, which starts with a letter.")
    elif key in taken or re.sub(r"\d+$", "N", key) in taken:
        sheet.wrong(key, f"the exported files have a column of this name. Rename it: my_{key}.")
    else:
        return True
    return False


def _trial_row(row: Row, file: TrialList, options: list[Option], numbers: Numbers) -> TrialRow:
    offer = sorted(_offer(row, options, numbers), key=lambda number: options[number].withheld)
    offered = [options[number] for number in offer]
    replaced = {key.partition(".")[2] for key in row.cells}
    pays, drifts = [], []
    for option in offered:
        name = column_key(option.name)
        if option.deck and name in replaced:
            row.wrong("", f"the deck of {option.name} decides all that it pays.")
        pays.append(pay := _pay(row, option.pay, f".{name}") if name in replaced else option.pay)
        free = [f"{column}.{name}" not in row.cells for column in ("chance", "loss_chance")]
        drifts.append((option.drift > 0 and free[0], option.drift * pay.loss > 0 and free[1]))

    keys = [option.key for option in offered if option.key]
    if len(set(keys)) < len(keys):
        row.wrong("offer", "two of the options on offer have the same key.")
    if sum(option.withheld for option in offered) > 1 or (offered and offered[0].withheld):
        row.wrong("offer", "expected at most one withheld option, and one that can be pressed.")
    show = set(re.findall(r"\w+", row.text("show").lower().replace("both", "win+chance")))
    if not show <= {"win", "chance", "and", "nothing", "none"}:
        row.wrong("show", f"expected win, chance or both, not {row.text('show')!r:.60}.")
    has_deck = any(option.deck for option in offered)
    if has_deck and show & {"win", "chance"}:
        row.wrong("show", "a deck's next card cannot be shown.")
    if one_wins := row.flag("one_wins"):
        total = round(sum(pay.chance for pay in pays), 6)
        if has_deck or any(drift[0] for drift in drifts):
            row.wrong("one_wins", "the chances of a deck or a drifting option cannot sum to 1.")
        # Thirds are typed as 0.33.
        elif abs(total - 1) > 0.0101 * (len(pays) > 2):
            row.wrong("one_wins", f"the chances of the options on offer sum to {total:g}, not 1.")
    return TrialRow(
        row,
        row.text("phase", "main"),
        offer,
        row.text("cue", row.text("cue_picture")),
        file.file(row, "cue_picture"),
        int(row.amount("times", 1, 0, MAX_TRIALS, whole=True)),
        row.one_of("feedback", ("immediate", "counterfactual", "none")),
        show & {"win", "chance"},
        one_wins,
        pays,
        drifts,
    )


def _offer(row: Row, options: list[Option], numbers: Numbers) -> list[int]:
    written = row.text("offer", "all")
    if column_key(written) == "all" and "all" not in numbers:
        return list(numbers.values())
    offer = []
    for name in map(str.strip, written.split("+")):
        if (number := numbers.get(column_key(name))) is None:
            hint = suggestion(name, (o.name for o in options)) * (not re.search("[,;/&]", name))
            hint = hint or " Join names with +, as in A+B."
            row.wrong("offer", f"there is no option {name!r:.60}.{hint}")
        elif number in offer:
            row.wrong("offer", f"{name} is offered twice.")
        else:
            offer.append(number)
    return offer
