"""report.html in a real browser, alone in its folder as it would arrive by mail."""

import io
import json

import numpy as np
import pytest
from made_up import as_snli, experiment, full_grid, project
from matplotlib.image import imread
from playwright.sync_api import expect

from maxcosine.records.joining import join_sweep
from maxcosine.report.experiment import Experiment
from maxcosine.report.writing import render

CUT_OFF = """() => [...document.querySelectorAll("main *")].filter(element => element.checkVisibility() && (
    element.getBoundingClientRect().right > document.documentElement.clientWidth + 1
    || element.clientWidth && element.scrollWidth > element.clientWidth + 1
)).map(element => element.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return render(as_snli(experiment(full_grid(tmp_path_factory.mktemp("grid")))))


@pytest.fixture
def report(page, files, tmp_path):
    (tmp_path / "report.html").write_text(files["report.html"], encoding="utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    return page


def test_the_first_screen_of_a_laptop_says_whether_the_paper_reproduces(report, files):
    report.set_viewport_size({"width": 1280, "height": 760})
    ours = json.loads(files["metrics.json"])["test"]["biEmb-biWay"]
    expect(report.locator(".answer").first).to_contain_text(f"{ours:.1f}%")
    for part in report.locator("header .terms"), report.get_by_alt_text("The paper's claims"):
        expect(part).to_be_in_viewport(ratio=1, timeout=5000)


def test_on_a_phone_the_plot_of_the_claims_keeps_the_size_of_its_words(report):
    report.set_viewport_size({"width": 390, "height": 844})
    report.reload()
    shrunk = report.get_by_alt_text("The paper's claims").evaluate(
        "image => image.width / image.naturalWidth"
    )
    assert shrunk > 0.9


def test_every_figure_is_drawn(report, files):
    widths = report.locator("figure img").evaluate_all("images => images.map(image => image.naturalWidth)")
    assert len(widths) == sum(name.endswith(".svg") for name in files) and min(widths) > 100


@pytest.mark.parametrize(("link", "file"), [("CSV", "table3.csv"), ("LaTeX", "table3.tex")])
def test_a_table_downloads_from_the_page_alone(report, files, link, file):
    assert report.get_by_role("link", name=link, exact=True).count() == report.locator("table").count()
    with report.expect_download() as started:
        report.locator("#table3").get_by_role("link", name=link).click()
    assert started.value.suggested_filename == file
    assert started.value.path().read_text(encoding="utf-8") == files[f"tables/{file}"]


def test_in_a_frame_like_mlflows_the_navigation_works_and_a_table_opens_as_text(page, files):
    page.set_content('<iframe sandbox="allow-scripts" width="1000" height="600"></iframe>')
    show = "(frame, html) => { frame.src = URL.createObjectURL(new Blob([html], {type: 'text/html'})) }"
    page.locator("iframe").evaluate(show, files["report.html"])
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="Table 3").click()
    expect(frame.get_by_role("heading", name="Table 3")).to_be_in_viewport(timeout=20_000)
    frame.locator("#table3").get_by_role("link", name="CSV").click()
    expect(frame.locator("#table3 pre").first).to_be_visible(timeout=20_000)
    assert frame.locator("#table3 pre").first.text_content() == files["tables/table3.csv"]


@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("print", 688)], ids=["phone", "A4"])
def test_nothing_is_cut_off(report, media, width):
    report.emulate_media(media=media)
    report.set_viewport_size({"width": width, "height": 800})
    assert report.evaluate(CUT_OFF) == []


def test_a_sweep_opens_on_its_answer_and_its_table_and_long_names_are_not_cut_off(page, tmp_path):
    workspaces = []
    for hidden in 8, 16, 32:
        sections = {"grid": {"variants": ["base"], "seeds": [1, 2]}, "train": {"hidden": hidden}}
        paths = project(tmp_path / str(hidden), sections, categories=("colours", "numbers"))
        workspaces.append(
            (paths.ensemble, {"train.hidden": hidden, "sources.glove": f"{'long' * 12}{hidden}"})
        )
    page.set_viewport_size({"width": 1280, "height": 760})
    page.set_content(render(Experiment("sweep", join_sweep(workspaces)))["report.html"])
    for part in page.locator("header .answer"), page.locator("#what-mattered"):
        expect(part).to_be_in_viewport(ratio=1, timeout=5000)
    for media, width in ("screen", 1280), ("screen", 390), ("print", 688):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CUT_OFF) == []


@pytest.mark.parametrize(("scheme", "light"), [("light", True), ("dark", False)])
def test_page_and_figures_follow_the_readers_theme(report, scheme, light):
    report.emulate_media(color_scheme=scheme)
    for part in report.locator("h1"), report.locator("figure img").first:
        assert (np.median(imread(io.BytesIO(part.screenshot()))[..., :3]) > 0.5) == light
