"""A newcomer's first minutes: a clone with the demo's params, a report's records, and no corpus."""

import re
import shutil
import subprocess
from pathlib import Path

import made_up
import pytest
from playwright.sync_api import expect
from serving import server

from maxcosine.evaluation.results import Results

pytestmark = pytest.mark.xdist_group("mlflow_ui")  # one server for all

NO_ASSISTANT = "localStorage.setItem('mlflow.assistant.fab.autoOpenedOnFirstLoad_v1', 'true')"
SECTIONS = {
    "grid": {"variants": ["base", "biWay"], "baselines": ["esim"], "seeds": [1, 2], "baseline_seeds": 1},
    "baselines": {"esim": {"dropout": 0.1}},
}
SKILL = {"base": 0, "esim": 1.5, "biWay": 5}
CURVES = {"base": [40, 50, 45], "esim": [55, 65, 60], "biWay": [70, 80, 75]}
BEST_FIRST = [
    "biWay, dropout 0.3, ensemble of 2",
    "esim, dropout 0.1, seed 1",
    "base, dropout 0.3, ensemble of 2",
]


@pytest.fixture(scope="module")
def printed_address(browser, tmp_path_factory):
    theirs = made_up.project(tmp_path_factory.mktemp("theirs"), SECTIONS, skill=SKILL.get, curve=CURVES.get)
    clone = tmp_path_factory.mktemp("clone")
    shutil.copy(Path(__file__).parents[2] / "params.yaml", clone)
    Results.load(theirs.ensemble).save(clone / "reports/published/runs")
    subprocess.run(["maxcosine", "track", "reports/published"], cwd=clone, check=True)
    with server(["maxcosine", "ui"], clone) as (address, output):
        yield re.search(rf"Open ({re.escape(address)}\S+) for published", output)[1]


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
        [re.compile(f"^{model}, .* seed") for model in ["biWay", "biWay", "esim", "base", "base"]]
    )

    page.get_by_role("checkbox", name="Select all runs").first.check()
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.get_by_text("Comparing 5 Runs")).to_be_visible()
    expect(page.locator(".parcoords .axis-title").last).to_have_text("dev_accuracy")
    page.get_by_role("tab", name="Scatter Plot").click()
    scatter = page.locator(".js-plotly-plot", has=page.locator(".ytitle", has_text="dev_accuracy"))
    assert scatter.evaluate("plot => plot.data[0].y.filter(Number.isFinite).length") == 5
