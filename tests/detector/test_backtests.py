"""`evaluate` with rules, held to what `score` decides with each rule alone and without it."""

import copy
import json

import polars as pl
import pytest

from fraudsieve import InputError
from fraudsieve.decisions.rules.rule_file import parse_rule_file
from fraudsieve.evaluation.backtest import Flaw
from fraudsieve.features import table

RULES = {
    "<b>dining</b>": ("category = 'dining' and amount < 40", "allow"),
    "burst": ("card_id.count_20m >= 2", "block"),
    "large": ("amount > 250", "review"),
    "huge": ("amount > 400", "block"),
    "negative": ("amount < 0", "block"),
    "doubtful": ("score > 0.05", "review"),
    "safe": ("score < 0.001", "allow"),
}
COSTS = {"review_cost": 2, "dispute_cost": 15, "block_cost": 10}
IS_ALERT = pl.col("decision") != "allow"
IS_BLOCKED = pl.col("decision") == "block"
IS_FRAUD = pl.col("is_fraud") == 1


def text_of(rules):
    return "".join(
        f'[[rule]]\nname = "{name}"\nwhen = "{when}"\naction = "{action}"\n'
        for name, (when, action) in rules.items()
    )


def file_of(rules):
    return parse_rule_file(text_of(rules))


def without(name):
    return {other: rule for other, rule in RULES.items() if other != name}


@pytest.fixture(scope="module")
def blocker(detector, scores):
    return copy.copy(detector).set_goal(block_score=scores.filter(IS_ALERT)["score"].median())


@pytest.fixture(scope="module")
def decided(blocker, past, later):
    def decide(rules):
        answers = blocker.score(later, history=past, rules=file_of(rules) if rules else None)
        return later.hstack(answers.drop("payment_id"))

    return decide


@pytest.fixture(scope="module")
def evaluate(blocker, past, later):
    def run(rules, data=later, **settings):
        settings = {"labels_complete": True, **COSTS, **settings}
        return blocker.evaluate(data, history=past, rules=rules, **settings)

    return run


@pytest.fixture(scope="module")
def result(evaluate):
    return evaluate(file_of(RULES), against_rules=file_of(without("large")))


def counted(rows):
    frauds = rows.filter(IS_FRAUD)
    return len(rows), len(frauds), pytest.approx(frauds["amount"].sum()), len(rows) - len(frauds)


def fields(count):
    return count.payments, count.frauds, count.fraud_money, count.genuine


def net(rows):
    stopped = (rows.filter(IS_ALERT, IS_FRAUD)["amount"] + COSTS["dispute_cost"]).sum()
    reviews = len(rows.filter(decision="review")) * COSTS["review_cost"]
    return stopped - reviews - len(rows.filter(IS_BLOCKED, ~IS_FRAUD)) * COSTS["block_cost"]


def test_each_rule_has_the_figures_that_scoring_gives(result, decided):
    together = decided(RULES)
    by_model = decided({})["decision"]
    for figures, (name, rule) in zip(result.backtest.rules, RULES.items(), strict=True):
        otherwise = decided(without(name))
        rows = together.with_columns(by_model=by_model, otherwise=otherwise["decision"])
        own = rows.filter(rule=name)
        assert fields(figures.matched) == counted(decided({name: rule}).filter(rule=name))
        assert fields(figures.decided) == counted(own)
        assert fields(figures.added) == counted(own.filter(IS_ALERT, by_model="allow"))
        let_in = own.filter(~IS_ALERT, pl.col("otherwise") != "allow")
        assert fields(figures.let_in) == counted(let_in)
        unblocked = own.filter(decision="review", otherwise="block")
        assert fields(figures.unblocked) == counted(unblocked)
        assert figures.net == pytest.approx(net(together) - net(otherwise))
    assert result.backtest.rules[0].let_in.payments > 0
    assert any(figures.unblocked.payments for figures in result.backtest.rules)


def test_model_rules_and_both_stand_side_by_side(result, decided):
    backtest = result.backtest
    together = decided(RULES)
    for figures, rows in (
        (backtest.model_alone, decided({})),
        (backtest.rules_alone, together.filter(pl.col("rule").is_not_null())),
        (backtest.together, together),
        (backtest.against.old, decided(without("large"))),
    ):
        assert fields(figures.alerts) == counted(rows.filter(IS_ALERT))
        assert fields(figures.blocks) == counted(rows.filter(IS_BLOCKED))
        assert figures.business.total.net == pytest.approx(net(rows))
        wrongly_blocked = rows.filter(IS_BLOCKED, ~IS_FRAUD)["card_id"].n_unique()
        assert figures.business.wrong_blocks.customers == wrongly_blocked


def test_the_summary_counts_the_rules_but_drift_does_not(result, evaluate):
    together = result.backtest.together
    assert result.metrics.alerts == together.alerts.payments == result.sweep.at_start.payments
    assert result.business.total == together.business.total
    review, block = result.sweep.start
    assert result.sweep.alerts()[review][block].payments == together.alerts.payments
    assert any("matched the rule" in alert.reasons for alert in result.examples)
    plain = evaluate(None)
    assert result.drift == plain.drift
    assert result.metrics.average_precision == plain.metrics.average_precision


def test_two_files_are_compared_by_the_decisions_that_change(result, decided):
    old = decided(without("large"))
    both = decided(RULES).with_columns(old_decision=old["decision"], old_rule=old["rule"])
    changed = both.filter(pl.col("decision") != pl.col("old_decision"))
    groups = changed.partition_by("old_decision", "old_rule", "decision", "rule", as_dict=True)
    assert len(groups) > 1
    assert {
        (change.old_action, change.old_rule, change.action, change.rule): fields(change.count)
        for change in result.backtest.against.changes
    } == {kind: counted(rows) for kind, rows in groups.items()}


