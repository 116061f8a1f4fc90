import numpy as np
import pytest

from fraudsieve.models.calibration import calibrate


def test_calibration_recovers_the_true_chance():
    rng = np.random.default_rng(0)
    margin = rng.normal(size=200_000)
    line = calibrate(margin, rng.random(len(margin)) < 1 / (1 + np.exp(5 - 2 * margin)))
    assert (line.slope, line.intercept) == pytest.approx((2, -5), abs=0.1)


@pytest.mark.parametrize("sign", [1, -1])
def test_calibration_rises_strictly_whatever_the_rows_say(sign):
    margin = np.linspace(-8, 8, 500)
    score = calibrate(margin, sign * margin > 7)(margin)
    assert (np.diff(score) > 0).all()
    assert 0 < score[0] < score[-1] < 1
