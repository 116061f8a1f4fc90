"""Converting amounts to one currency, by the factors that a schema keeps."""

import numpy as np

from fraudsieve.arrays import Floats
from fraudsieve.payments.batch import Columns
from fraudsieve.schema.schema import Money, Schema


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
    factors = np.where(np.isnan(factors), money.usual_factor, factors)
    return np.where(is_unknown, np.nan, written * factors)


def count_without_rate(payments: Columns, money: Money | None) -> int:
    """Count the payments whose currency has no factor."""
    if money is None or money.column is None:
        return 0
    return int(np.isinf(payments.encode(money.column, money.factors, other=np.inf)).sum())
