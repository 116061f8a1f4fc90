"""The page in a real browser, which may reach nothing but the file."""

import json
import shlex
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


def figures_on(page):
    cells = page.query_selector_all("[data-figure]")
    texts = {cell.get_attribute("data-figure"): cell.text_content() for cell in cells}
    return {name: float(text.strip("%").replace(",", "")) for name, text in texts.items()}


def figures_of(summary):
    metrics = summary["metrics"]
    total = summary["business"]["total"]
    return {
        "recall": round(100 * metrics["recall"], 1),
        "precision": round(100 * metrics["precision"], 1),
        "reviews": pytest.approx(total["reviews"] / metrics["days"], rel=0.006),
        "blocks": pytest.approx(metrics["blocked"] / metrics["days"], rel=0.006),
        "money": pytest.approx(metrics["money_caught"] * metrics["fraud_money"], abs=0.51),
        "net": pytest.approx(total["net"], abs=0.51),
        "customers": summary["business"]["wrong_blocks"]["customers"],
        "caught": metrics["confusion"]["true_positives"],
        "false_alarms": metrics["confusion"]["false_positives"],
        "missed": metrics["confusion"]["false_negatives"],
        "allowed": metrics["confusion"]["true_negatives"],
    }


@pytest.mark.parametrize(
    "goal",
    [
        "--best-f1",
        "--review-cost 5 --block-precision 0.3",
        "--lowest-cost --review-cost 5 --lost-margin 0.3",
    ],
)
def test_the_sliders_show_what_evaluate_gives_after_their_command(
    command, opened, detector, past, later, goal
):
    detector.save("my model")
    past.write_parquet("past.parquet")
    later.write_parquet("later.parquet")
    evaluate = ["evaluate", "my model", "later.parquet", "--history", "past.parquet", "--json"]
    assert command("threshold", "my model", *goal.split())[0] == 0
    costs = ["--dispute-cost", 15, "--block-cost", 20]
    own = json.loads(command(*evaluate, *costs, "--report", "report.html")[1])
    page = opened("report.html")
    assert figures_on(page) == figures_of(own)
    assert page.is_hidden("#instruction")

    last_review = int(page.get_attribute("#review", "max"))
    last_block = int(page.get_attribute("#block", "max"))
    nets = set()
    for review, block in ((1, last_block), (last_review // 2, 3), (last_review - 3, 0)):
        page.fill("#review", str(review))
        page.fill("#block", str(block))
        assert command(*shlex.split(page.inner_text("#instruction"))[1:])[0] == 0
        summary = json.loads(command(*evaluate)[1])
        assert figures_on(page) == figures_of(summary)
        assert summary["business"]["costs"] == own["business"]["costs"]
        nets.add(summary["business"]["total"]["net"])
    assert len(nets) == 3
    assert page.get_attribute("#block", "aria-valuetext") == "nothing"


def test_a_category_shows_as_text(opened, past, tmp_path):
    name = "</script><b>x"
    fraudsieve.Detector().fit(
        past.with_columns(pl.col("category").replace(past["category"][0], name))
    ).save(tmp_path)
    page = opened(tmp_path / "report.html")
    assert name in page.inner_text("body")
    assert "x" not in page.locator("b").all_inner_texts()
