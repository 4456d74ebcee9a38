"""A trials file gives the same result however it was saved, or a message that names the cause."""

import pandas as pd
import pytest

import emeraldlab
from emeraldlab.core.errors import UserError
from emeraldlab.data.sources.opening import open_data

HEADER = "participant,trial,s1,s2,s3,choice,reward"
ROWS = ["007,1,1,-1,0.5,2,51.5", "007,2,-1,1,1,,", "007,3,1,1,-1,4,-3.25", "NA,1,1,-1,1,1,1200.5"]
CLEAN = "\n".join([HEADER, *ROWS]) + "\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SHIFT = (
    "participant,trial,option1_shape,option2_shape,option3_shape,option1_colour,option2_colour,"
    "option3_colour,choice,reward"
)
DEAL = "a,b,c,01,1,None"


@pytest.fixture
def save(tmp_path):
    def save(content):
        path = tmp_path / "trials.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def each_line(change):
    return "".join(f"{change(line)}\n" for line in CLEAN.splitlines())


def test_a_clean_file(save):
    data = open_data(save(CLEAN))
    assert (data.task.name, data.name, data.left_out) == ("planets", "trials", {})
    added = ["game", "game_trial", "forced", "feedback", "shown_reward"]
    assert data.trials[[*HEADER.split(","), *added]].to_csv(index=False).splitlines()[1:] == [
        "007,1,1,-1,0.5,2,51.5,1,1,0,immediate,51.5",
        "007,2,-1,1,1.0,,,1,2,0,immediate,",
        "007,3,1,1,-1.0,4,-3.25,1,3,0,immediate,-3.25",
        "NA,1,1,-1,1.0,1,1200.5,1,1,0,immediate,1200.5",
    ]
    assert data.trials["choice"].dtype == "Int64"


SAVED = {
    "semicolons and decimal commas": GERMAN,
    "semicolons and decimal points": CLEAN.replace(",", ";"),
    "points between thousands": GERMAN.replace("1200,5", "1.200,5"),
    "spaces between thousands": GERMAN.replace("1200,5", "1\u00a0200,5"),
    "commas between thousands": CLEAN.replace("1200.5", '"1,200.5"'),
    "quoted decimal commas": '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "no last line end": CLEAN.rstrip(),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "header case": CLEAN.replace(HEADER, " Participant ,TRIAL,S 1,S_2,S3,Choice,Reward"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,,\n  \n"),
    "titles": "sep=;\nPilot; participant data, 2026;;\n\n" + GERMAN,
    "another order": "\n".join([HEADER, *reversed(ROWS)]),
    "extra columns": each_line(lambda line: f'position,{line},"a, ""b""\nc"'.replace("\n", " ")),
    "row names from R": each_line(lambda line: f",{line}").replace("1,,\n", "1,NA,NA\n"),
    "trailing separators": each_line(lambda line: f"{line},"),
    "all quoted": each_line(lambda line: ",".join(f'"{cell}"' for cell in line.split(","))),
    "padded": each_line(lambda line: line.replace(",", " , ")),
    "typographic minus": CLEAN.replace("-", "−"),
    "whole numbers as floats": CLEAN.replace(",2,51.5", ",2.0,51.5").replace("7,3,", "7,3.0,"),
    "two files joined": "\n".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_however_it_was_saved(save, content):
    clean = open_data(save(CLEAN)).trials
    pd.testing.assert_frame_equal(open_data(save(content)).trials[clean.columns], clean)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("reward", "rewards"), "reward, or gain and loss. Is it 'rewards'?"),
        (CLEAN.replace("s2", "other"), "lacks the column s2 of planets."),
        (CLEAN.replace("participant", "particpant"), "Is it 'particpant'?"),
        (CLEAN.replace("s3", "Reward"), "columns 5 and 7 are both 'reward'"),
        (CLEAN + ROWS[0], "row 6, column trial: trial 1 of participant '007' is repeated: row 2"),
        ("Title\n\n" + CLEAN + "\nb,1,1,1,1,5,1", "row 9, column choice: expected a whole number"),
        (CLEAN + "b,1,1,1,1,0,1", "row 6, column choice: expected a whole number from 1 to 4, not"),
        (CLEAN + "b,1,1,1,1,0,1", "Choices count from 1"),
        (CLEAN + "b,-1,1,1,1,1,1", "row 6, column trial"),
        (CLEAN + "b,1.5,1,1,1,1,1", "row 6, column trial"),
        (CLEAN + "b,1e30,1,1,1,1,1", "row 6, column trial"),
        (CLEAN + "b,1,1,1,1,left,1", "row 6, column choice: expected a number, not 'left'"),
        (CLEAN + "b,1,1,1,1,1,inf", "row 6, column reward: expected a finite number"),
        (CLEAN + "b,1,1,1,1,1\n", "row 6, column reward"),
        (CLEAN + "b,1,1,-", "line 6: the file ends in the middle of a row"),
        (CLEAN + "b,1,1,,1,1,1", "row 6, column s2"),
        (CLEAN + ",1,1,1,1,1,1", "row 6, column participant"),
        (CLEAN + "b,1,1,1,1,1,1,5", "row 6: there are more cells"),
        (CLEAN + "\nb,1,1,1,1,1,1,5,5,5", "row 7: there are more cells"),
        (HEADER + "\nb,1,1,1,1,1,1,5,5,5", "row 2: there are more cells"),
        (CLEAN + '"b,1,1,1,1,1,1', "row 6: a quotation mark is never closed"),
        (HEADER + '\nb,1,1,1,1,1,"1,200"', "for decimals or for thousands"),
        (GERMAN + "b;1;1;1;1;1;2.5", "for decimals or for thousands"),
        *(
            (f"{HEADER}\nb,1,1,1,½,1,1.200".replace(",", mark).replace("½", "0,5"), "not '1.200'")
            for mark in ";\t"
        ),
        (f'{HEADER}\nb,1,1,1,"0,5",1,1.200', "not '1.200'"),
        (CLEAN.replace("1200.5", "12\0\0.5"), "line 5: there is a NUL character"),
        (GERMAN.replace("NA;1;1;", "NA;1;1.200;"), "row 5, column s1: expected a number"),
        (f"{HEADER},feedback\nb,1,1,1,1,1,1,late", "row 2, column feedback: expected one of"),
        (f"{HEADER},delay\nb,1,1,1,1,1,1,0", "row 2, column delay"),
        (f"{HEADER},delay\nb,1,1,1,1,1,1,5\nb,2,1,1,1,1,1,6", "row 3, column delay"),
        (f"{SHIFT},feedback\nb,1,{DEAL},1,1,counterfactual", "column outcome1, which counterf"),
        (
            f"{SHIFT},feedback,outcome1,outcome2,outcome3\nb,1,{DEAL},2,1,counterfactual,1,0,0",
            "row 2, column reward: expected the same as outcome2",
        ),
        (f"{SHIFT}\nb,1,{DEAL},4,1", "from 1 to 3"),
        (f"{SHIFT},option1_texture\nb,1,{DEAL},1,1,x", "option2_texture, option3_texture"),
        (f"task,{HEADER}\nplanets,{ROWS[0]}\nshift,{ROWS[2]}", "row 3, column task"),
        (f"task,study_version,{HEADER}\nmine,1,{ROWS[0]}", "task 'mine'. Give --study"),
        (HEADER, "holds no trials"),
        ("", "is empty"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode() + "é,1,1,1,1,1,1".encode("cp1252"), "not UTF-8"),
        ("x" * 300_000, "no header row"),
    ],
    ids=lambda value: ascii(value[-30:]),
)
def test_a_fault_is_named_with_its_row_and_column(save, content, message):
    with pytest.raises(UserError, match=r"trials\.csv") as raised:
        open_data(save(content))
    assert message in str(raised.value)


