"""`--wickra-html` and `--wickra-json`."""

import json
import re

import pytest
from playwright.sync_api import sync_playwright

HOSTILE = "<img src=x onerror=alert(1)> & <b>"


@pytest.fixture
def red(project):
    project.freeze(project.case("green"), project.case(HOSTILE))
    project.set_fee(HOSTILE)
    return project


def test_json_has_the_findings(red):
    red.run("--wickra-json=out/findings.json")
    document = json.loads((red.path / "out/findings.json").read_bytes())
    assert (document["total"], document["reproduced"], document["failed"]) == (2, 1, 1)
    green, failed = document["cases"]
    assert (green["status"], green["passed"], green["hash_match"]) == ("reproduced", True, True)
    assert (failed["id"], failed["kind"]) == (HOSTILE, "accounting")
    assert failed["divergence"]["bar"] == 18
    assert failed["causes"]["old_strategy_gives"] == "frozen"
    [change] = failed["causes"]["strategy"]
    assert (change["path"], change["old"], change["new"]) == ("costs.taker_bps", 5, 6)


@pytest.mark.slow
def test_both_are_the_same_under_xdist(red):
    red.run("--wickra-json=a.json", "--wickra-html=a.html")
    red.run_apart("--wickra-json=b.json", "--wickra-html=b.html", "-n", "2")
    for kind in ("json", "html"):
        assert (red.path / f"a.{kind}").read_bytes() == (red.path / f"b.{kind}").read_bytes()


def test_a_suite_that_cannot_load_replaces_an_old_green_report(project):
    project.freeze()
    project.write("pytest.ini", "[pytest]\nwickra_json = out.json\n")
    project.run()
    project.edit(lambda case: case.update(captial=1))
    project.run()
    document = json.loads((project.path / "out.json").read_bytes())
    assert document["reproduced"] == 0
    assert "did you mean 'capital'" in document["errors"][0]


def test_a_report_that_cannot_be_written_is_red(project):
    project.freeze()
    result = project.run("--wickra-html=cases")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["error: cases could not be written*"])


def test_a_long_series_is_thinned_without_losing_its_extremes(project):
    closes = [100.0] * 20_000
    closes[7777], closes[12_345] = 150.0, 20.0
    project.write_candles("waves.csv", closes)
    hold = project.strategy(indicators={}, entry={"gt": [1, 0]}, exit={"gt": [0, 1]}, costs={})
    project.write_suite(project.case(strategy=hold, freeze="compact"))
    project.bless("--wickra-html=page.html")
    page = (project.path / "page.html").read_text(encoding="utf-8")
    assert "<span>low 2800, high 14500</span>" in page
    assert 300 < len(re.search(r'points="([^"]*)"', page)[1].split()) < 700


def test_the_page_in_a_browser(red, need):
    chromium = need("chromium", "chromium-browser", "google-chrome")
    red.run("--wickra-html=page.html")
    url = (red.path / "page.html").as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 900, "height": 700})
        events = []
        page.on("request", lambda request: events.append(request.url))
        page.on("dialog", lambda dialog: events.append(dialog.message))
        page.goto(url)

        assert events == [url]
        assert page.inner_text("h1") == "1/2 reproduced"
        assert page.inner_text("h2").startswith(HOSTILE)
        assert page.locator("img, b, script").count() == 0
        for curve in ("frozen", "new", "difference"):
            box = page.locator(f"polyline.{curve}").bounding_box()
            assert box["width"] > 500
            assert box["height"] > 50
        marker = page.locator("line.divergence").first.get_attribute("x1")
        assert int(marker) == round(1000 * 18 / 199)
        assert page.locator("table.trades tr:visible").count() == 7
        assert page.evaluate("document.documentElement.scrollWidth") <= 900
        assert page.locator(".changed .marks").bounding_box()["width"] > 500

        page.set_viewport_size({"width": 360, "height": 400})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_role("link", name=HOSTILE).click()
        assert 0 <= page.locator("h2").bounding_box()["y"] < 50
        browser.close()


@pytest.mark.parametrize("flag", ["--wickra-json", "--wickra-html"])
@pytest.mark.parametrize(
    "name", ["cases/suite.json", "cases/suite.lock.json", "datasets/waves.csv"]
)
def test_a_report_is_never_written_over_an_input(project, flag, name):
    project.freeze()
    files = project.files()
    assert project.run(flag, name).ret == pytest.ExitCode.USAGE_ERROR
    assert project.files() == files


def test_an_interrupted_run_is_not_reported_as_green(project):
    project.freeze(project.case("one"), project.case("two"))
    stop = "def pytest_runtest_call(item):\n    if item.name == 'two': raise KeyboardInterrupt"
    project.write("conftest.py", stop)
    project.run_apart("--wickra-json=out.json")
    assert "cut short" in json.loads((project.path / "out.json").read_bytes())["errors"][0]
