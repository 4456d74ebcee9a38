"""The page and its files, with awkward names, in a real browser."""

import re
import shutil
from xml.etree import ElementTree

import pytest
from axe_playwright_python.sync_playwright import Axe

from emeraldlab.study.loading.loader import build_study
from tests.support.figures import blank_figures
from tests.support.scripted import scripted_trials

pytestmark = pytest.mark.filterwarnings("error")
READS_PDF = True
CONDITIONS = ["=1+1 <script>alert(1)</script>", r"_$\frac{a$ & 条件" + "\x07"]


@pytest.fixture(scope="module")
def trials():
    study = build_study({"name": "x", "preset": "planets-binary", "task": {"trials": 12}})
    rows = scripted_trials(study, 6, lambda *_: 0.5)
    rows["condition"] = [CONDITIONS[int(code[-1]) % 2] for code in rows["participant"]]
    rows["source"] = rows["participant"].map({"p001": "bot"}).fillna("person")
    return rows.assign(study="<b>{{ 7 * 7 }}</b>", participant="@" + rows["participant"])


@pytest.fixture(scope="module")
def page(report, trials):
    return report(trials)


def test_users_text_stays_text_in_the_page_the_figures_and_the_tables(page):
    assert "<script" not in page.html
    assert CONDITIONS[0] in page.text and "<b>{{ 7 * 7 }}</b>" in page.text
    drawn = "".join(
        ElementTree.parse(page.folder / "figures/reward-over-trials.svg").getroot().itertext()
    )
    assert CONDITIONS[0] in drawn and CONDITIONS[1][:-1] in drawn
    people = page.table("participants")
    assert people["participant"][0] == "'@p000" and people["group"][0] == "'" + CONDITIONS[0]
    assert page.table("slopes-tests")["difference"].dtype == float


def test_a_bot_among_people_is_pointed_out(page):
    assert "1 of the 6 analysed are bots, not participants." in page.text


def test_every_figure_and_table_is_linked_and_there(page):
    linked = set(re.findall(r'href="([^#d][^"]*)"', page.html))
    assert linked == {path.relative_to(page.folder).as_posix() for path in page.folder.glob("*/*")}
    for name in page.figures:
        assert f"tables/{name}.csv" in linked
        # Journals refuse Type 3 fonts.
        pdf = (page.folder / f"figures/{name}.pdf").read_bytes()
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf


@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_alone_is_whole_accessible_and_fits_the_screen(page, chromium, tmp_path, width):
    alone = shutil.copy(page.folder / "index.html", tmp_path / "alone.html").as_uri()
    with chromium.new_context(viewport={"width": width, "height": 700}) as context:
        tab, requests = context.new_page(), []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(alone)
        for summary in tab.locator("summary").all():
            summary.click()
        assert [url for url in requests if not url.startswith("data:")] == [alone]
        drawn = tab.evaluate("[...document.images].filter(image => image.naturalWidth).length")
        assert drawn == len(page.figures)
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        found = Axe().run(tab)
        assert found.violations_count == 0, found.generate_report()


@blank_figures(but="reward-over-trials")
def test_a_rerun_removes_only_the_old_reports_files_and_repeats_its_bytes(
    report, page, trials, tmp_path
):
    folder = shutil.copytree(page.folder, tmp_path / "again")
    (folder / "figures/mine.svg").write_text("<svg/>")
    again = report(trials.drop(columns="best"), out=folder)
    assert again.figures == page.figures - {"best-over-trials"} | {"mine"}
    for name in ("figures/reward-over-trials.svg", "figures/reward-over-trials.pdf"):
        assert (folder / name).read_bytes() == (page.folder / name).read_bytes()


def test_somebody_elses_index_page_is_not_overwritten(report, trials, tmp_path):
    (tmp_path / "index.html").write_text("My lab's home page")
    result = report.run("report", trials, "--out", tmp_path)
    assert result.exit_code == 1 and "is no report" in result.output
    assert (tmp_path / "index.html").read_text() == "My lab's home page"
