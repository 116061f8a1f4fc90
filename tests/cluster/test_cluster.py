"""A real scheduler and two worker processes on the loopback address, against one machine."""

import json
import logging
import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from random_rules import few_examples, rule_files

import fraudsieve
from fraudsieve.cluster import cluster as client
from fraudsieve.cluster import drafts, remote_files, workers
from fraudsieve.decisions.rules.rule_file import parse_rule_file


class Processes:
    def __init__(self, folder):
        self.folder, self.started, file = folder, [], folder / "scheduler.json"
        self.start(
            "scheduler", "--port", 0, "--scheduler-file", file, "--dashboard-address", "127.0.0.1:0"
        )
        while not (file.exists() and file.read_text().endswith("}")):
            assert self.started[0].poll() is None
            time.sleep(0.1)
        self.address = json.loads(file.read_text())["address"]

    def start(self, *words, **options):
        line = [
            sys.executable,
            "-m",
            "dask",
            *map(str, words),
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        self.started.append(
            subprocess.Popen(line, cwd=self.folder, stderr=subprocess.DEVNULL, **options)
        )

    def add_worker(self, **options):
        self.start(
            "worker",
            self.address,
            "--no-nanny",
            "--nthreads",
            1,
            "--dashboard-address",
            "127.0.0.1:0",
            **options,
        )

    def stop(self):
        for process in self.started:
            process.kill()
            process.wait()

    def wait_for_two(self):
        with fraudsieve.Cluster(self.address) as cluster:
            cluster._workers.client.wait_for_workers(2, timeout=60)


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    processes = Processes(tmp_path_factory.mktemp("dask"))
    try:
        processes.add_worker()
        processes.add_worker()
        processes.wait_for_two()
        yield processes
    finally:
        processes.stop()


@pytest.fixture
def scheduler(tmp_path_factory):
    """A scheduler of the test's own, with no worker yet."""
    processes = Processes(tmp_path_factory.mktemp("dask"))
    yield processes
    processes.stop()


@pytest.fixture
def files(command, detector, past, later):
    """Out of order, and with payments that stand in two files."""
    detector.save("model")
    Path("past").mkdir()
    past[:12_000].reverse().write_parquet("past/a.parquet")
    past[11_000:].write_parquet("past/b.parquet")
    later.sample(fraction=1, shuffle=True, seed=0).write_parquet("later.parquet")


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    "line",
    [
        "score model later.parquet --history past --keep card_id --let-through 0.5",
        "score model later.parquet past/b.parquet --history past --alerts-only",
        "features past later.parquet --entity card_id+category",
    ],
)
def test_the_results_are_one_machines(dask, command, line):
    assert command(*line.split(), "-o", "here.parquet")[0] == 0
    assert command(*line.split(), "-o", "there.parquet", "--cluster", dask.address)[0] == 0
    assert pl.read_parquet("there.parquet").equals(pl.read_parquet("here.parquet"))
    assert not list(Path().glob(".there*"))


