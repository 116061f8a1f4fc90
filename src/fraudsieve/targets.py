"""Which class of an estimator's target is the fraud."""

from typing import Any

from numpy.typing import NDArray


def fraud_label(classes: NDArray[Any]) -> Any:
    """Return the class called "fraud", else the greatest. The classes must be sorted."""
    for label in classes:
        if str(label).lower() == "fraud":
            return label
    return classes[-1]
