"""How the command ends when something goes wrong."""

import signal
import subprocess
import sys

import polars as pl
import pytest

import fraudsieve
from fraudsieve.cli.signals import Terminated

SIGNAL_WHILE_WRITING = """
import signal, sys
from fraudsieve.cli import main
from fraudsieve.io import write

def write_csv(frame, file):
    file.write(b"half")
    signal.raise_signal({number})

signal.signal(signal.SIGINT, signal.default_int_handler)
write.write_csv = write_csv
main()
"""


@pytest.fixture
def fail_with(command, monkeypatch):
    """Runs a command that raises the error."""

    def call(error):
        def simulate(*arguments, **options):
            raise error

        monkeypatch.setattr(fraudsieve, "simulate", simulate)
        return command("simulate", "-o", "log.csv")

    return call


@pytest.mark.parametrize("kind", [ValueError, pl.exceptions.PanicException])
def test_a_crash_exits_with_70_and_a_traceback_without_card_numbers(fail_with, kind):
    error = kind("cannot cast 4111111111111111")
    error.__cause__ = KeyError("5500 0000 0000 0004")
    status, out, err = fail_with(error)
    assert (status, out) == (70, "")
    assert "Traceback" in err
    assert "cannot cast ************1111" in err
    assert "'**** **** **** 0004'" in err


@pytest.mark.parametrize(("interrupt", "status"), [(KeyboardInterrupt, 130), (Terminated, 143)])
def test_an_interrupt_that_compiled_code_wraps_is_no_crash(fail_with, interrupt, status):
    error = SystemError("returned a result with an exception set")
    error.__context__ = interrupt()
    assert fail_with(error) == (status, "", "")


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_no_draft(tmp_path, number, status):
    script = SIGNAL_WHILE_WRITING.format(number=int(number))
    call = [sys.executable, "-c", script, "simulate", "-o", "log.csv", "--rows", "5000"]
    process = subprocess.run(call, cwd=tmp_path, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (status, "")
    assert list(tmp_path.iterdir()) == []


def test_the_handler_of_sigterm_is_put_back(command):
    handler = signal.getsignal(signal.SIGTERM)
    command("--help")
    assert signal.getsignal(signal.SIGTERM) == handler
