import pytest
from click.testing import CliRunner

from emeraldlab.cli import main
from emeraldlab.report import figures


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def pdfs(monkeypatch):
    monkeypatch.setattr(figures, "FORMATS", ("svg", "pdf"))


@pytest.fixture
def run(out):
    """Runs a command that must succeed, and gives what it printed."""

    def run(command, study, options="", *, status=0):
        arguments = [command, *([str(study)] if study else []), "--jobs", "1", "--out", str(out)]
        result = CliRunner().invoke(main, arguments + options.split(), catch_exceptions=False)
        assert bool(result.exit_code) == bool(status), result.output
        return result.output

    return run


@pytest.fixture
def study(tmp_path):
    def study(preset, text=""):
        file = tmp_path / "study.toml"
        file.write_text(f'name = "plan"\npreset = "{preset}"\n{text}', encoding="utf-8")
        return file

    return study
