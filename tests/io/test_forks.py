"""A forked child answers or is refused, and never hangs."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")

PROGRAM = """
import multiprocessing
import sys

import polars as pl

def read():
    from fraudsieve import InputError
    from fraudsieve.io.read import read_tables

    try:
        print(len(read_tables(sys.argv[1])[0].frame))
    except InputError as error:
        print(error)

{in_parent}
child = multiprocessing.get_context("fork").Process(target=read)
child.start()
child.join(60)
child.kill()
"""


@pytest.mark.parametrize(
    ("in_parent", "answer"),
    [
        ("import fraudsieve.io.read", "500"),
        ("read()", "'spawn'"),
        ("pl.read_parquet(sys.argv[1]).sort('amount')", "'spawn'"),
    ],
)
def test_a_forked_child(payments, tmp_path, in_parent, answer):
    path = tmp_path / "log.parquet"
    payments.head(500).write_parquet(path)
    command = [sys.executable, "-u", "-c", PROGRAM.format(in_parent=in_parent), path]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert answer in output.splitlines()[-1]
