"""The page in a real browser, which may reach nothing but the file."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import fraudsieve

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the path")


@pytest.fixture
def opened():
    troubles = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_context(offline=True).new_page()
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("request", lambda r: r.url.startswith("file:") or troubles.append(r.url))
        yield lambda path: page.goto(Path(path).resolve().as_uri()) and page
    assert troubles == []


@pytest.mark.parametrize("goal", [["--best-f1"], ["--review-cost", 5, "--block-precision", 0.3]])
def test_the_slider_shows_what_evaluate_gives_at_its_option(
    command, opened, detector, past, later, goal
):
    detector.save("model")
    past.write_parquet("past.parquet")
    later.write_parquet("later.parquet")
    evaluate = ["evaluate", "model", "later.parquet", "--history", "past.parquet", "--json"]
    assert command("threshold", "model", *goal)[0] == 0
    command(*evaluate, "--report", "report.html")
    page = opened("report.html")
    last = int(page.get_attribute("#slider", "max"))
    seen = set()
    for position in (1, last // 2, last - 3):
        page.fill("#slider", str(position))
        cells = page.query_selector_all("[data-figure]")
        shown = {cell.get_attribute("data-figure"): cell.text_content() for cell in cells}
        _, *arguments = shown.pop("instruction").replace("MODEL", "model").split()
        assert command(*arguments)[0] == 0
        metrics = json.loads(command(*evaluate)[1])["metrics"]
        assert {name: float(text.strip("%").replace(",", "")) for name, text in shown.items()} == {
            "recall": round(100 * metrics["recall"], 1),
            "precision": round(100 * metrics["precision"], 1),
            "alerts": pytest.approx(metrics["alerts_per_day"], rel=0.006),
            "money": pytest.approx(metrics["money_caught"] * metrics["fraud_money"], abs=0.51),
            "caught": metrics["confusion"]["true_positives"],
            "false_alarms": metrics["confusion"]["false_positives"],
            "missed": metrics["confusion"]["false_negatives"],
            "let_through": metrics["confusion"]["true_negatives"],
        }
        seen.add(metrics["alerts"])
    assert len(seen) == 3


def test_a_category_shows_as_text(opened, past, tmp_path):
    name = "</script><b>x"
    fraudsieve.Detector().fit(
        past.with_columns(pl.col("category").replace(past["category"][0], name))
    ).save(tmp_path)
    page = opened(tmp_path / "report.html")
    assert name in page.inner_text("body")
    assert "x" not in page.locator("b").all_inner_texts()
