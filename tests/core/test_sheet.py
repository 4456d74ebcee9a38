import io

import pytest
from openpyxl import Workbook

from emeraldlab.core.errors import UserError
from emeraldlab.core.sheet import Sheet

KNOWN = ("name", "chance", "loss_chance", "withheld")


def values(sheet):
    found = [
        (row.text("name"), row.amount("chance", 1, 0, 1), row.flag("withheld"))
        for row in sheet.rows()
    ]
    sheet.check()
    return found


def read(text):
    return Sheet.read(text.encode(), "options.csv", KNOWN)


def workbook(*sheets, merged=None):
    book, file = Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    if merged:
        sheet.merge_cells(merged)
    book.save(file)
    return Sheet.read(file.getvalue(), "options.xlsx", KNOWN)


@pytest.mark.parametrize(
    "text",
    [
        "name,chance,withheld\nA,0.8,\nB,0.25,true",
        "\ufeffName;Chance;Withheld\r\nA;0,8;FALSCH\r\nB;0,25;WAHR\r\n",
        "My options, draft 2\n\nNAME\tCHANCE\tWITHHELD\t\n\nA\t80%\tno\n\t\t\nB\t25 %\tYes\n\n",
        'sep=,\nname, chance, withheld\n"A", "0,8", 0\nname,chance,withheld\nB , .25 , 1\n',
        "withheld|name|chance\r|A|8e-1\rx|B|0.250",
    ],
)
def test_a_list_reads_alike_however_it_was_saved(text):
    assert values(read(text)) == [("A", 0.8, False), ("B", 0.25, True)]


def test_excel_and_tables_of_a_study_file_read_alike():
    rows = [["Options"], [], ["Name", "Chance", "Withheld"], ["A", 0.8], ["B", None, True]]
    expected = [("A", 0.8, False), ("B", 0.8, True)]
    assert values(workbook([["Notes"]], rows, merged="B4:B5")) == expected
    tables = [{"name": "A", "chance": 0.8}, {"name": "B", "chance": 0.8, "withheld": True}]
    assert values(Sheet.of_tables(tables, "option_list")) == expected
    with pytest.raises(UserError, match="could both be meant"):
        workbook(rows, rows)


def test_every_mistake_is_told_at_once_with_its_cell():
    sheet = read("Title\nName,Chance,Witheld,withheld\nA,80,,\n\nB,0,5,,maybe\nC,1,,maybe")
    sheet.allow_only(KNOWN)
    with pytest.raises(UserError) as failure:
        values(sheet)
    lines = str(failure.value).splitlines()
    places = [line.removeprefix("options.csv, row ").partition(":")[0] for line in lines]
    assert places == ["2, column Witheld", "3, column Chance", "5", "6, column withheld"]
    assert "options.csv, row 2, column Witheld: unknown column. Did you mean" in str(failure.value)
    assert "such as 0.8 or 80%, not '80'" in str(failure.value)


@pytest.mark.parametrize("text", ['name,chance\nA,"1,250"', "name;chance\nA;1.250"])
def test_a_mark_that_could_part_thousands_is_not_guessed(text):
    sheet = read(text)
    sheet.rows()[0].amount("chance", 0, 0, 1e6)
    with pytest.raises(UserError, match=r"expected 1250 or 1.2500"):
        sheet.check()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "has no header row"),
        (b"name,chance\n", "has no rows"),
        (b'name,chance\n"A,0.8\nB,0.2\n', "row 2: a quotation mark is never closed"),
        ("name\nGrün".encode("cp1252"), "is not UTF-8"),
        (b"PK\x03\x04cut off", "cannot be read as an Excel file"),
        (b"name\n" + b"A\n" * 30_000, "over 20,000 rows"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_is_no_list_is_refused(data, message):
    with pytest.raises(UserError, match=message):
        Sheet.read(data, "options.csv", KNOWN).rows()
