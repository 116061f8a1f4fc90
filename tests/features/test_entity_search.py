import numpy as np
import polars as pl

import fraudsieve


def test_cryptic_columns_gain_as_named_ones_do():
    log = fraudsieve.simulate(60_000, seed=4).drop("device_id", "latitude", "longitude")
    numbered = pl.col("card_id", "terminal_id").str.slice(1).cast(int)
    cryptic = log.with_columns(numbered).rename({"card_id": "c1", "terminal_id": "c2"})
    named, found, blind = (
        fraudsieve.Detector(label_delay="7d").fit(frame).summary_
        for frame in (log, cryptic, cryptic.drop("c1", "c2"))
    )
    assert {"c1", "c2"} <= set(found.layout.entities) & set(found.layout.left_out)
    assert any(item.feature == "c1.amount_to_usual" for item in found.importance)
    assert found.metrics.average_precision > named.metrics.average_precision - 0.08
    assert found.metrics.average_precision > blind.metrics.average_precision + 0.25


def test_a_pair_is_found_where_neither_column_tells():
    rng = np.random.default_rng(0)
    a, b, noise = rng.integers(60, size=(3, 40_000))
    rotten = rng.random((60, 60)) < 0.03
    frame = pl.DataFrame(
        {"a": a, "b": b, "noise": noise, "is_fraud": rotten[a, b] & (rng.random(len(a)) < 0.8)}
    )
    frame = frame.with_columns(timestamp=1_700_000_000 + 200 * pl.int_range(pl.len()))
    entities = fraudsieve.Detector().fit(frame).summary_.layout.entities
    assert {"a+b", "b+a"} & set(entities)
