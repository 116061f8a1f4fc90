"""`suggest`: the file that it writes, and what the mining may and may not see."""

import copy
import json

import numpy as np
import polars as pl
import pytest

import fraudsieve
from fraudsieve import InputError
from fraudsieve.decisions.rules.rule_file import parse_rule_file
from fraudsieve.detector.mined_rules import RuleFeatures
from fraudsieve.detector.scoring import Sources
from fraudsieve.detector.trial import Trial
from fraudsieve.mining.conditions import BinnedExamples
from fraudsieve.report.suggestion import bare_file


@pytest.fixture(scope="module")
def suggestion(detector, payments):
    return detector.suggest(payments, labels_complete=True)


@pytest.fixture(scope="module")
def early_detector(payments):
    """Knows the first third of the payments."""
    return fraudsieve.Detector(label_delay="3d").fit(payments[:8000])


def judged_in(log, suggestion):
    return log[-suggestion.parts[-1].payments :]


def test_the_written_file_gives_the_printed_figures(command, detector, payments, tmp_path):
    detector.save("model")
    payments.write_parquet("log.parquet")
    options = ["--labels-complete", "--json", "--report", "report.html"]
    status, out, _ = command("suggest", "model", "log.parquet", "-o", "rules.toml", *options)
    suggested = json.loads(out)
    assert (status, 1 < len(suggested["rules"]) <= 10) == (0, True)
    assert suggested["rules"][0]["name"] in (tmp_path / "report.html").read_text("utf-8")

    count = suggested["parts"][-1]["payments"]
    result = detector.evaluate(
        payments[-count:], history=payments[:-count], rules="rules.toml", labels_complete=True
    )
    evaluated = json.loads(result.to_json())["backtest"]
    for name in ("version", "total", "rules_alone", "model_alone"):
        assert suggested["backtest"][name] == evaluated[name]
    for ours, theirs in zip(suggested["backtest"]["rules"], evaluated["rules"], strict=True):
        assert (ours["matched"], ours["decided"]) == (theirs["matched"], theirs["decided"])
    alerts = evaluated["rules_alone"]["alerts"]
    assert alerts["frauds"] > 0.3 * alerts["payments"]
    assert f"caught {alerts['frauds']} of" in (tmp_path / "rules.toml").read_text("utf-8")


def test_only_an_unedited_suggestion_is_overwritten(command, detector, past, suggestion, tmp_path):
    detector.save("model")
    past.write_parquet("past.parquet")
    rules = tmp_path / "rules.toml"
    edited = suggestion.to_toml().replace('"review"', '"block"')
    for text, expected in ((edited, 2), ("not TOML", 2), (suggestion.to_toml(), 0)):
        rules.write_text(text, "utf-8")
        status, *_ = command("suggest", "model", "past.parquet", "-o", rules, "--max-rules", 1)
        assert (status, rules.read_text("utf-8") == text) == (expected, expected == 2)


def test_the_judged_payments_do_not_shape_the_rules(detector, payments, suggestion):
    is_judged = pl.col("time") >= judged_in(payments, suggestion)["time"].min()
    changed = payments.with_columns(
        pl.when(is_judged).then(pl.col(name).shuffle(0)).otherwise(name)
        for name in ("is_fraud", "amount")
    )
    other = detector.suggest(changed, labels_complete=True)
    assert other.rules == suggestion.rules
    assert other.backtest.rules != suggestion.backtest.rules


def test_labels_that_had_not_come_do_not_shape_the_rules(detector, payments, suggestion):
    start = judged_in(payments, suggestion)["time"].min()
    delay = pl.duration(microseconds=detector.model_.schema.delay)
    is_young = pl.col("time").is_between(start - delay, start, closed="none")
    bait = is_young & (pl.col("category") == "fuel")
    changed = payments.with_columns(is_fraud=pl.when(bait).then(1).otherwise("is_fraud"))
    other = detector.suggest(changed, labels_complete=True)
    assert other.parts[0].frauds > suggestion.parts[0].frauds + 100
    assert other.rules == suggestion.rules


def test_a_late_dispute_does_not_shape_the_rules(shop, shop_detector):
    def suggest(disputes):
        return shop_detector.suggest(shop.past, labels=disputes, join=shop.join)

    first = suggest(shop.disputes)
    undisputed = shop.past.filter(~pl.col("payment_id").is_in(shop.disputes["charge"].implode()))
    newest = shop.disputes.filter(reason_code="10.4", status="lost").sort("opened_on")[-1]
    bait = newest.drop("charge").join(undisputed[:3000:10].select(charge="payment_id"), how="cross")
    bait = bait.with_columns(pl.format("bait{}", pl.int_range(pl.len())).alias(newest.columns[0]))
    other = suggest(pl.concat([shop.disputes, bait], how="diagonal"))
    assert other.parts[0].frauds > first.parts[0].frauds + 200
    assert other.rules == first.rules != []


