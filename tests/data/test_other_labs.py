"""Other labs' files give the same trials as ours, or a message that names the flag to use."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner
from openpyxl import Workbook

import emeraldlab
from emeraldlab.cli import main
from emeraldlab.core.errors import UserError
from emeraldlab.data.sources.opening import open_data
from tests.support.figures import blank_figures

PLAYED = [("a", 1, 5), ("a", None, None), ("a", 2, -1.5), ("b", 2, 0), ("b", 1, 7)]
CLEAN = "participant,choice,reward\na,1,5\na,,\na,2,-1.5\nb,2,0\nb,1,7\n"
CORE = ["participant", "game", "trial", "choice", "reward"]


@pytest.fixture
def save(tmp_path):
    def save(content, name="trials.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content, encoding="utf-8")
        return path

    return save


@pytest.fixture
def same(save):
    def same(data):
        clean = open_data(save(CLEAN, "clean/clean.csv")).trials
        pd.testing.assert_frame_equal(data.trials[CORE], clean[CORE])

    return same


def recoded(header, one, two, missed, separator=","):
    codes = {1: one, 2: two, None: missed}
    lines = (f"{who},{codes[choice]},{'' if y is None else y}" for who, choice, y in PLAYED)
    return "\n".join([header, *lines, ""]).replace(",", separator)


def test_three_columns_are_a_bandit_whose_rows_are_in_order(save):
    data = open_data(save(CLEAN + "a,3,1\n"))
    assert (data.task.name, data.task.options, data.notes) == ("bandit", 3, [])
    assert data.trials["trial"].tolist() == [1, 2, 3, 4, 1, 2]
    assert "prior_variance" not in data.task.for_learners().defaults


LAYOUTS = {
    "hBayesDM": (recoded("subjID,choice,outcome", 1, 2, "NA", "\t"), {}),
    "from zero": (recoded("participant,choice,reward", 0, "1.0", ""), {"options": "0,1"}),
    "words": (
        recoded("participant,choice,reward", "Right", "left", "None"),
        {"options": ["right", "LEFT"]},
    ),
    "a missed code": (CLEAN.replace("a,,", "a,-1,miss"), {"missed": -1}),
    "both": (
        recoded("participant,choice,reward", "f", "j", 99),
        {"options": "f,j", "missed": "99"},
    ),
    "other names": (
        "A title\n" + recoded("Subject ID,key,points", 1, 2, "") + "Subject ID,key,points\n",
        {"columns": {"participant": "subject id", "choice": "key", "reward": "points"}},
    ),
    "a name of ours for something else": (
        "participant,reward,points,choice\na,x,5,1\na,x,,\na,x,-1.5,2\nb,x,0,2\nb,x,7,1",
        {"columns": {"reward": "points"}},
    ),
    "another task's column": (
        CLEAN.replace("\n", ",CA\n").replace("reward,CA", "reward,state"),
        {"task": "Bandit"},
    ),
}


@pytest.mark.parametrize(("content", "flags"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_layout_is_read_as_the_clean_file(save, same, content, flags):
    same(open_data(save(content), **flags))


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (CLEAN + "b,4,1", {}, "takes the values 1, 2, 4, but never 3.*--options.*--missed"),
        (CLEAN + "b,99,1", {}, "never 3.*--missed"),
        (CLEAN.replace("a,2", "a,1").replace("b,2", "b,1"), {}, "never 2.*--options"),
        (CLEAN + "b,0,1", {}, "row 7, column choice.*--options 0,1"),
        (CLEAN + "b,-1,0", {}, "row 7, column choice.*--missed"),
        (CLEAN + "b,left,1", {}, "not 'left'.*--options left,right"),
        (CLEAN + "b,3,1", {"options": "1,2"}, r"one of --options \(1, 2\), not '3'"),
        (CLEAN, {"options": "2"}, "two or more different values"),
        (CLEAN, {"options": "1,2", "missed": 1}, "is one of --options too"),
        (CLEAN.replace("participant", "who"), {}, "--column participant=NAME"),
        ("id,key,points\na,1,1", {}, "--column participant=subject.*id, key, points"),
        (CLEAN, {"columns": {"game": "block"}}, "game=block.*has no column 'block'"),
        (CLEAN, {"columns": {"subject": "participant"}}, "Did you mean participant=subject"),
        (CLEAN, {"task": "bandti"}, "Did you mean 'bandit'"),
        (CLEAN, {"task": "grid"}, "lacks the columns width, height"),
        (CLEAN, {"part": "x"}, "has no parts"),
        ("participant,choice,reward,s1\na,1,1,1", {}, "lacks the columns s2, s3.*--task bandit"),
        ("participant,choice,reward,width,height\na,5,1,2,2", {}, "from 1 to 4"),
        ("participant,choice,reward,width,height\na,5,1,90,90", {}, "make no grid task"),
        ("participant,choice,reward,forced\na,1,1,2\na,2,1,0", {}, "column forced"),
        ("participant,choice,reward,available\na,1,1,yes\na,2,1,1+2", {}, "row 2.*such as 1.3"),
        ("participant,choice,reward,available\na,1,1,1+2\na,2,1,1", {}, "row 3.*chosen option"),
    ],
)
def test_what_is_unclear_is_never_guessed(save, content, flags, message):
    with pytest.raises(UserError, match=message):
        open_data(save(content), **flags)


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ("a,1,1,1+2\na,3,0,1 3\na,2,1,", None),
        ('a,0,1,"[0, 1]"\na,2,0,0/2\na,1,1,NA', "0,1,2"),
        ("a,L,1,l+m\na,R,0,L+R\na,M,1,", "L,M,R"),
    ],
)
def test_the_options_on_offer_are_spelt_as_choices_are(save, rows, options):
    path = save(f"participant,choice,reward,available\n{rows}\n")
    chances = emeraldlab.predict(path, "random", options=options)[["p1", "p2", "p3"]]
    assert (chances.to_numpy() * 6).round(9).tolist() == [[3, 3, 0], [3, 0, 3], [2, 2, 2]]


@pytest.mark.parametrize("places", [("left", "right"), (0, 1)])
def test_a_position_that_is_no_place_from_1_stops_only_the_model_that_needs_it(save, places):
    path = save("participant,choice,reward,position\na,1,1,{}\na,2,0,{}\n".format(*places))
    assert len(emeraldlab.predict(path, "random")) == 2
    with pytest.raises(UserError, match="the column position does not tell it"):
        emeraldlab.predict(path, "random+side")


def test_games_that_may_be_misread_are_pointed_out_and_names_sort_by_their_numbers(save):
    rows = "participant,{},trial,choice,reward\na,b2,1,1,1\na,b10,{},2,1\na,b2,3,1,0\n"
    assert "--column game=Block" in open_data(save(rows.format("Block", 2))).notes[0]
    assert "taken up again" in open_data(save(rows.format("game", 2))).notes[0]
    data = open_data(save(rows.format("game", 1)))
    assert (data.trials[["game", "choice"]].values.tolist(), data.notes) == (
        [[1, 1], [1, 1], [2, 2]],
        [],
    )


def test_a_rare_highest_choice_stops_the_reading(save):
    path = save(CLEAN + "a,1,1\nb,2,1\na,2,0\nb,1,0\n" * 10 + "b,3,0")
    with pytest.raises(UserError, match=r"only 1 of 46 choices are 3.*--missed 3"):
        open_data(path)
    assert open_data(path, options="1,2,3").task.options == 3


def test_options_that_nobody_took_can_be_listed(save):
    assert open_data(save(CLEAN), options="1,2,3,4").task.options == 4


def test_a_two_step_trial_is_missed_if_either_choice_is(save):
    rows = "participant,choice,state,choice2,reward\na,1,2,2,1\na,2,2,,\na,,,,\n"
    data = open_data(save(rows))
    assert data.task.name == "two-step"
    assert data.trials["choice"].isna().tolist() == [False, True, True]
    assert emeraldlab.load(save(rows))["choice"].tolist()[:2] == [1, 2]


def test_each_game_of_a_grid_has_its_own_size(save):
    rows = "participant,game,Width,Height,Forced,choice,reward\na,1,2,2,1,4,1\na,2,3,3,0,9,1\n"
    data = open_data(save(rows))
    assert [task.options for task in data.tasks_by_game().values()] == [4, 9]
    assert (data.task.options, data.trials["forced"].tolist()) == (9, [1, 0])
    with pytest.raises(UserError, match="row 2, column choice"):
        open_data(save(rows.replace("1,4,1", "1,5,1")))


def test_forced_and_part_mean_the_same_in_any_tasks_file(save):
    path = save(
        "participant,s1,s2,s3,forced,part,State,choice,reward\na,1,1,1,1,x,CA,3,1\n"
        "a,1,1,1,0,x,CA,2,1\na,1,1,1,0,y,CA,2,1"
    )
    trials = open_data(path, part="x").trials
    assert (trials["available"].fillna("").tolist(), "State" in trials) == (["3", ""], True)
    with pytest.raises(UserError, match=r"has the parts x, y.*--column part="):
        open_data(path)
    trials = open_data(path, columns={"part": None, "forced": None}).trials
    assert trials["forced"].tolist() == [0, 0, 0]


def test_a_workbook_is_read_sheet_by_sheet(tmp_path, same):
    book = Workbook()
    book.active.append(["Notes on the pilot"])
    for person in "ab":
        sheet = book.create_sheet(person)
        for row in [["Pilot"], [], ["Participant", "Choice", "Reward"], *PLAYED]:
            if len(row) < 3 or row[0] in (person, "Participant"):
                sheet.append(row)
    book.save(path := tmp_path / "trials.xlsx")
    same(data := open_data(path))
    assert "sheet 'Sheet'" in data.notes[0]
    book["b"]["B5"] = "left"
    book.save(path)
    with pytest.raises(UserError, match="sheet 'b', row 5, column choice"):
        open_data(path)
    path.write_text(CLEAN)
    with pytest.raises(UserError, match="cannot be read as a workbook"):
        open_data(path)


def jspsych(person):
    screens = [{"trial_type": "instructions", "response": " "}]
    own = (row for row in PLAYED if row[0] == person)
    for trial, (_, choice, reward) in enumerate(own, 1):
        screens.append({"trial_type": "fixation", "response": None, "trial": trial})
        key = {1: "f", 2: "j"}.get(choice)
        screens.append({"trial_type": "key", "response": key, "reward": reward, "trial": trial})
    return [screen | {"trial_index": n} for n, screen in enumerate(screens)]


def test_a_folder_has_a_file_for_each_person_with_other_screens_between_trials(save, same):
    save(pd.DataFrame(jspsych("a")).to_csv(index=False), "raw/a.csv")
    save("Ran on Tuesday.", "raw/notes.txt")
    folder = save(json.dumps(jspsych("b")), "raw/b.json").parent
    same(data := open_data(folder, columns={"choice": "response"}, options="f,j"))
    assert "notes.txt" in data.notes[0] and "Skipped 7 rows" in data.notes[1]


def test_psychopy_files_name_their_participant_and_nobody_has_two(save):
    header = "key.keys,reward,trials.thisN,participant,psychopyVersion,\n"
    rows = ",,,{0},2024.2,\nleft,1,0,{0},2024.2,\nNone,0,1,{0},2024.2,\nright,0,2,{0},2024.2,\n"
    flags = {"columns": {"choice": "key.keys"}, "options": "left,right"}
    for person in ("01", "02"):
        folder = save(header + rows.format(person), f"raw/{person}_bandit_2026.csv").parent
    trials = open_data(folder, **flags).trials
    assert trials["participant"].tolist() == ["01"] * 3 + ["02"] * 3
    assert trials["choice"].fillna(0).tolist() == [1, 0, 2] * 2
    save(header + rows.format("02"), "raw/02_bandit_2027.csv")
    with pytest.raises(UserError, match=r"2027\.csv, row 3.*'02' has an earlier run too"):
        open_data(folder, **flags)


def test_no_result_is_written_among_the_peoples_files(save):
    path = save(CLEAN, "raw/a.csv")
    arguments = ["predict", str(path.parent), "--model", "random", "--out", str(path)]
    assert "is read as data" in CliRunner().invoke(main, arguments).output
    assert path.read_text() == CLEAN


@blank_figures()
def test_commands_take_the_flags_and_say_which_task_they_read(save, tmp_path):
    path = save(recoded("subject,choice,reward", 0, 1, -1))
    flags = ["--column", "participant=subject", "--options", "0,1", "--missed", "-1"]
    result = CliRunner().invoke(main, ["report", str(path), *flags, "--out", str(tmp_path / "r")])
    assert "as the bandit task: 2 options, 2 participants, 5 trials." in result.output
    assert result.exit_code == 0
