"""A file is written whole or not at all, and no draft stays behind."""

import signal
import subprocess
import sys

import pytest

from fraudsieve import InputError
from fraudsieve.io.atomic import replacing

TERMINATED_WRITER = """
import pathlib, signal, sys
from fraudsieve.io.atomic import replacing

with replacing(pathlib.Path(sys.argv[1])):
    signal.raise_signal(signal.SIGTERM)
"""


def write(path, error=None):
    with replacing(path) as file:
        file.write(b"new")
        if error:
            raise error


@pytest.mark.parametrize(
    ("error", "raised"), [(OSError, InputError), (KeyboardInterrupt, KeyboardInterrupt)]
)
def test_a_failure_leaves_only_the_old_file(tmp_path, error, raised):
    path = tmp_path / "out.csv"
    path.write_bytes(b"old")
    with pytest.raises(raised):
        write(path, error)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_sigterm_leaves_no_draft(tmp_path):
    writer = subprocess.run([sys.executable, "-c", TERMINATED_WRITER, tmp_path / "out.csv"])
    assert writer.returncode == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


def test_the_handler_of_sigterm_is_put_back(tmp_path):
    handler = signal.getsignal(signal.SIGTERM)
    write(tmp_path / "out.csv")
    assert signal.getsignal(signal.SIGTERM) is handler


def test_the_longest_name_is_written_and_a_longer_one_refused(tmp_path):
    longest = tmp_path / ("a" * 255)
    write(longest)
    with pytest.raises(InputError, match="Cannot write"):
        write(tmp_path / ("a" * 256))
    assert list(tmp_path.iterdir()) == [longest]
