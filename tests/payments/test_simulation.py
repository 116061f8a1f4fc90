import os
import subprocess
import sys

import pytest

import fraudsieve


def test_a_seed_fixes_the_log():
    assert fraudsieve.simulate(2000, seed=3).equals(fraudsieve.simulate(2000, seed=3))
    assert not fraudsieve.simulate(2000, seed=3).equals(fraudsieve.simulate(2000, seed=4))


@pytest.mark.parametrize(("rows", "days"), [(100, 150), (100, 1), (5001, 3), (50_000, 400)])
def test_it_has_the_rows_asked_for_in_order_of_time(rows, days):
    log = fraudsieve.simulate(rows, days=days)
    assert len(log) == log["payment_id"].n_unique() == rows
    assert log["time"].is_sorted()
    assert (log["time"].max() - log["time"].min()).days < days


def test_frauds_are_rare_and_no_detector_is_perfect(payments, detector):
    assert 0.01 < payments["is_fraud"].mean() < 0.025
    assert 0.3 < detector.summary_.metrics.average_precision < 0.95


def test_too_many_rows_are_refused_at_once():
    with pytest.raises(fraudsieve.InputError, match="100,000,000"):
        fraudsieve.simulate(10**12)


FORKING_PROGRAM = """
import multiprocessing

import fraudsieve

fraudsieve.simulate(1000)
child = multiprocessing.get_context("fork").Process(target=fraudsieve.simulate)
child.start()
child.join(60)
child.kill()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
def test_a_child_forked_after_polars_has_started_is_refused():
    command = [sys.executable, "-c", FORKING_PROGRAM]
    assert "'spawn' method" in subprocess.run(command, capture_output=True, text=True).stderr
