"""A newcomer's first minutes: a clone with the demo's params, a report's records, and no corpus."""

import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urljoin

import made_up
import pytest
from playwright.sync_api import expect
from serving import server

from maxcosine.records.joining import join_sweep
from maxcosine.records.results import Results
from maxcosine.report.experiment import Experiment
from maxcosine.report.writing import write

NO_ASSISTANT = (
    "window === top && localStorage.setItem('mlflow.assistant.fab.autoOpenedOnFirstLoad_v1', 'true')"
)
SECTIONS = {
    "grid": {"variants": ["base", "biWay"], "baselines": ["esim"], "seeds": [1, 2], "baseline_seeds": 1},
    "baselines": {"esim": {"dropout": 0.1}},
}
BASE = {"grid": {"variants": ["base"], "seeds": [1, 2]}}
SKILL = {"base": 0, "esim": 1.5, "biWay": 5}
CURVES = {"base": [40, 50, 45], "esim": [55, 65, 60], "biWay": [70, 80, 75]}
BEST_FIRST = [
    "biWay, dropout 0.3, ensemble of 2",
    "esim, seed 1, dropout 0.1",
    "base, dropout 0.3, ensemble of 2",
]


@pytest.fixture(scope="module")
def printed(browser, tmp_path_factory):
    """The addresses of a report and of a sweep, by name."""
    theirs = made_up.project(tmp_path_factory.mktemp("theirs"), SECTIONS, skill=SKILL.get, curve=CURVES.get)
    clone = tmp_path_factory.mktemp("clone")
    shutil.copy(Path(__file__).parents[2] / "params.yaml", clone)
    Results.load(theirs.ensemble).save(clone / "reports/published/runs")
    arms = [
        (
            made_up.project(tmp_path_factory.mktemp("arm"), BASE | {"embed": {"window": window}}).ensemble,
            {"embed.window": window},
        )
        for window in (0, 4)
    ]
    write(Experiment("windows", join_sweep(arms)), clone / "reports/windows")
    subprocess.run(["maxcosine", "track", "reports/published", "reports/windows"], cwd=clone, check=True)
    with server(["maxcosine", "ui"], clone) as (address, output):
        yield {name: url for url, name in re.findall(rf"Open ({re.escape(address)}\S+) for (\w+)", output)}


@pytest.fixture
def printed_address(printed):
    return printed["published"]


@pytest.fixture
def rows(printed_address, page):
    """Opens the printed address, and gives the names that are listed."""
    page.add_init_script(NO_ASSISTANT)
    page.goto(printed_address)
    names = page.get_by_role("link", name=", dropout ")
    expect(names).to_have_text(BEST_FIRST)
    return names


def test_the_view_is_sorted_by_accuracy_and_survives_back_and_a_reload(rows, page, printed_address):
    accuracy = page.get_by_role("columnheader", name="test_accuracy").first
    expect(accuracy).to_be_in_viewport()
    assert rows.first.locator("span").evaluate("name => name.scrollWidth <= name.clientWidth")
    page.reload()
    expect(rows).to_have_text(BEST_FIRST)

    page.goto(printed_address)
    page.get_by_role("button", name="Override saved view").click()  # without this, only the order stays
    rows.first.click()
    expect(page.get_by_role("tab", name="Model metrics")).to_be_visible()
    for leave in page.go_back, page.reload:
        leave()
        expect(rows).to_have_text(BEST_FIRST)
        expect(accuracy).to_be_in_viewport()


def test_the_listed_runs_are_compared_with_their_curves_and_a_search_lists_the_members(rows, page):
    page.goto(f"{page.url}&compareRunsMode=CHART")
    chart = page.get_by_test_id("experiment-view-compare-runs-card").filter(has_text="epoch/dev_accuracy")
    expect(chart.locator(".scatterlayer .js-line")).to_have_count(6)  # each as it is, and smoothed by 0
    curves = chart.locator(".js-plotly-plot").evaluate("plot => plot.data.map(line => [...line.y])")
    assert sorted(curves) == sorted([*CURVES.values()] * 2)

    page.go_back()
    search = page.get_by_test_id("search-box")
    search.fill("tags.kind != 'ensemble'")
    search.press("Enter")
    expect(rows).to_have_count(5)
    page.reload()  # until then, a row that stayed keeps its place in the page's source
    expect(rows).to_have_text(
        [re.compile(f"^{model}, seed") for model in ["biWay", "biWay", "esim", "base", "base"]]
    )

    page.get_by_role("checkbox", name="Select all runs").first.check()
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.get_by_text("Comparing 5 Runs")).to_be_visible()
    expect(page.locator(".parcoords .axis-title").last).to_have_text("dev_accuracy")
    page.get_by_role("tab", name="Scatter Plot").click()
    scatter = page.locator(".js-plotly-plot", has=page.locator(".ytitle", has_text="dev_accuracy"))
    assert scatter.evaluate("plot => plot.data[0].y.filter(Number.isFinite).length") == 5


def test_a_sweep_opens_with_its_key_as_a_column_and_an_axis_and_its_report_can_be_viewed(printed, page):
    page.add_init_script(NO_ASSISTANT)
    page.set_viewport_size({"width": 1366, "height": 768})
    page.goto(printed["windows"])
    expect(page.get_by_role("gridcell", name="on dev")).to_be_in_viewport(ratio=1)
    link = page.get_by_role("link", name="Open the report")
    expect(link).to_be_in_viewport()
    to_report = link.get_attribute("href")
    expect(page.get_by_role("link", name="ensemble of 2")).to_have_count(2)
    expect(page.get_by_role("columnheader", name="embed.window").first).to_be_in_viewport()
    best = page.get_by_role("link", name="embed.window 0").get_attribute("href")  # of equals, the first

    page.goto(f"{page.url}&compareRunsMode=CHART")
    expect(page.locator(".parcoords .dimension .label")).to_contain_text(["embed.window", "dev_accuracy"])

    artifacts = urljoin(printed["windows"], f"{best}/artifacts")
    page.goto(f"{artifacts}/report/tables/what-mattered.csv")
    expect(page.get_by_role("cell", name="embed.window").first).to_be_visible()
    page.goto(f"{artifacts}/report/figures/by-embed.window.svg")
    page.reload()  # the viewer reads its address only when it opens
    page.wait_for_function(
        "[...document.images].some(each => each.src.startsWith('blob:') && each.naturalWidth)"
    )
    page.goto(urljoin(printed["windows"], to_report))
    page.reload()
    expect(page.get_by_role("link", name="Model registry")).to_be_visible()  # not the pages for traces
    report = page.frame_locator("iframe")
    expect(report.get_by_role("heading", level=1)).to_be_visible()
    expect(report.get_by_role("link")).to_have_count(0)
