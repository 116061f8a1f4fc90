import json
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest

import fraudsieve
from fraudsieve import Detector, InputError


@pytest.fixture
def saved(detector, tmp_path):
    detector.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture(scope="module")
def other(past):
    return Detector(seed=1).fit(past.select("amount", "is_fraud"))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_a_loaded_model_is_the_same_without_pickle(
    detector, saved, past, later, scores, monkeypatch
):
    monkeypatch.delattr(pickle, "load")
    loaded = fraudsieve.load(saved)
    assert loaded.summary_ == detector.summary_
    assert loaded.score(later, history=past).equals(scores)


def test_saving_again_replaces_the_model_and_keeps_other_files(saved, other):
    (saved / "notes.txt").write_text("mine")
    other.save(saved)
    assert fraudsieve.load(saved).seed == 1
    assert len([name for name in contents(saved) if not name.startswith(".")]) == 4
    assert (saved / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("failing", [1, 2])
def test_a_failed_save_leaves_the_earlier_model_whole(saved, other, monkeypatch, failing):
    before, calls = contents(saved), iter(range(1, 9))

    def fsync(_):
        if next(calls) == failing:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(InputError, match="No space left"):
        other.save(saved)
    assert before.items() <= contents(saved).items()
    assert fraudsieve.load(saved).seed == 0


@pytest.mark.parametrize("name", ["thesis.txt", "model.json"])
def test_a_folder_that_is_not_a_model_is_never_replaced(detector, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="not a fraudsieve model"):
        detector.save(tmp_path)
    assert contents(tmp_path) == {name: b"{}"}


@pytest.mark.parametrize("pattern", ["model.json", "*.npz"])
def test_a_truncated_file_is_named(saved, pattern):
    file = next(saved.glob(pattern))
    file.write_bytes(file.read_bytes()[:-100])
    with pytest.raises(InputError, match=f"{file.name} is damaged"):
        fraudsieve.load(saved)


def test_a_newer_format_asks_for_an_upgrade(saved):
    (saved / "model.json").write_text(json.dumps({"fraudsieve_format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        fraudsieve.load(saved)


def test_no_card_number_reaches_the_model_or_the_queue(past, tmp_path):
    cards = pl.col("card_id").str.slice(1).cast(int) + 4_111_111_111_000_000
    memo = (
        pl.when(pl.col("amount") > 60)
        .then(pl.lit("card 4111 1111 1111 1111"))
        .otherwise(pl.lit("none given"))
    )
    log = past.with_columns(card_id=cards, memo=memo, c9=cards)
    detector = Detector().fit(log)
    detector.save(tmp_path)
    queue = detector.score(log, keep=["card_id", "memo"], alerts_only=True)
    for content in (*contents(tmp_path).values(), queue.write_csv().encode()):
        assert b"411111111" not in content
        assert b"4111 1111" not in content
    assert queue["card_id"].str.contains(r"^\*{12}\d{4}$").all()


def test_a_model_may_be_laid_out_anew_but_not_changed(saved):
    manifest = json.loads((saved / "model.json").read_text())
    (saved / "model.json").write_bytes(
        json.dumps(manifest, indent=1).replace("\n", "\r\n").encode()
    )
    assert fraudsieve.load(saved).seed == 0
    manifest["policy"]["threshold"] = 0.5
    (saved / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="changed after it was saved"):
        fraudsieve.load(saved)


def paths_in(value, path=()):
    """Every place in a decoded JSON value, of each list only the first and the last."""
    if isinstance(value, dict | list) and value:
        for key in value if isinstance(value, dict) else {0, len(value) - 1}:
            yield (*path, key)
            yield from paths_in(value[key], (*path, key))


def test_no_edit_of_a_model_without_a_checksum_gives_a_crash(tmp_path):
    stored = Path(__file__).parent.parent / "stored"
    folder = shutil.copytree(stored / "model-1-boosted", tmp_path / "model")
    payments = pl.read_parquet(stored / "payments.parquet").tail(60)
    original = (folder / "model.json").read_text()
    outcomes = set()
    for *parents, key in paths_in(json.loads(original) | {"summary": None}):
        for replacement in (None, "x", -1, []):
            manifest = place = json.loads(original)
            for parent in parents:
                place = place[parent]
            place[key] = replacement
            (folder / "model.json").write_text(json.dumps(manifest))
            try:
                fraudsieve.load(folder).score(payments, cold_start=True)
                outcomes.add("scored")
            except InputError:
                outcomes.add("refused")
    assert outcomes == {"scored", "refused"}


def test_a_folder_that_several_write_to_always_holds_a_whole_model(detector, other, saved):
    def save_often(one):
        for _ in range(15):
            one.save(saved)

    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(save_often, one) for one in (detector, other)]
        while not all(writer.done() for writer in writers):
            assert fraudsieve.load(saved).seed in (0, 1)
    assert [writer.exception() for writer in writers] == [None, None]
    assert (saved / "report.html").read_text() == fraudsieve.load(saved).summary_.to_html()
