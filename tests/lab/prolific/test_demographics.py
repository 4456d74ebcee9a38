import csv
import io

import pytest

from emeraldlab.core.errors import UserError
from emeraldlab.lab.prolific.demographics import read_export
from tests.support.client import download
from tests.support.paying import PAYMENTS, PLATFORM

ANN, BO = "5f3c9a0b1c2d3e4f5a6b7c8d", "603c9a0b1c2d3e4f5a6b7c8e"
HEADER = ["Submission id", "Participant id", "Status", "Started at", "Time taken"]
HEADER += ["Completion code", "Age", "Fluent languages", "Country of birth"]
ROWS = [
    ["s1", ANN, "APPROVED", "2026-12-01T10:00:01Z", "840", "DONE1", "34", "Dan, Akan", "Côte"],
    [
        "s2",
        BO,
        "RETURNED",
        "2026-12-01T10:01:01Z",
        "",
        "",
        *["CONSENT_REVOKED"] * 2,
        "DATA_EXPIRED",
    ],
]
PEOPLE = {ANN: {"age": "34", "fluent_languages": "Dan, Akan", "country_of_birth": "Côte"}, BO: {}}


def saved(rows, separator=",", encoding="utf-8", ending="\r\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(rows)
    return text.getvalue().encode(encoding)


def upload(desk, rows, status=200):
    return desk.do(f"{PLATFORM}/demographics", status, files={"file": ("export.csv", saved(rows))})


@pytest.mark.parametrize(
    "content",
    [
        saved([HEADER, *ROWS]),
        saved([HEADER, *ROWS], ";", "utf-8-sig"),
        saved([HEADER, *ROWS], "\t", ending="\r"),
        saved([["Export"], [], HEADER, ROWS[0], [""] * 9, HEADER, ROWS[1], ROWS[0]]),
        saved([[cell.upper().replace(" ", "_") for cell in HEADER], *ROWS]),
        saved([["", *reversed(row), ""] for row in [HEADER, *ROWS]]),
    ],
    ids=["clean", "semicolons", "tabs", "title and joined", "upper case", "reordered"],
)
def test_a_spreadsheets_save_reads_like_the_original(content):
    people, _, _ = read_export(content, "export.csv")
    assert people == PEOPLE


def test_a_renamed_column_of_ids_or_times_is_still_dropped():
    rows = [["Participant id", "Who", "When", "Sex"], [ANN, BO, "01/12/2026 10:00", "Male"]]
    _, kept, _ = read_export(saved(rows), "export.csv")
    assert kept == ["sex"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "no header row"),
        (saved([HEADER, *ROWS], encoding="cp1252"), "not UTF-8"),
        (saved([[*HEADER, "age"], *ROWS]), "two columns have this title"),
        (saved([HEADER, [*ROWS[0], "more"]]), "row 2: a cell has no title"),
        (
            saved([HEADER, ["s1", "", "APPROVED"]]),
            "row 2, column Participant id: the participant ID is missing",
        ),
        (saved([HEADER, ROWS[0], [*ROWS[0][:6], "35"]]), "row 3, column Age: .* another value"),
        (saved([HEADER]) + b's1,"never closed\n', "never closed"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_cause(content, words):
    with pytest.raises(UserError, match=words):
        read_export(content, "export.csv")


def test_answers_come_out_under_our_codes_and_outlive_the_ids(open_desk, prolific, database_url):
    desk = open_desk(database_url, prolific, pay="rate = 0")
    ann = desk.finisher(ANN)
    assert "People joined: 1. In the file but not joined: 1" in upload(desk, [HEADER, *ROWS])
    desk.do(f"{PAYMENTS}/purge", confirm="yes")
    (row,) = download(desk.http, "pilot", "participants.csv")
    assert row["participant"] == ann.code
    joined = {key: value for key, value in row.items() if key.startswith("demographic_")}
    assert joined == {f"demographic_{key}": value for key, value in PEOPLE[ANN].items()}
    assert "have been purged" in upload(desk, [HEADER, *ROWS], 400)


def test_revoked_consent_and_erasure_take_answers_away(open_desk, prolific):
    desk = open_desk(prolific=prolific)
    desk.finisher(ANN)
    desk.erase(desk.finisher(BO), "keep")
    assert "People joined: 1" in upload(desk, [["Participant id", "Age"], [ANN, "34"], [BO, "50"]])
    assert "demographic_age 1" in desk.read(PLATFORM)
    upload(desk, [["Participant id", "Age"], [ANN, "CONSENT_REVOKED"]])
    assert "demographic_age" not in desk.read(PLATFORM)
