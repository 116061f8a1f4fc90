"""States that were written earlier, with the export and the later answers that they gave then.

`state-1-labels-and-swap`, which 0.2.0 wrote, and `state-2` went through the same steps: a history
with blank and repeated ids, labels with and without times, a correction, late and repeated
payments, and a swap to a model that blocks.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fraudsieve
from fraudsieve import InputError, Service

STORED = Path(__file__).parents[1] / "stored"
MODEL = STORED / "model-1-boosted"
NEW = pl.read_parquet(STORED / "payments.parquet")[2300:]
FORMAT_1 = "state-1-labels-and-swap"


@pytest.fixture
def copy_of(tmp_path, monkeypatch):
    monkeypatch.setenv("FRAUDSIEVE_KEY", "a key for this test alone")
    return lambda name: shutil.copytree(STORED / name, tmp_path / name)


def assert_exports_as_it_did(state):
    export = fraudsieve.export(state).drop("fraudsieve_state")
    assert export.drop_in_place("fraudsieve_chance").drop_nulls().is_in([0.0, 1.0]).all()
    is_assumed = export.drop_in_place("fraudsieve_label_source").eq_missing("assumed")
    assert is_assumed.equals(export["fraudsieve_assumed"])
    assert_frame_equal(export, pl.read_parquet(state / "export.parquet"), check_exact=True)


def format_of(state):
    with closing(sqlite3.connect(state / "state.sqlite")) as connection:
        return connection.execute("pragma user_version").fetchone()[0]


def test_a_state_of_format_1_goes_on(copy_of):
    """It holds the history and the first 100 new payments."""
    state = copy_of("state-1")
    with Service(MODEL, state) as service:
        scores = [answer["score"] for answer in service.score(NEW.to_dicts())]
    expected = pl.read_parquet(STORED / "scores.parquet")["boosted"].to_list()
    assert scores == pytest.approx(expected, rel=1e-6)
    assert fraudsieve.export(state)["fraudsieve_score"].count() == len(NEW)


@pytest.mark.parametrize("name", [FORMAT_1, "state-2"])
def test_a_stored_state_gives_the_export_and_the_answers_that_it_gave(copy_of, name):
    state = copy_of(name)
    content = (state / "state.sqlite").read_bytes()
    assert_exports_as_it_did(state)
    assert (state / "state.sqlite").read_bytes() == content

    with Service(MODEL, state) as service:
        assert_exports_as_it_did(state)
        answers = pl.DataFrame(service.score(NEW[190:].to_dicts()), infer_schema_length=None)
    assert format_of(state) == 2
    expected = pl.read_parquet(state / "answers.parquet")
    assert_frame_equal(answers.drop("model", "reasons"), expected.drop("model", "reasons"))
    assert_frame_equal(answers[:10], expected[:10], check_exact=True)  # repeats


def test_format_1_is_exported_while_its_service_writes(copy_of):
    state = copy_of(FORMAT_1)
    with closing(sqlite3.connect(state / "state.sqlite", isolation_level=None)) as writer:
        writer.execute("update payments set score = 0.5 where score is not null")
        writer.executescript("begin immediate; delete from payments")
        scores = fraudsieve.export(state)["fraudsieve_score"].drop_nulls()
    assert scores.to_list() == [0.5] * 202


@pytest.mark.parametrize("name", [FORMAT_1, "state-2"])
def test_a_folder_that_cannot_be_written_is_exported(copy_of, name, monkeypatch):
    state = copy_of(name)
    state.chmod(0o555)
    monkeypatch.setattr(os, "access", lambda *_: False)  # as it says to anyone but root
    changed_at = state.stat().st_mtime_ns
    assert_exports_as_it_did(state)
    assert state.stat().st_mtime_ns == changed_at
    state.chmod(0o755)


def test_a_refused_start_leaves_format_1(copy_of, monkeypatch):
    state = copy_of(FORMAT_1)
    monkeypatch.setenv("FRAUDSIEVE_KEY", "not the one")
    with pytest.raises(InputError, match="another key"):
        Service(MODEL, state)
    assert format_of(state) == 1
    assert_exports_as_it_did(state)


def test_a_kill_before_the_migration_commits_loses_nothing(copy_of):
    state = copy_of(FORMAT_1)
    program = """
import os, pathlib, sys
from fraudsieve.store import folder
from fraudsieve.store.events import HistoryImport
with folder.starting(pathlib.Path(sys.argv[1])) as store:
    store.connection.execute("pragma cache_size = 1")  # so that pages reach the disk
    store.append([HistoryImport(list(range(100_000)))])
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", program, state]).returncode == 9
    assert (state / "state.sqlite-wal").stat().st_size > 0
    assert format_of(state) == 1
    Service(MODEL, state).close()
    assert_exports_as_it_did(state)


def test_a_label_that_format_1_held_back_can_be_corrected(copy_of):
    state = copy_of(FORMAT_1)
    payment = NEW.row(4, named=True)  # reported after an hour, and known after two days
    with Service(MODEL, state) as service:
        time = payment["time"] + timedelta(hours=2)
        service.label({"id": payment["payment_id"], "fraud": False, "time": time})
    assert fraudsieve.export(state).filter(payment_id=payment["payment_id"])["is_fraud"][0] == 0
