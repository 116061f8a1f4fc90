import json
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from fraudsieve.decisions.rules.binding import bind
from fraudsieve.decisions.rules.rule_columns import read_rule_columns, with_rule_columns
from fraudsieve.decisions.rules.rule_file import parse_rule_file
from fraudsieve.durations import DAY
from fraudsieve.features.families import groups_for
from fraudsieve.features.plan import Plan
from fraudsieve.features.row_features import RowFeature
from fraudsieve.io.read import read_tables
from fraudsieve.io.times import TimeColumn
from fraudsieve.payments.reading import read_log
from fraudsieve.schema.columns import identifier
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.meanings import Meaning
from fraudsieve.schema.schema import Column, Money, Schema

SCHEMA = Schema(
    label="is_fraud",
    status="status",
    time=TimeColumn(("paid_at",), format="%Y-%m-%d"),
    amount="total",
    money=Money(currency="EUR", column="currency", factors={"eur": 0.01, "usd": 0.005}),
    entities=[("card",)],
    payer=("card",),
    columns={
        "total": Column("number"),
        "currency": Column("category", meaning=Meaning.CURRENCY),
        "items": Column("number"),
        "country": Column("category"),
        "card": identifier(Meaning.CARD_NUMBER),
        "opened": Column("date", "%Y-%m-%d"),
    },
    unread_ids={
        "email": identifier(Meaning.EMAIL),
        "ip": identifier(Meaning.IP_ADDRESS),
        "coupon": Column("identifier"),
    },
    left_out={
        **dict.fromkeys(["card", "email", "ip", "coupon"], LeftOut.IDENTIFIER),
        **dict.fromkeys(["risk", "is_vip", "Sales Channel", "score"], LeftOut.IGNORED),
        "refund": LeftOut.AFTERWARDS,
        "cvv": LeftOut.SECRET,
    },
)
PLAN = Plan(
    [RowFeature("amount", ("total",)), RowFeature("hour")],
    groups_for(("card",), SCHEMA, 30 * DAY, labelled=False)[:1],
)


class Bench(NamedTuple):
    """Binds conditions to a small schema, and tries them on a few rows, without a model."""

    folder: object

    def bind(self, *conditions, head=""):
        rules = [
            f'[[rule]]\nname = "r{number}"\nwhen = {json.dumps(when)}\naction = "block"\n'
            for number, when in enumerate(conditions)
        ]
        return self.bind_text(head + "".join(rules))

    def bind_text(self, text):
        return bind(parse_rule_file(text, folder=self.folder), PLAN, SCHEMA)

    def matches(self, rules, schema, **columns):
        """Give a row of flags for each rule. Columns that are not given are blank."""
        count = len(next(iter(columns.values())))
        cells = {name: [None] * count for name in (*SCHEMA.columns, *SCHEMA.left_out)}
        cells["paid_at"] = [f"2025-01-01 10:{row // 60:02}:{row % 60:02}" for row in range(count)]
        tables = read_tables(pl.DataFrame(cells | columns, strict=False))
        log, places = read_log(tables, schema)
        log = with_rule_columns(log, read_rule_columns(rules, tables, schema), places)
        features = rules.plan.compute_in_log(log, np.arange(count))
        return rules.matches(log, features, np.full(count, 0.5))[:, places]

    def rows(self, condition, head="", **columns):
        """Give the rows of which one condition is true."""
        (matches,) = self.matches(*self.bind(condition, head=head), **columns)
        return matches.nonzero()[0].tolist()


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture(scope="session")
def shared_bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("rules"))