@few_examples(3)
@given(st.data())
def test_random_rules_decide_as_on_one_machine(dask, detector, past, later, tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("rules")
    past.write_parquet(folder / "past.parquet")
    later[:400].reverse().write_parquet(folder / "later.parquet")
    options = {
        "history": folder / "past.parquet",
        "rules": parse_rule_file(data.draw(rule_files(later[:400]))),
    }
    here = detector.score(folder / "later.parquet", **options)
    with fraudsieve.Cluster(dask.address) as cluster:
        cluster.score(detector, folder / "later.parquet", folder / "there.parquet", **options)
    assert pl.read_parquet(folder / "there.parquet").equals(here)
    assert here["rule"].n_unique() > 5


@pytest.mark.usefixtures("files")
def test_training_gives_the_same_model_and_the_client_reads_no_payment(dask, command, monkeypatch):
    here = command("train", "past", "-o", "here", "--json")[1]
    monkeypatch.delattr("fraudsieve.io.read.Scan.read")
    assert command("train", "past", "-o", "there", "--json", "--cluster", dask.address)[1] == here
    assert Path("there/model.json").read_text() == Path("here/model.json").read_text()


def test_a_raw_export_gives_one_machines_model_and_scores(dask, command, shop, shop_scores):
    shop.past.write_parquet("past.parquet")
    shop.later.write_parquet("later.parquet")
    shop.disputes.write_csv("disputes.csv")
    shop.join["customers"].write_csv("customers.csv")
    options = ["--labels", "disputes.csv", "--join", "customers.csv", "--cluster", dask.address]
    assert command("train", "past.parquet", "-o", "model", *options)[0] == 0
    line = ["score", "model", "later.parquet", "--history", "past.parquet", "-o", "there.parquet"]
    assert command(*line, *options)[0] == 0
    assert pl.read_parquet("there.parquet").equals(shop_scores)


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("later.parquet -o out.parquet", "no payments from"),
        ("later.parquet --cold-start -o out.csv", ".parquet"),
        ("bad.parquet --cold-start -o out.parquet", "column 'amount', row 3,001"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(dask, command, later, line, cause):
    later.with_columns(later["amount"].cast(str).scatter(3000, "ten")).write_parquet("bad.parquet")
    status, _, error = command("score", "model", *line.split(), "--cluster", dask.address)
    assert (status, cause in error, list(Path().glob("*out*"))) == (2, True, [])


@pytest.mark.usefixtures("files")
def test_a_worker_that_is_killed_midway_changes_nothing(dask, command, monkeypatch):
    class Killer(logging.Handler):
        def emit(self, record):
            if record.getMessage().startswith("  period 2 of"):
                dask.started[1].kill()

    line = ["score", "model", "later.parquet", "--history", "past", "-o"]
    command(*line, "here.parquet")
    monkeypatch.setattr(remote_files, "PART_ROWS", 300)
    monkeypatch.setattr(client.logger, "handlers", [Killer()])
    assert command(*line, "there.parquet", "--cluster", dask.address)[0] == 0
    assert dask.started[1].wait(5) < 0
    assert pl.read_parquet("there.parquet").equals(pl.read_parquet("here.parquet"))
    dask.add_worker()
    dask.wait_for_two()


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(fraudsieve.InputError, match=r"pip install '\.\[cluster\]'"):
        fraudsieve.Cluster("tcp://127.0.0.1:1")


@pytest.mark.usefixtures("files")
def test_chargebacks_are_judged_against_the_whole_log(dask, command, payments):
    """The first two fifths are dated as their payments are, which is most of the first slices."""
    lag = pl.duration(days=3 * (pl.int_range(pl.len()) > 0.4 * pl.len()))
    payments.filter(is_fraud=1).select("payment_id", date=pl.col("time") + lag).write_csv(
        "labels.csv"
    )
    line = ["features", "past", "--labels", "labels.csv", "-o"]
    command(*line, "here.parquet")
    command(*line, "there.parquet", "--cluster", dask.address)
    assert pl.read_parquet("there.parquet").equals(pl.read_parquet("here.parquet"))
    Path("labels.csv").write_text("payment_id\nnobody\n")
    assert "No id in --labels" in command(*line, "there.parquet", "--cluster", dask.address)[2]


SCORE = ["score", "model", "later.parquet", "--history", "past", "-o", "out.parquet", "--cluster"]


def on_progress(monkeypatch, action):
    """Calls the action when the first of many periods is done."""

    class Handler(logging.Handler):
        def emit(self, record):
            if record.getMessage().startswith("  period 1 of"):
                action()

    monkeypatch.setattr(remote_files, "PART_ROWS", 100)
    monkeypatch.setattr(client.logger, "handlers", [Handler()])


@pytest.mark.usefixtures("files")
def test_sigterm_leaves_no_draft_although_the_workers_go_on(dask, command, monkeypatch):
    on_progress(monkeypatch, lambda: signal.raise_signal(signal.SIGTERM))
    assert command(*SCORE, dask.address)[0] == 143
    with fraudsieve.Cluster(dask.address) as cluster:  # each worker has one thread, so it is done
        cluster._workers.client.gather(cluster._workers.client.map(time.sleep, [0.5, 0.6]))
    assert list(Path().glob("*out*")) == []


def test_a_late_worker_cannot_bring_the_draft_folder_back(tmp_path):
    with drafts.draft_folder(tmp_path / "out.parquet") as folder:
        draft = drafts.write_draft(pl.LazyFrame({"a": [1]}), folder)
        others = stat.S_IWOTH | stat.S_IXOTH | stat.S_IROTH
        assert folder.stat().st_mode & others == stat.S_IWOTH | stat.S_IXOTH
        assert draft.stat().st_mode & stat.S_IROTH
    with pytest.raises(fraudsieve.InputError, match="cannot write"):
        drafts.write_draft(pl.LazyFrame({"a": [1]}), folder)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.usefixtures("files")
def test_a_worker_with_another_polars_is_refused(scheduler, command, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import polars; polars.__version__ = '1.0'")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    scheduler.add_worker(env=os.environ | {"PYTHONPATH": path})
    status, _, error = command(*SCORE, scheduler.address)
    assert (status, "A worker has polars 1.0" in error) == (2, True)


@pytest.mark.usefixtures("files")
def test_one_worker_trains_and_its_death_ends_the_wait(scheduler, command, monkeypatch):
    scheduler.add_worker()
    assert command("train", "later.parquet", "-o", "one", "--cluster", scheduler.address)[0] == 0
    monkeypatch.setattr(workers, "SECONDS_WITHOUT_WORKERS", 1)
    on_progress(monkeypatch, scheduler.started[1].kill)
    status, _, error = command(*SCORE, scheduler.address)
    assert (status, "no worker" in error, list(Path().glob("*out*"))) == (2, True, [])


def test_a_death_between_a_task_and_its_result_ends_the_wait(scheduler, monkeypatch):
    scheduler.add_worker()
    cluster = workers.Workers(scheduler.address)
    wait_for = cluster._wait_for

    def wait_then_kill(future):
        wait_for(future)
        scheduler.started[1].kill()
        scheduler.started[1].wait()

    monkeypatch.setattr(cluster, "_wait_for", wait_then_kill)
    monkeypatch.setattr(workers, "SECONDS_WITHOUT_WORKERS", 1)
    monkeypatch.setattr(workers, "_SECONDS_TO_FETCH", 1)
    with cluster.client, pytest.raises(fraudsieve.InputError, match="no worker"):
        cluster.run(abs, -1)
