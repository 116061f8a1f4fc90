"""Every method, sampler and selector, through the command."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import fraudsieve
from fraudsieve.balance import SAMPLERS
from fraudsieve.detector import feature_selection
from fraudsieve.models.methods import METHODS

RECIPES = [f"--method {method}" for method in METHODS]
RECIPES += ["--method recall-rule --reading pseudocode"]
RECIPES += [f"--balance {sampler}" for sampler in SAMPLERS]
RECIPES += ["--select genetic", "--method lda --select exhaustive --balance smote"]


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setattr(feature_selection, "EXHAUSTIVE_FEATURES", 5)


@pytest.mark.parametrize("recipe", RECIPES)
def test_it_trains_saves_loads_scores_and_explains(command, past, later, recipe):
    past.drop("terminal_id", "latitude").write_parquet("past.parquet")
    later.write_parquet("later.parquet")
    options = ["--label-delay", "7d", "--json", *recipe.split()]
    status, out, _ = command("train", "past.parquet", "-o", "model", *options)
    assert status == 0
    assert json.loads(out)["metrics"]["average_precision"] > 0.15
    learnt = json.loads(out)["learnt"]
    assert (learnt["before"] != learnt["after"]) == ("--balance" in recipe)
    status, _, _ = command(
        "score", "model", "later.parquet", "--history", "past.parquet", "-o", "out.parquet"
    )
    assert status == 0
    scores = pl.read_parquet("out.parquet")
    assert scores["score"].mean() == pytest.approx(later["is_fraud"].mean(), rel=0.5)
    assert 0 < scores["reasons"].count() == (scores["decision"] == "review").sum()
    alone = fraudsieve.load("model").score(later[:1], history=past)
    assert alone["score"][0] == pytest.approx(scores["score"][0], rel=1e-9)


@pytest.mark.parametrize("recipe", RECIPES)
def test_random_labels_give_chance(command, recipe):
    log = fraudsieve.simulate(30_000, seed=5).select("time", "category", "amount", "latitude")
    log.with_columns(is_fraud=np.random.default_rng(0).random(len(log)) < 0.05).write_parquet(
        "log.parquet"
    )
    summary = json.loads(command("train", "log.parquet", "-o", "m", "--json", *recipe.split())[1])
    assert summary["metrics"]["roc_auc"] == pytest.approx(0.5, abs=0.06)


def test_the_summary_gives_class_counts_and_the_features_searched(past):
    summary = (
        fraudsieve.Detector(method="tree", balance="smote", select="exhaustive").fit(past).summary_
    )
    learnt = summary.learnt
    assert (
        learnt.before.frauds < learnt.after.frauds == learnt.after.genuine == learnt.before.genuine
    )
    assert learnt.selection.subsets == 31
    assert {item.feature for item in summary.importance} <= set(learnt.selection.chosen)
    for text in (str(summary), summary.to_html()):
        assert f"{learnt.after.frauds:,} frauds" in text
        assert all(name in text for name in learnt.selection.searched)


def test_a_goal_that_a_method_cannot_reach_is_refused(past):
    with pytest.raises(fraudsieve.InputError, match=r"recall=0\.9 is out of reach"):
        fraudsieve.Detector(method="knn", recall=0.9).fit(past)


def test_an_unknown_method_is_refused_with_the_choices(past):
    with pytest.raises(fraudsieve.InputError, match=r"`method` takes one of boosted, .*'svm'"):
        fraudsieve.Detector(method="svm").fit(past)


def test_without_jax_the_network_scores_and_training_names_the_extra(past, tmp_path):
    table = past.select("amount", "category", "is_fraud")
    table.write_csv(tmp_path / "log.csv")
    fraudsieve.Detector(method="deep").fit(table).save(tmp_path / "model")
    script = "import sys; sys.modules['jax'] = None; from fraudsieve.cli import main; main()"

    def run(line):
        call = [sys.executable, "-c", script, *line.split()]
        return subprocess.run(call, cwd=tmp_path, capture_output=True, text=True)

    assert run("score model log.csv").stdout.count("\n") == len(table) + 1
    assert "pip install '.[deep]'" in run("train log.csv -o other --method deep").stderr


def test_a_method_that_keeps_rows_cannot_be_given_ids(past):
    with pytest.raises(fraudsieve.InputError, match="`use` would save"):
        fraudsieve.Detector(method="knn", use="card_id").fit(past)
