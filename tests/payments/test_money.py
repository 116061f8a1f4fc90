"""Amounts become one currency, by the bank's rates, the user's, or an estimate."""

import numpy as np
import polars as pl
import pytest

import fraudsieve
from fraudsieve.payments import exchange_rates
from fraudsieve.payments.loading import load_log
from fraudsieve.settings import Hints

ROWS = 900
EUROS = np.random.default_rng(0).lognormal(3.5, 0.3, ROWS).round(2)


def log_in(per_euro, *, whole=False, name="amount"):
    """Half of the payments are in the first currency. Amounts are written as `per_euro` says."""
    codes = list(per_euro)
    currency = [codes[0] if row % 2 else codes[row // 2 % len(codes)] for row in range(ROWS)]
    written = EUROS * [per_euro[code] for code in currency]
    return pl.DataFrame({
        "time": [f"2024-03-01 {row // 60:02}:{row % 60:02}" for row in range(ROWS)],
        name: written.round(0 if whole else 2),
        "currency": currency,
        "is_fraud": np.arange(ROWS) % 30 == 0,
    })  # fmt: skip


def loaded(frame, **hints):
    return load_log(frame, Hints(**hints))


@pytest.mark.parametrize(
    ("per_euro", "whole", "minor_units"),
    [
        ({"EUR": 1, "USD": 1.08, "JPY": 163}, False, False),
        ({"eur": 100, "gbp": 85.6, "jpy": 163}, True, True),
        ({"978": 100, "840": 108, "392": 163}, True, True),
        ({"EUR": 100, "HUF": 39_300}, True, True),
        ({"EUR": 1, "JPY": 163}, True, False),
    ],
)
def test_the_banks_rates_and_minor_units(per_euro, whole, minor_units):
    log = loaded(log_in(per_euro, whole=whole)).log
    assert (log.schema.money.currency, log.schema.money.minor_units) == ("EUR", minor_units)
    assert log.amount == pytest.approx(EUROS, rel=0.04)


def test_the_user_may_say_that_whole_amounts_are_not_minor_units():
    frame = log_in({"EUR": 100}, whole=True)
    assert loaded(frame).log.amount == pytest.approx(EUROS)
    assert loaded(frame, minor_units=False).log.amount == pytest.approx(100 * EUROS)


def test_a_currency_without_a_rate_is_scaled_by_its_amounts_and_named():
    result = loaded(log_in({"EUR": 1, "COP": 4200}))
    assert result.log.amount == pytest.approx(EUROS, rel=0.1)
    assert any("No rate is known for COP" in note for note in result.notes)


@pytest.mark.parametrize("rates", ["USD,1\nEUR,1.25\nCOP,0.00025", "EUR,0.8\nCOP,4000\nUSD,1"])
def test_a_file_of_rates_may_stand_either_way_round(tmp_path, rates):
    (tmp_path / "rates.csv").write_text(f"currency,rate\n{rates}\n")
    log = loaded(log_in({"EUR": 1, "COP": 5000}), rates=tmp_path / "rates.csv").log
    assert log.schema.money.currency == "USD"
    assert log.amount == pytest.approx(1.25 * EUROS, rel=1e-4)


def test_amounts_that_are_in_one_currency_already_stay():
    named = loaded(log_in({"EUR": 1, "JPY": 1}, name="amount_usd")).log
    assert (named.schema.money.currency, named.amount.tolist()) == ("USD", EUROS.tolist())
    unnamed = loaded(log_in({"EUR": 1, "JPY": 1}))
    assert unnamed.log.amount.tolist() == EUROS.tolist()
    assert any("one currency already" in note for note in unnamed.notes)


def test_a_currency_may_stand_in_the_amounts_own_cells():
    frame = log_in({"€": 1, "¥": 163})
    frame = frame.with_columns(amount=pl.format("{}{}", "currency", "amount")).drop("currency")
    assert loaded(frame).log.amount == pytest.approx(EUROS, rel=0.04)


@pytest.fixture(scope="module")
def in_yen(payments):
    is_yen = pl.int_range(pl.len()) % 3 == 0
    return payments[:9000].with_columns(
        amount=pl.when(is_yen).then((pl.col("amount") * 160).round()).otherwise("amount"),
        currency=pl.when(is_yen).then(pl.lit("JPY")).otherwise(pl.lit("EUR")),
    )


def test_every_sum_names_its_currency_and_a_model_keeps_its_rates(in_yen, monkeypatch, tmp_path):
    detector = fraudsieve.Detector(review_cost=2).fit(in_yen)
    detector.save(tmp_path)
    scores = detector.score(in_yen)
    summary = detector.summary_
    assert f"of {summary.metrics.fraud_money:,.0f} EUR" in str(summary)
    assert f"of {summary.metrics.fraud_money:,.0f} EUR" in summary.to_html()
    assert "exceeds 2 EUR" in summary.policy.goal
    amounts = scores["reasons"].str.extract(r"(amount is [\d,.]+(?: EUR)?)(?:;|$)").drop_nulls()
    assert len(amounts) > 0
    assert amounts.str.ends_with("EUR").all()

    monkeypatch.delattr(exchange_rates, "reference_rates")
    assert fraudsieve.load(tmp_path).score(in_yen).equals(scores)
    again = fraudsieve.Detector.like(tmp_path).fit(in_yen)
    assert again.model_.schema.money == detector.model_.schema.money


def test_a_new_currency_is_converted_if_the_bank_has_it_and_else_blank(in_yen, caplog):
    detector = fraudsieve.Detector(min_score=1e-12).fit(in_yen)
    new = pl.concat([in_yen[-1:]] * 3).with_columns(
        payment_id=pl.Series(["a", "b", "c"]),
        amount=pl.Series([1000.0, 1000.0, None]),
        currency=pl.Series(["SEK", "points", "EUR"]),
    )
    queue = detector.score(new, history=in_yen, alerts_only=True).sort("payment_id")
    assert queue["score"][1] == pytest.approx(queue["score"][2], rel=0.5)
    assert "no rate" in caplog.text
    assert 0.08 < detector.model_.schema.money.factors["sek"] < 0.1


@pytest.mark.parametrize(
    ("per_euro", "whole", "is_noted"),
    [({"KWD": 333}, True, True), ({"KWD": 0.333}, False, False), ({"JPY": 163}, True, False)],
)
def test_whole_amounts_that_may_be_minor_units_get_a_note(per_euro, whole, is_noted):
    notes = loaded(log_in(per_euro, whole=whole)).notes
    assert any("minor units" in str(note) for note in notes) == is_noted
