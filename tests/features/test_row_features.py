from datetime import date, datetime

import polars as pl
import pytest

import fraudsieve


def test_balances_dates_and_places_become_features():
    frame = pl.DataFrame({
        "time": [datetime(2025, 1, 11, 18), datetime(2025, 1, 12)],
        "amount": [25.5, 10],
        "oldbalanceOrg": [102, 0],
        "newbalanceOrig": [76.5, 7],
        "account_opened": [date(2025, 1, 1), date(2024, 1, 12)],
        "lat": [0, 10],
        "long": [0, 10],
        "merch_lat": [1, 10],
        "merch_long": [0, 10],
    })  # fmt: skip
    first, second = fraudsieve.build_features(frame, use=["newbalanceOrig"]).to_dicts()
    assert first == pytest.approx(
        {
            "row": 0,
            "account_opened.days_ago": 10.75,
            "amount.cents": 0.5,
            "time.hour": 18,
            "oldbalanceOrg.change": 25.5,
            "oldbalanceOrg.share_drawn": 0.25,
            "lat.km_to_merch_lat": 111.195,
        },
        rel=1e-5,
    )
    assert second["oldbalanceOrg.share_drawn"] is None


def test_behaviour_features_come_in_the_order_of_the_input(past):
    features = fraudsieve.build_features(past.reverse())
    assert features["payment_id"].equals(past["payment_id"].reverse())
    newest = past.row(-1, named=True)
    earlier = past.filter(
        pl.col("card_id") == newest["card_id"],
        pl.col("time").is_between(newest["time"] - pl.duration(days=30), newest["time"], "left"),
    )
    assert features["card_id.count_30d"][0] == len(earlier)
    assert features["card_id.average_amount_30d"][0] == pytest.approx(earlier["amount"].mean())
