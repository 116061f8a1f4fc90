"""How many other customers a card, device or address has seen lately.

As in `other_payers`, the count is a lower bound.
"""

import numpy as np

from fraudsieve.arrays import Floats, Matrix
from fraudsieve.features.families.distinct_counts import count_others
from fraudsieve.features.feature import Feature, counted, last
from fraudsieve.features.history.interface import History, Numbers
from fraudsieve.features.history.timeline import SUM
from fraudsieve.payments.entities import NOBODY
from fraudsieve.schema.schema import Schema

_EXACT_IN_A_FLOAT = 2**52


def features(noun: str, windows: tuple[int, ...]) -> list[Feature]:
    """Describe the column. There is one window."""
    return [
        Feature(
            name="other_customers",
            title=f"other customers in the {noun}'s latest payments",
            sentence=f"this {noun} was seen with at least {{}} in {last(windows[0])}",
            show=counted("other customer"),
            zero=f"no other customer found in this {noun}'s latest payments",
            blank=f"the {noun} is blank",
        )
    ]


def series(payments: Numbers, schema: Schema) -> list[Floats]:
    """List each payment's customer as a number, which the running totals then hold as a step."""
    assert schema.customer is not None
    keys = payments.keys(schema.customer)
    return [np.where(keys == NOBODY, NOBODY, keys % _EXACT_IN_A_FLOAT).astype(np.float64)]


def fill(history: History, windows: tuple[int, ...], out: Matrix) -> None:
    """Write each query's feature into its row of `out`."""
    totals = history.totals(series)[0, :, SUM]
    count_others(history.timeline, totals, True, windows[0], out)
