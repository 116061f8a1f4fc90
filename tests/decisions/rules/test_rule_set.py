"""Rules as a step of the pipeline, on files."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import pytest

from fraudsieve import InputError
from fraudsieve.decisions.rules.rule_file import parse_rule_file
from fraudsieve.decisions.rules.rule_set import first_match
from fraudsieve.detector import scoring

RULES = """
[[rule]]
name = "fuel"
when = "category = 'fuel' and amount < 100"
action = "allow"

[[rule]]
name = "burst"
when = "card_id.count_10m >= 1 and amount < 100"
action = "block"

[[rule]]
name = "doubtful"
when = "score > 0.01"
action = "review"
"""


@pytest.fixture(scope="module")
def ruled(detector, past, later):
    return detector.score(later, history=past, rules=parse_rule_file(RULES))


def test_the_first_true_rule_decides_and_else_the_thresholds(payments, later, scores, ruled):
    recent = pl.col("amount").rolling_sum_by("time", "10m", closed="left").over("card_id")
    is_burst = payments.select(recent.fill_null(0) > 0).to_series()[-len(later) :]
    is_small = later["amount"] < 100
    conditions = [
        (later["category"] == "fuel") & is_small,
        is_burst & is_small,
        scores["score"] > 0.01,
    ]
    expected = np.select(conditions, ["allow", "block", "review"], scores["decision"].to_numpy())
    assert ruled.columns == [*scores.columns, "rule", "rules_version"]
    assert ruled["score"].equals(scores["score"])
    assert ruled["decision"].to_list() == expected.tolist()
    assert (
        ruled["rule"].to_list()
        == np.select(conditions, ["fuel", "burst", "doubtful"], None).tolist()
    )
    assert ruled["rule"].n_unique() == 4


def test_a_rules_alert_gives_what_the_rule_names_or_the_models_reasons(scores, ruled):
    assert (ruled["reasons"].is_null() == (ruled["decision"] == "allow")).all()
    burst = r"^matched the rule 'burst'; \d+ earlier payments? for this card in the last 10 minutes"
    assert ruled.filter(rule="burst")["reasons"].str.contains(f"{burst}; amount is").all()
    is_both = (ruled["rule"] == "doubtful") & (scores["decision"] != "allow")
    expected = "matched the rule 'doubtful'; " + scores["reasons"].filter(is_both)
    assert is_both.any()
    assert ruled["reasons"].filter(is_both).to_list() == expected.to_list()


def test_all_matches_lead_to_the_same_decisions(detector, past, later, ruled):
    model = detector.fitted_model().with_rules(parse_rule_file(RULES))
    payments = scoring.read_input(model, scoring.Sources(later, past, None, None, None))
    rows = np.sort(payments.places)
    features = model.pipeline.full_plan.compute_in_log(payments.log, rows)
    by_model = model.pipeline.decide_from_features(features, payments.log.amount[rows])
    matches = model.pipeline.rules.matches(payments.log[rows], features, by_model.score)
    decisions = model.pipeline.rules.apply(by_model, first_match(matches))
    assert decisions.is_blocked.sum() == (ruled["decision"] == "block").sum()
    assert matches[2].sum() > (decisions.rule == 2).sum() == (ruled["rule"] == "doubtful").sum()


def test_a_block_by_a_rule_is_never_let_through(detector, past, later):
    model = detector.fitted_model()
    policy = msgspec.structs.replace(model.pipeline.policy, block_threshold=0.0)
    model = replace(model, pipeline=replace(model.pipeline, policy=policy))
    model = model.with_rules(parse_rule_file(RULES)).letting_through(0.9)
    payments = scoring.read_input(model, scoring.Sources(later, past, None, None, None))
    scores = scoring.score_input(model, payments, cold_start=False)
    assert set(scores["rule", "decision", "fraudsieve_chance"].rows()) == {
        ("fuel", "allow", 1),
        ("burst", "block", 0),
        ("doubtful", "review", 1),
        (None, "allow", 0.9),
        (None, "block", 0.9),
    }


def test_the_command_names_a_mistake_or_a_missing_column(command, detector, later):
    detector.save("model")
    later[:5].write_csv("today.csv")
    line = ["score", "model", "today.csv", "--cold-start", "--rules", "rules.toml"]
    for text, problem in [
        (RULES.replace("category", "categroy"), "rules.toml, line 4, rule 'fuel': categroy"),
        ("[columns]\nshop = 'text'" + RULES.replace("category", "shop"), "'shop', which today.csv"),
    ]:
        Path("rules.toml").write_text(text)
        status, output, error = command(*line)
        assert (status, output, problem in error) == (2, "", True)


def test_a_rules_name_stays_text_in_a_spreadsheet(command, detector, later):
    detector.save("model")
    later[:2].write_csv("today.csv")
    Path("rules.toml").write_text("[[rule]]\nname = '=A1,\"b\"'\nwhen = 'true'\naction = 'block'")
    _, output, _ = command("score", "model", "today.csv", "--cold-start", "--rules", "rules.toml")
    assert pl.read_csv(output.encode())["rule"].to_list() == ['\'=A1,"b"'] * 2


def test_a_kept_column_may_not_hide_the_rule(detector, later):
    payments = later[:5].with_columns(rule=pl.lit("theirs"))
    assert detector.score(payments, cold_start=True, keep="rule")["rule"][0] == "theirs"
    with pytest.raises(InputError, match="would hide"):
        detector.score(payments, cold_start=True, keep="rule", rules=parse_rule_file(RULES))


def test_the_parser_is_imported_only_for_rules():
    code = "import sys, fraudsieve.serve.process; sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
