"""How many other payers a device, terminal or address has seen lately.

Only the latest `SCAN_CAP` payments of the window are read, so the count is a lower bound.
"""

from fraudsieve.arrays import Matrix
from fraudsieve.features.families.distinct_counts import count_others
from fraudsieve.features.feature import Feature, counted, last
from fraudsieve.features.history.interface import History


def features(noun: str, windows: tuple[int, ...]) -> list[Feature]:
    """Describe the column. There is one window."""
    return [
        Feature(
            name="other_payers",
            title=f"other payers in the {noun}'s latest payments",
            sentence=f"this {noun} was seen with at least {{}} in {last(windows[0])}",
            show=counted("other payer"),
            zero=f"no other payer found in this {noun}'s latest payments",
            blank=f"the {noun} is blank",
        )
    ]


def fill(history: History, windows: tuple[int, ...], out: Matrix) -> None:
    """Write each query's feature into its row of `out`."""
    count_others(history.timeline, history.payers, False, windows[0], out)
