import json
import re

import msgspec
import polars as pl

import fraudsieve
from fraudsieve.evaluation.reproduction import PaperRow, PaperTable
from fraudsieve.evaluation.results import Entry
from fraudsieve.messages import Message
from fraudsieve.report.printable import (
    PrintableLeaderboard,
    PrintableReproduction,
    PrintableSummary,
)
from fraudsieve.schema.left_out import LeftOut


def test_the_page_and_the_terminal_give_the_summarys_figures(detector):
    summary = detector.summary_
    for text in (summary.to_html(), str(summary)):
        assert f"{summary.metrics.average_precision:.3f}" in text
        assert f"{summary.metrics.confusion.true_negatives:,}" in text
        assert "7 days (given)" in text


def test_the_page_needs_no_network_and_names_no_entity(detector):
    assert not re.search(r"https?:|\b[CTD]\d{6}\b", detector.summary_.to_html())


def test_users_text_stays_text(past):
    name = "</td><b>{x}\x1b[2J"
    frame = past.select("is_fraud", pl.col("amount").alias(name))
    summary = fraudsieve.Detector().fit(frame).summary_
    assert "<b>{x}" not in summary.to_html()
    assert "&lt;b&gt;{x}" in summary.to_html()
    assert "\x1b" not in str(summary)


def test_the_json_is_all_that_the_page_needs(detector):
    summary = detector.summary_
    fields = json.loads(summary.to_json())
    reasons = {reason.description: reason.value for reason in LeftOut}
    left_out = fields["layout"]["left_out"]
    fields["layout"]["left_out"] = {column: reasons[words] for column, words in left_out.items()}
    read = msgspec.convert(fields, PrintableSummary, dec_hook=lambda kind, text: kind(text))
    assert read.to_html() == summary.to_html()


def test_the_papers_pictures(past):
    detector = fraudsieve.Detector(method="tree", balance="smote", select="genetic").fit(
        past[:9000]
    )
    page = detector.summary_.to_html()
    for title in ("after smote", "Amounts by class", "over time", "correlations", "genetic search"):
        assert title in page


def test_results_show_in_a_notebook(detector, past):
    for result in (detector, detector.summary_, fraudsieve.inspect(past)):
        assert result._repr_html_().startswith('<iframe srcdoc="&lt;!doctype html')
    assert fraudsieve.Detector()._repr_html_() is None


def test_a_leaderboard_and_a_reproduction_are_pages_too(detector):
    summary = detector.summary_
    entries = [
        Entry("one", {}, summary.metrics, 1),
        Entry("two", None, None, 0, Message("<b>broke")),
    ]
    page = PrintableLeaderboard(entries, summary.parts, summary.layout, []).to_html()
    assert f"{summary.metrics.average_precision:.3f}" in page
    assert "failed: &lt;b&gt;broke" in page
    sheet = PaperTable(
        "Table 6", ["recall", "F1"], [PaperRow("tree", [12.34, None], [1, 56.78], None)]
    )
    assert "1.0 / 56.8" in PrintableReproduction("A paper", "few trees", [sheet], []).to_html()
