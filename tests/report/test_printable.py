import json

import pytest
from msgspec.structs import replace

from fraudsieve.evaluation.drift import Drift
from fraudsieve.evaluation.results import Entry
from fraudsieve.messages import Interface, Message, Option
from fraudsieve.report.printable import (
    Printable,
    PrintableDriftReport,
    PrintableInspection,
    PrintableLeaderboard,
    PrintableReproduction,
)
from fraudsieve.schema.left_out import LeftOut

ADVICE = Message("See ", Option("time_unit"), ".")


@pytest.fixture
def results(detector):
    summary = detector.summary_
    failed = Entry("deep", None, None, 0, ADVICE)
    return {
        "inspection": replace(PrintableInspection.of(summary.layout), notes=[ADVICE]),
        "summary": replace(summary, notes=[ADVICE]),
        "drift": PrintableDriftReport(Drift(False, 10, []), summary.parts, [ADVICE]),
        "leaderboard": PrintableLeaderboard([], summary.parts, summary.layout, [ADVICE]),
        "failure": PrintableLeaderboard([failed], summary.parts, summary.layout, []),
        "reproduction": PrintableReproduction("A paper", None, [], [ADVICE]),
    }


@pytest.mark.parametrize("method", ["to_text", "to_html", "to_json"])
def test_every_rendering_spells_options_for_its_interface(results, method):
    for name, result in results.items():
        render = getattr(result, method)
        assert "See `time_unit`." in render(), name
        assert "See --time-unit." in render(Interface.COMMAND), name


def test_the_reports_own_advice_follows_the_interface(detector):
    layout = replace(detector.summary_.layout, label_delay_source="assumed")
    summary = replace(detector.summary_, layout=layout)
    assert "(`use` overrides)" in str(summary)
    assert "(--use overrides)" in summary.to_text(Interface.COMMAND)
    for render in (summary.to_text, summary.to_html):
        assert "pass `label_delay`." in render()
        assert "pass --label-delay." in render(Interface.COMMAND)


def test_the_slider_says_what_to_type(detector):
    summary = detector.summary_
    threshold = summary.policy.threshold
    assert f">detector.set_goal(min_score={threshold}, block_score=0)<" in summary.to_html()
    page = summary.to_html(Interface.COMMAND, model_folder="models/new")
    assert f">fraudsieve threshold models/new --min-score {threshold} --block-score 0<" in page


def test_the_json_gives_the_reasons_for_leaving_out_in_words(results):
    words = LeftOut.IDENTIFIER.description
    assert results["inspection"].to_dict()["left_out"]["card_id"] == words
    for name in ("summary", "leaderboard"):
        assert json.loads(results[name].to_json())["layout"]["left_out"]["card_id"] == words


def test_a_result_must_have_a_text():
    with pytest.raises(TypeError, match="to_text"):
        Printable()
