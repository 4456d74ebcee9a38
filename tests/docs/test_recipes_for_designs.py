"""Each recipe, as it is printed, passes `check` and is played by bots."""

import re
from pathlib import Path

from click.testing import CliRunner

from emeraldlab.cli import main
from emeraldlab.study import summary
from tests.support.client import download
from tests.support.server import API_TOKEN

DOCS = Path(__file__).parents[2] / "docs"
RECIPES = [
    *(DOCS / "designs.md").read_text("utf-8").split("\n## ")[1:],
    (DOCS / "tasks" / "table.md").read_text("utf-8").split("\n## ")[1],
]


def test_every_recipe_is_valid_and_bots_play_it(tmp_path, serve, monkeypatch):
    monkeypatch.setattr(summary, "MAX_SCHEDULES", 24)
    folders = []
    for recipe in RECIPES:
        (study,) = re.findall(r"```toml\n(.*?)```", recipe, re.DOTALL)
        others = re.findall(r"^`([\w.]+)`[^\n]*:\n\n```\w+\n(.*?)```", recipe, re.S | re.M)
        folders.append(tmp_path / re.match(r'name = "(.*)"', study)[1])
        folders[-1].mkdir()
        for name, text in [("study.toml", study), *others]:
            (folders[-1] / name).write_text(text, "utf-8")
    server = serve(*folders, workers=1)

    for folder in folders:
        link = f"{server.url}/s/{folder.name}"
        for command in (["check", str(folder)], ["bots", link, "-n", "2", "--token", API_TOKEN]):
            result = CliRunner().invoke(main, command, catch_exceptions=False)
            assert result.exit_code == 0, result.output
    people = download(server.http, "battery", "participants.csv", source="bot")
    assert {row["order_games"] for row in people} == {"pictures > planets", "planets > pictures"}
    assert all(row["mood_score"] and row["mood_body_score"] for row in people)