def test_joined_studies_are_pooled_only_on_request(save):
    path = save(f"study,{HEADER}\none,{ROWS[0]}\ntwo,{ROWS[3]}")
    with pytest.raises(UserError, match="several studies: one, two"):
        open_data(path)
    assert len(open_data(path, pool_versions=True).trials) == 2


def test_load_gives_everyone_and_every_column_in_the_files_order(save):
    rows = f"{HEADER},status,Note\n'=b,2,1,1,1,1,-5,withdrew,hi\n1e5,1,1,1,1,1,7,finished,\n"
    frame = emeraldlab.load(save(rows))
    assert frame["participant"].tolist() == ["=b", "1e5"]
    assert frame["reward"].tolist() == [-5, 7]
    assert list(frame.columns) == [*HEADER.split(","), "status", "Note"]


def test_load_needs_neither_trials_nor_the_tasks_code(save):
    assert emeraldlab.load(save(HEADER)).empty
    own = "task,study_version,participant,trial,choice,reward\nmine,1,a,1,9,0.5"
    assert emeraldlab.load(save(own))["choice"].tolist() == [9]


def test_labels_are_any_text_and_american_spelling_loses_no_dimension(save):
    data = open_data(save(f"{SHIFT.replace('colour', 'color')},task\nb,1,{DEAL},1,1,exp2"))
    options = data.task.observe(data.trials.iloc[0])["options"]
    assert [option["colour"] for option in options] == ["01", "1", "None"]
    assert data.task.dimensions == ["shape", "colour"]


def test_conditions_may_differ_in_their_dimensions(save):
    data = open_data(save(f"{SHIFT}\nboth,1,{DEAL},1,1\none,1,a,b,c,,,,1,1"))
    tasks = data.tasks_by_game().values()
    assert [task.dimensions for task in tasks] == [["shape", "colour"], ["shape"]]


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ([(10, 1), (2, 2), (2, 1)], [(2, 1), (2, 2), (10, 1)]),
        ([(1, 3), (5, 1), (5, 2)], [(1, 1), (1, 2), (2, 3)]),
        ([("a", 1), ("b", 2), ("a", 3)], [(1, 1), (2, 2), (3, 3)]),
    ],
)
def test_games_come_in_the_order_played(save, given, read):
    rows = "".join(f"\n{game},p,{trial},1,1,1,1,1" for game, trial in given)
    trials = open_data(save(f"game,{HEADER}{rows}")).trials
    assert list(zip(trials["game"], trials["trial"], strict=True)) == read


def test_a_dataframe_is_read_like_a_file_and_left_unchanged(save):
    path = save(CLEAN.replace("007", "7").replace("NA", "8"))
    frame = pd.read_csv(path).rename(columns=str.upper).iloc[::-1]
    before = frame.copy()
    pd.testing.assert_frame_equal(open_data(frame).trials, open_data(path).trials)
    pd.testing.assert_frame_equal(frame, before)
    with pytest.raises(UserError, match="DataFrame, row 1, column choice"):
        open_data(frame.assign(CHOICE=0))
