"""Known frauds of a terminal or merchant, less those that point at the payer.

A fraud far above its payer's usual amount suggests a stolen card. One of an ordinary amount
suggests that the place where it was made is compromised. So these are the features of
`known_fraud`, with the unusually large frauds counted as neither fraud nor genuine.
"""

from fraudsieve.arrays import Flags, Matrix
from fraudsieve.features.families import known_fraud, usual_amount
from fraudsieve.features.families.by_name import feature_values
from fraudsieve.features.feature import Feature
from fraudsieve.features.history.interface import Histories, History


def features(noun: str, windows: tuple[int, ...]) -> list[Feature]:
    """Describe the columns, which are those of `known_fraud` under other names."""
    return [
        feature._replace(name=f"ordinary_{feature.name}")
        for feature in known_fraud.features(noun, windows, caveat=", unusually large frauds aside")
    ]


def fill(history: History, windows: tuple[int, ...], out: Matrix) -> None:
    """Mark the unusually large frauds, and write each query's features from the others."""
    history.excuse(_is_unusually_large, windows[-1])
    known_fraud.fill(history, windows, out, skip_marked=True)


def _is_unusually_large(payers: Histories, fraud_count: int, window: int) -> Flags:
    """Compare each fraud with what was usual for its payer at the time."""
    windows = (0, window)  # the recent payments are not needed
    values = feature_values(usual_amount, payers.pieces, windows, fraud_count)
    return values["amount_to_usual"] > usual_amount.UNUSUAL
