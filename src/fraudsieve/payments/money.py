"""Converting amounts to one currency, by the factors that a schema keeps."""

import logging

import numpy as np

from fraudsieve.arrays import Floats
from fraudsieve.payments.batch import Columns
from fraudsieve.payments.log import FrameColumns
from fraudsieve.schema.schema import Schema

logger = logging.getLogger(__name__)


def converted_amounts(payments: Columns, schema: Schema) -> Floats:
    """Convert the written amounts. A blank amount, or a currency without a rate, gives NaN."""
    written = payments.numbers(schema.amount)
    money = schema.money
    if money is None:
        return written
    if money.column is None:
        return written * money.usual_factor
    factors = payments.encode(money.column, money.factors, other=np.inf)
    is_unknown = factors == np.inf
    is_whole_log = isinstance(payments, FrameColumns)  # the service warns once, as it reads
    if is_whole_log and is_unknown.any():
        logger.warning(
            "%s payments are in a currency for which the model has no rate. Their amounts count "
            "as blank until it is trained again.",
            f"{is_unknown.sum():,}",
        )
    factors = np.where(np.isnan(factors), money.usual_factor, factors)
    return np.where(is_unknown, np.nan, written * factors)
