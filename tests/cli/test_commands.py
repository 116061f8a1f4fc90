import io
import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest


@pytest.fixture
def files(command, detector, past, later):
    detector.save("model")
    past.write_parquet("past.parquet")
    later.write_csv("later.csv")


def test_demo_then_the_command_that_it_suggests(command):
    status, out, err = command("demo")
    assert status == 0
    assert "Average precision" in out
    assert "Fitting" in err
    assert len(pl.read_csv("fraudsieve-demo/alerts.csv")) > 0
    status, out, _ = command(*err.rpartition("Try next:")[2].split()[1:])
    assert status == 0
    assert "card testing" in out


def test_demo_leaves_a_strangers_folder_alone(command):
    Path("history.csv").write_text("mine")
    assert command("demo", "-o", ".")[0] == 2
    assert Path("history.csv").read_text() == "mine"


def test_simulate_inspect_train_and_features(command):
    assert command("simulate", "-o", "log.csv", "--rows", 12_000, "--seed", 2)[0] == 0
    assert json.loads(command("inspect", "log.csv", "--json")[1])["log"]["payments"] == 12_000

    options = ["--entity", "card_id+category", "--ignore", "device_id", "--label-delay", "2d"]
    status, out, _ = command("train", "log.csv", "-o", "m", *options, "--review-cost", 5, "--json")
    summary = json.loads(out)
    assert status == 0
    assert summary["layout"]["entities"][:2] == ["card_id+category", "card_id"]
    assert summary["metrics"]["savings"] > 0
    assert Path("m/report.html").exists()

    assert command("features", "log.csv", "-o", "f.parquet", *options)[0] == 0
    assert "card_id+category.count_1d" in pl.read_parquet("f.parquet").columns


@pytest.mark.usefixtures("files")
def test_score_prints_csv_or_writes_a_file(command, scores):
    arguments = ["score", "model", "later.csv", "--history", "past.parquet"]
    assert pl.read_csv(io.StringIO(command(*arguments)[1]), schema=scores.schema).equals(scores)
    assert command(*arguments, "-o", "out.parquet")[:2] == (0, "")
    assert pl.read_parquet("out.parquet").equals(scores)


@pytest.mark.usefixtures("files")
def test_kept_text_cannot_become_a_formula(command, later):
    later.with_columns(note=pl.lit("=1+1"), change=pl.lit("-12.50")).write_csv("later.csv")
    keep = ["--keep", "note", "--keep", "change", "--alerts-only"]
    out = command("score", "model", "later.csv", "--history", "past.parquet", *keep)[1]
    assert out.splitlines()[1].endswith(",'=1+1,-12.50")


@pytest.mark.usefixtures("files")
def test_evaluate_prints_and_writes_a_report(command, later):
    arguments = ["model", "later.csv", "--history", "past.parquet", "--report", "r.html", "--json"]
    assert json.loads(command("evaluate", *arguments)[1])["metrics"]["payments"] == len(later)
    assert "Average precision" in Path("r.html").read_text()


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("score model later.csv -o out.csv", "--history"),
        ("score model later.csv --cold-start -o later.csv", "one of the inputs"),
        ("score model later.csv --cold-start -o out.xlsx", ".csv or .parquet"),
        ("score model later.csv --cold-start --keep nothing", "'nothing'"),
        ("score later.csv model", "not a fraudsieve model"),
        ("train nowhere.csv -o new", "nowhere.csv does not exist"),
        ("train past.parquet -o .", "not a fraudsieve model"),
        ("train past.parquet -o model --label amount", "amount"),
        ("train past.parquet -o model --precision 0.9999", "out of reach"),
        ("train past.parquet -o new --recall high", "--recall"),
        ("train past.parquet", "--output"),
        ("tarin", "train"),
    ],
)
def test_bad_input_exits_with_2_and_changes_nothing(command, line, cause):
    def snapshot():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before = snapshot()
    status, out, err = command(*line.split())
    assert (status, out) == (2, "")
    assert cause in err.rpartition("error: ")[2]
    assert snapshot() == before


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", ["numpy", "polars"]),
        ("score model later.csv --cold-start", ["lightgbm", "jinja2"]),
    ],
)
def test_a_command_imports_only_what_it_needs(line, unwanted):
    call = [sys.executable, "-X", "importtime", "-m", "fraudsieve", *line.split()]
    imports = subprocess.run(call, capture_output=True, text=True, check=True).stderr.split()
    assert not set(unwanted) & set(imports)
