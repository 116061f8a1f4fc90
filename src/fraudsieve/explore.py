"""Looking at a log without training on it."""

import logging
from typing import Any

import numpy as np
import polars as pl

from fraudsieve.arrays import Ints
from fraudsieve.detector import output
from fraudsieve.errors import InputError
from fraudsieve.evaluation import summaries
from fraudsieve.features.plan import Plan, make_plan
from fraudsieve.features.table import FeatureTable
from fraudsieve.io.read import Data
from fraudsieve.io.tables import SetAside, Table
from fraudsieve.messages import Message, Option
from fraudsieve.payments.loading import load_log, load_rows
from fraudsieve.payments.log import BaseLog, Log
from fraudsieve.payments.side_tables import JoinData
from fraudsieve.report.printable import PrintableInspection
from fraudsieve.settings import Hints

logger = logging.getLogger(__name__)


def inspect(
    data: Data, *, labels: Data | None = None, join: JoinData | None = None, **hints: Any
) -> PrintableInspection:
    """Show the roles that training would find, and what it would leave out.

    Parameters
    ----------
    data
        A pandas or Polars frame, a path, or a list of them.
    labels
        Chargebacks that stand apart from the payments.
    join
        Tables of customers, cards or merchants, as in `Detector.fit`.
    **hints
        The settings of `Hints`.

    Examples
    --------
    >>> import fraudsieve
    >>> fraudsieve.inspect(fraudsieve.simulate(2000)).entities
    ['card_id', 'terminal_id', 'device_id']
    """
    loaded = load_log(data, Hints(**hints), labels, join=join)
    return PrintableInspection.of(summaries.inspection(loaded.log, loaded))


def build_features(
    data: Data, *, labels: Data | None = None, join: JoinData | None = None, **hints: Any
) -> Any:
    """Compute the derived features of each row, for use in other tools.

    Nothing is fitted or chosen by the labels, so any later split of the result is honest. The
    entities are therefore those that names or `entity` give, and none are searched for.

    Parameters
    ----------
    data, labels, join, **hints
        As in `inspect`.

    Returns
    -------
    DataFrame
        Each row's id and features, in the order of the input.

    Examples
    --------
    >>> import fraudsieve
    >>> "card_id.count_1d" in fraudsieve.build_features(fraudsieve.simulate(2000))
    True
    """
    loaded, places, id_tables = load_rows(data, Hints(**hints), labels, join=join, with_ids=True)
    positions = _positions(id_tables)
    ids = output.Carried.of(id_tables, loaded.log.schema, positions).ids
    for reason, rows in loaded.set_aside.items():
        if reason is not SetAside.IN_TWO_FILES:
            logger.warning("%s rows get no features: %s", f"{rows:,}", reason.description)
    features = features_frame(derived_plan(loaded.log, loaded.usable), loaded.log, places)
    return output.like_input(ids.drop(output.POSITION).hstack(features), data, positions)


def _positions(tables: list[Table]) -> Ints:
    """Number the tables' rows by their positions in the input, where rows were set aside too."""
    positions = []
    start = 0
    for table in tables:
        positions.append(start + table.row_numbers.to_numpy().astype(np.int64))
        start += len(table.frame) + sum(map(len, table.set_aside.values()))
    return np.concatenate(positions)


def derived_plan(log: BaseLog, rows: Ints) -> Plan:
    """Choose the features of a log, less those that are its columns as they stand."""
    whole = make_plan(log, rows, log.is_fraud[rows])
    plan = Plan([feature for feature in whole.row_features if not feature.is_copy], whole.groups)
    if plan.width == 0:
        options = Message(Option("time"), " and ", Option("amount"))
        raise InputError("Features need a time or an amount. Name them with ", options, ".")
    return plan


def features_frame(plan: Plan, log: Log, places: Ints) -> pl.DataFrame:
    """Compute the features of the payments at these places of the log, which may repeat."""
    rows, picks = np.unique(places, return_inverse=True)
    columns = zip(plan.names, FeatureTable(plan, log, rows).take().T, strict=True)
    return pl.DataFrame(
        [pl.Series(name, values[picks], nan_to_null=True) for name, values in columns]
    )
