"""From a model's margin to a probability, by a rising logistic curve (Platt's method)."""

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Floats

_MIN_SLOPE = 0.01  # above zero, so that calibration never changes a ranking
_MAX_SLOPE = 5


class Calibration(msgspec.Struct, frozen=True):
    """The line that turns a margin into the log-odds of fraud."""

    slope: float
    intercept: float

    def __call__(self, margin: Floats) -> Floats:
        """Turn margins into probabilities."""
        log_odds = self.slope * margin + self.intercept
        return np.exp(-np.logaddexp(0, -log_odds))

    def shifted(self, shift: float) -> "Calibration":
        """Make the line for a model whose margins need this added to them."""
        return Calibration(self.slope, self.intercept + self.slope * shift)


def shift_between(reference: Floats, other: Floats) -> float:
    """Find what to add to one model's margins, for their highest twentieth to match another's."""
    n_top = len(reference) // 20 + 1
    return float((np.sort(reference)[-n_top:] - np.sort(other)[-n_top:]).mean())


def calibrate(margin: Floats, fraud: Flags, weight: Floats | float = 1) -> Calibration:
    """Fit the curve on rows that the model has not seen, at their natural fraud rate."""
    from scipy.optimize import minimize  # slow to import, and scoring does without it

    n_frauds = (weight * fraud).sum()
    n_genuine = (weight * ~fraud).sum()
    # Targets short of 0 and 1 keep the slope finite when the classes do not overlap.
    target = np.where(fraud, (n_frauds + 1) / (n_frauds + 2), 1 / (n_genuine + 2))
    centre = margin.mean()
    centred = margin - centre

    def loss_and_gradient(line: Floats) -> tuple[float, Floats]:
        slope, intercept = line
        log_odds = slope * centred + intercept
        softplus = np.logaddexp(0, log_odds)
        error = weight * (np.exp(log_odds - softplus) - target)
        loss = (weight * (softplus - target * log_odds)).sum()
        gradient = np.array([(error * centred).sum(), error.sum()])
        return loss / n_frauds, gradient / n_frauds

    start = [1.0, np.log(n_frauds / n_genuine)]
    bounds = [(_MIN_SLOPE, _MAX_SLOPE), (None, None)]
    slope, intercept = minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
    return Calibration(float(slope), float(intercept - slope * centre))
