"""One family's features by name."""

from types import SimpleNamespace

import numpy as np
import pytest

from fraudsieve.durations import DAY, HOUR
from fraudsieve.features.families import velocity
from fraudsieve.features.families.by_name import feature_values
from fraudsieve.features.history.timeline import MONEY, arrange, totals


@pytest.mark.parametrize(
    ("rows", "counts", "averages"),
    [([3], [2], [15]), ([3, 2, 0], [2, np.nan, 0], [15, np.nan, np.nan])],
)
def test_each_name_has_one_value_a_payment(rows, counts, averages):
    cards = np.array([0, 0, -1, 0], np.int32)
    amounts = np.array([10.0, 20.0, 30.0, 40.0])
    timeline = arrange(cards, np.arange(4) * HOUR, np.array(rows))
    running = totals([amounts[timeline.row] * MONEY])
    history = SimpleNamespace(timeline=timeline, totals=lambda series: running)

    values = feature_values(velocity, [history], (DAY,), len(rows))

    np.testing.assert_array_equal(values["count_1d"], counts)
    np.testing.assert_array_equal(values["average_amount_1d"], averages)
