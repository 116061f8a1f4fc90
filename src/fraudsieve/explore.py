"""Looking at a log without training on it."""

from typing import Any

import numpy as np
import polars as pl

from fraudsieve.arrays import Ints
from fraudsieve.detector import output_columns
from fraudsieve.errors import InputError
from fraudsieve.evaluation import summaries
from fraudsieve.features.history.batch import Source
from fraudsieve.features.plan import Plan, make_plan
from fraudsieve.features.table import FeatureTable
from fraudsieve.io.read import Data, scan_tables
from fraudsieve.payments.loading import load_log, load_scans
from fraudsieve.report.printable import PrintableInspection
from fraudsieve.settings import Hints


def inspect(data: Data, *, labels: Data | None = None, **hints: Any) -> PrintableInspection:
    """The roles that training would find, and what it would leave out. Takes the `Hints`."""
    return PrintableInspection.of(summaries.layout(load_log(data, Hints(**hints), labels)))


def build_features(data: Data, *, labels: Data | None = None, **hints: Any) -> Any:
    """The id and the derived features of each row, in the order of the input. Takes the `Hints`.

    Nothing is fitted or chosen by the labels, so any later split of the result is honest. The
    entities are therefore those that names or `entity` give, and none are searched for.
    """
    scans = scan_tables(data)
    found = load_scans(list(scans), Hints(**hints), labels, None)
    source = Source(found.log, found.schema)
    tables = [scan.only([found.schema.id or ""]).read() for scan in scans]
    frame = as_frame(derived_plan(source, found.usable), source, found.places)
    ids = output_columns.ids(tables, found.schema, np.arange(len(frame)))
    return output_columns.like_input(ids.hstack(frame), data)


def derived_plan(source: Source, rows: Ints) -> Plan:
    whole = make_plan(source, rows)
    plan = Plan(
        [row_feature for row_feature in whole.row_features if not row_feature.is_copy], whole.groups
    )
    if not plan.width:
        raise InputError("Features need a time or an amount. Name them with --time and --amount.")
    return plan


def as_frame(plan: Plan, source: Source, places: Ints) -> pl.DataFrame:
    rows, picks = np.unique(places, return_inverse=True)
    matrix, names = FeatureTable(plan, source, rows).take(), [f.name for f in plan.features()]
    columns = zip(names, matrix.T, strict=True)
    return pl.DataFrame(
        [pl.Series(name, row_feature[picks], nan_to_null=True) for name, row_feature in columns]
    )
