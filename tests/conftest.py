from typing import NamedTuple

import polars as pl
import pytest
from hypothesis import settings

import fraudsieve
from fraudsieve.cli import run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def payments():
    return fraudsieve.simulate(24_000, days=160, seed=1)


@pytest.fixture(scope="session")
def past(payments):
    return payments.filter(pl.col("time") < pl.datetime(2025, 5, 11))


@pytest.fixture(scope="session")
def later(payments, past):
    return payments[len(past) :]


@pytest.fixture(scope="session")
def detector(past):
    return fraudsieve.Detector(label_delay="7d").fit(past)


@pytest.fixture(scope="session")
def scores(detector, past, later):
    return detector.score(later, history=past)


@pytest.fixture
def command(capfd, tmp_path, monkeypatch):
    """Runs a command line in an empty folder, and gives its status, output and error text."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return status, *capfd.readouterr()

    return call


class Shop(NamedTuple):
    """A raw export in several currencies, with declines, and its disputes and customers."""

    past: pl.DataFrame
    later: pl.DataFrame
    disputes: pl.DataFrame
    join: dict[str, pl.DataFrame]


@pytest.fixture(scope="session")
def shop():
    export = fraudsieve.simulate_checkout(30_000, seed=1)
    past = export.payments[:-600]
    disputes = export.disputes.filter(
        pl.col("charge").is_in(past["payment_id"].implode()),
        pl.col("opened_on") <= past["created"].max(),
    )
    return Shop(past, export.payments[-600:], disputes, {"customers": export.customers})


@pytest.fixture(scope="session")
def shop_detector(shop):
    return fraudsieve.Detector().fit(shop.past, labels=shop.disputes, join=shop.join)


@pytest.fixture(scope="session")
def shop_scores(shop, shop_detector):
    return shop_detector.score(shop.later, history=shop.past, labels=shop.disputes, join=shop.join)