def test_rules_that_could_go_are_pointed_out(result, evaluate, later):
    flaws = {rule.name: rule.flaw for rule in result.backtest.rules if rule.flaw}
    assert flaws == {
        "huge": Flaw.SHADOWED,
        "negative": Flaw.NEVER_FIRES,
        "safe": Flaw.CHANGES_NOTHING,
    }
    honest = later.group_by("card_id").agg(pl.sum("is_fraud")).filter(is_fraud=0)["card_id"].min()
    harmful = evaluate(file_of({"grudge": (f"card_id = '{honest}'", "block")}))
    assert "'grudge' only does harm" in str(harmful)

    is_fraud = f"payment_id in {tuple(later.filter(IS_FRAUD)['payment_id'])}"
    rules = {"wide": (f"card_id = '{honest}' or {is_fraud}", "block"), "exact": (is_fraud, "block")}
    assert "'wide' only does harm: the rules below it" in str(evaluate(file_of(rules)))


def test_a_list_made_from_the_frauds_does_not_catch_them(evaluate, later, tmp_path):
    last_frauds = later.filter(IS_FRAUD).group_by("card_id").agg(pl.max("time"))
    entries = last_frauds.select(value="card_id", start=pl.col("time") + pl.duration(seconds=1))
    rules = tmp_path / "rules.toml"
    stolen = text_of({"stolen": ("card_id in @stolen", "block")})
    rules.write_text(f'[lists]\nstolen = "stolen.csv"\n{stolen}')

    entries.write_csv(tmp_path / "stolen.csv")
    dated = evaluate(rules)
    assert dated.backtest.rules[0].decided.frauds == 0 < dated.backtest.rules[0].decided.genuine
    assert "hindsight" not in str(dated)

    entries.drop("start").write_csv(tmp_path / "stolen.csv", include_header=False)
    undated = evaluate(rules)
    assert undated.backtest.rules[0].decided.frauds == undated.metrics.frauds
    assert "hindsight" in str(undated)


def test_let_through_payments_stand_for_the_blocks(evaluate, decided, later):
    by_model = decided({})
    is_lucky = IS_BLOCKED & (pl.int_range(pl.len()) % 3 == 0)
    export = by_model.select(
        *later.drop("is_fraud").columns,
        pl.when(~IS_BLOCKED | is_lucky).then("is_fraud"),
        fraudsieve_score="score",
        fraudsieve_chance=pl.when(IS_BLOCKED).then(1 / 3).otherwise(1),
        fraudsieve_decision=pl.when(is_lucky).then(pl.lit("allow")).otherwise("decision"),
    )
    replayed = evaluate(file_of({"all": ("amount > 0", "block")}), export)
    weight = len(by_model.filter(IS_BLOCKED)) / len(by_model.filter(is_lucky))
    frauds = by_model.filter(IS_FRAUD, ~IS_BLOCKED).height
    frauds += weight * by_model.filter(is_lucky, IS_FRAUD).height
    (figures,) = replayed.backtest.rules
    assert (figures.decided.payments, figures.decided.frauds) == (len(later), round(frauds))
    assert "would have caught" in " ".join(str(replayed).split())


def test_blocks_without_labels_count_as_neither_class(evaluate, decided, later):
    by_model = decided({})
    export = by_model.select(
        *later.drop("is_fraud").columns,
        pl.when(~IS_BLOCKED).then("is_fraud"),
        fraudsieve_score="score",
        fraudsieve_decision="decision",
    )
    replayed = evaluate(file_of({"all": ("amount > 0", "block")}), export)
    _, *known = counted(by_model.filter(~IS_BLOCKED))
    assert fields(replayed.backtest.rules[0].decided) == (len(later), *known)
    assert "Known frauds caught" in str(replayed)


def test_without_labels_the_matches_are_counted(evaluate, later):
    early = evaluate(file_of(RULES), later[:500].drop("is_fraud"), labels_complete=False)
    large = early.backtest.rules[2]
    assert large.matched.payments == len(later[:500].filter(pl.col("amount") > 250))
    assert large.matched.frauds is None
    assert "The rules of rules.toml" in str(early)
    assert "The rules of rules.toml" in early.to_html()


def test_features_that_do_not_fit_in_memory_give_the_same(result, evaluate, monkeypatch):
    monkeypatch.setattr(table, "CELLS", 200_000)
    in_parts = evaluate(file_of(RULES), against_rules=file_of(without("large")))
    assert in_parts.to_dict() == result.to_dict()


def test_the_command_prints_and_writes_the_backtest(command, blocker, past, later, tmp_path):
    blocker.save("model")
    past.write_parquet("past.parquet")
    later.write_parquet("later.parquet")
    (tmp_path / "rules.toml").write_text(text_of(RULES))
    line = ["evaluate", "model", "later.parquet", "--history", "past.parquet"]
    status, out, _ = command(*line, "--rules", "rules.toml", "--json", "--report", "report.html")
    assert status == 0
    assert [rule["name"] for rule in json.loads(out)["backtest"]["rules"]] == list(RULES)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;b&gt;dining" in page
    assert "<b>dining" not in page

    status, _, said = command(*line, "--against-rules", "rules.toml")
    assert (status, "--against-rules goes with --rules" in said) == (2, True)


def test_a_mistake_is_named_before_any_payment_is_read(evaluate):
    with pytest.raises(InputError, match="Did you mean amount"):
        evaluate(file_of(RULES), "absent.csv", against_rules=file_of({"a": ("amont > 1", "block")}))
