"""Which BINs a model knows by name."""

import numpy as np
import polars as pl

import fraudsieve
from fraudsieve.features.categories import attacked_categories

ROWS = 20_000
PAYERS = np.arange(ROWS, dtype=np.int32)


def bins_and_frauds():
    rng = np.random.default_rng(0)
    return rng.integers(411_000, 411_400, ROWS), rng.random(ROWS) < 0.01


def test_chance_alone_makes_no_value_attacked():
    bins, fraud = bins_and_frauds()
    assert attacked_categories(pl.Series(bins.astype(str)), fraud, PAYERS) == (None,)


def test_an_attack_takes_many_payers():
    bins, fraud = bins_and_frauds()
    bins[:30] = 455_555
    fraud[:15] = True
    column = pl.Series(bins.astype(str))
    assert attacked_categories(column, fraud, PAYERS) == (None, "455555")
    one_payer = np.where(PAYERS < 15, 0, PAYERS)
    assert attacked_categories(column, fraud, one_payer) == (None,)


def test_an_attack_on_a_bin_after_the_search_is_learnt():
    bins, fraud = bins_and_frauds()
    is_attack = (PAYERS > 0.9 * ROWS) & (PAYERS % 50 == 0)
    log = pl.DataFrame({
        "time": np.datetime64("2025-01-01", "us") + PAYERS * np.timedelta64(10, "m"),
        "amount": np.random.default_rng(1).lognormal(3, 1, ROWS).round(2),
        "card_bin": np.where(is_attack, 455_555, bins),
        "is_fraud": fraud | is_attack,
    })  # fmt: skip
    detector = fraudsieve.Detector().fit(log)
    scores = detector.score(log.with_columns(is_fraud=None), cold_start=True)
    assert "card_bin.issuer" in detector.summary_.layout.inputs
    score = scores["score"].to_numpy()
    assert score[is_attack].min() > np.quantile(score[~is_attack], 0.99)