def test_the_limits_hold(detector, payments):
    result = detector.suggest(
        payments,
        labels_complete=True,
        alerts_per_day=0.5,
        max_rules=2,
        max_conditions=1,
        feature=["amount", "card_id.count_*"],
    )
    assert 1 <= len(result.rules) <= 2
    for rule in result.rules:
        name, _, _ = rule.when.split()
        assert name == "amount" or name.startswith("card_id.count_")
    assert result.alerts_per_day == pytest.approx(0.5)
    assert result.backtest.rules_alone.alerts.payments <= 1.5 * 0.5 * result.days


def test_the_model_is_not_judged_on_its_training_log(detector, past):
    result = detector.suggest(past)
    assert result.backtest.model_alone is None
    assert "not set beside" in " ".join(str(result).split())
    with pytest.raises(InputError, match="needs later payments"):
        detector.suggest(past, misses=True)


def test_rules_for_misses_add_to_the_model_and_leave_its_blocks(early_detector, payments):
    highest = early_detector.score(payments)["score"][-4000:].top_k(10).min()
    cautious = copy.copy(early_detector).set_goal(min_score=highest, block_score=highest)
    result = cautious.suggest(payments, misses=True, alerts_per_day=1, labels_complete=True)
    backtest = result.backtest
    assert backtest.together.alerts.frauds > backtest.model_alone.alerts.frauds
    assert backtest.together.blocks == backtest.model_alone.blocks
    assert backtest.together.blocks.payments > 0

    judged = judged_in(payments, result)
    scores = cautious.score(judged, history=payments[: -len(judged)]).hstack(judged[["is_fraud"]])
    added = backtest.together.alerts.payments - backtest.model_alone.alerts.payments
    next_highest = scores.filter(decision="allow").top_k(added, by="score")
    assert result.caught_by_threshold == next_highest["is_fraud"].sum()
    assert "Lowering the model's threshold" in str(result)
    assert any("score >" in rule.when for rule in result.rules)


def test_a_budget_that_allows_no_rule_gives_an_empty_file(detector, payments):
    result = detector.suggest(payments, alerts_per_day=1e-6, labels_complete=True)
    assert parse_rule_file(result.to_toml()).rules == ()
    assert "No rule" in str(result)
    assert "No rule" in result.to_html()


def test_every_condition_means_in_a_file_what_it_meant_to_the_miner(shop, shop_detector):
    model = shop_detector.model_
    features = RuleFeatures.of(model.pipeline.plan, model.schema)
    sources = Sources(shop.past, None, shop.disputes, shop.join, None)
    trial = Trial.of(model, shop_detector.record_, sources, cold_start=False)
    rows = np.arange(len(trial.log))[-3000:]
    matrix = trial.decide(rows).table.take()[:, features.columns]
    examples = BinnedExamples.of(
        matrix, trial.log.is_fraud[rows], np.ones(len(rows)), features.nameable_codes()
    )
    random = np.random.default_rng(0)
    conditions = [
        examples.condition(number)
        for column in range(len(features.columns))
        for number in random.choice(np.flatnonzero(examples.columns == column), 2)
    ]
    rules = [features.written((part,), str(number)) for number, part in enumerate(conditions)]
    with_rules = model.with_rules(parse_rule_file(bare_file(rules)))
    matches = trial._replace(model=with_rules).decide(rows).tried.matches
    for rule, condition, matched in zip(rules, conditions, matches, strict=True):
        assert (matched == condition.holds(matrix[:, condition.column])).all(), rule.when


def test_no_rule_names_a_card_an_email_or_a_person():
    random = np.random.default_rng(0)
    who = random.integers(0, 12, 4000)
    people = ["Ann Lee", "Bob Stone", "Carla Diaz", "Dan Wu", "Eva Novak", "Finn Olsen"] * 2
    log = pl.DataFrame(
        {
            "name": np.array(people)[who],
            "email": [f"person{number}@example.com" for number in who],
            "card_number": [f"4111 1111 1111 {1111 + number}" for number in who],
            "shop": np.where(random.random(4000) < 0.1, 'o\'brien "x"', "other"),
            "amount": random.uniform(1, 100, 4000),
        }
    )
    is_suspect = (pl.col("name") == "Ann Lee") | (pl.col("shop") != "other")
    log = log.with_columns(is_fraud=is_suspect & pl.Series(random.random(4000) < 0.8))
    detector = fraudsieve.Detector(use=["name", "email"], entity="card_number").fit(log)
    result = detector.suggest(log)
    assert result.backtest.rules_alone.alerts.frauds > 0
    everything = (result.to_toml() + result.to_json() + result.to_html()).lower()
    for secret in ("ann lee", "example.com", "4111"):
        assert secret not in everything


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"feature": "amont"}, "Did you mean amount"),
        ({"max_rules": 0}, "from 1 to 30"),
        ({"alerts_per_day": -1}, "above 0"),
    ],
)
def test_a_bad_setting_is_named_before_any_payment_is_read(detector, settings, words):
    with pytest.raises(InputError, match=words):
        detector.suggest("absent.csv", **settings)


def test_too_few_labels_are_refused(detector, past):
    with pytest.raises(InputError, match="Give a longer log"):
        detector.suggest(past.drop("is_fraud"))
