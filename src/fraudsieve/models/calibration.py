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

    def shifted_for_refit(self, before: Floats, after: Floats) -> "Calibration":
        """Shift the line for a refitted model, from both models' margins on the same rows.

        The highest twentieth of the margins keeps its mean log-odds.
        """
        n_top = len(before) // 20 + 1
        shift = (np.sort(before)[-n_top:] - np.sort(after)[-n_top:]).mean()
        return Calibration(self.slope, self.intercept + self.slope * float(shift))


def calibrate(margin: Floats, fraud: Flags) -> Calibration:
    """Fit the curve on rows that the model has not seen, at their natural fraud rate."""
    from scipy.optimize import minimize  # slow to import, and scoring does without it

    n_frauds = fraud.sum()
    n_genuine = (~fraud).sum()
    # Targets short of 0 and 1 keep the slope finite when the classes do not overlap.
    target = np.where(fraud, (n_frauds + 1) / (n_frauds + 2), 1 / (n_genuine + 2))
    centre = margin.mean()
    centred = margin - centre

    def loss_and_gradient(line: Floats) -> tuple[float, Floats]:
        slope, intercept = line
        log_odds = slope * centred + intercept
        softplus = np.logaddexp(0, log_odds)
        error = np.exp(log_odds - softplus) - target
        loss = (softplus - target * log_odds).sum()
        gradient = np.array([(error * centred).sum(), error.sum()])
        return loss / n_frauds, gradient / n_frauds

    start = [1.0, np.log(n_frauds / n_genuine)]
    bounds = [(_MIN_SLOPE, _MAX_SLOPE), (None, None)]
    slope, intercept = minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
    return Calibration(float(slope), float(intercept - slope * centre))
