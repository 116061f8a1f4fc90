import polars as pl
import pytest

from fraudsieve import InputError
from fraudsieve.payments.loading import load_log, load_rows
from fraudsieve.settings import Hints


def frame(*rows, schema=("id", "time", "amount", "is_fraud")):
    return pl.DataFrame(rows, schema, orient="row").with_columns(time="2025-01-" + pl.col("time"))


def labels_of(data, labels=None):
    return load_log(data, Hints(), labels).log.label.tolist()


def test_a_payment_in_two_files_counts_once_and_the_newer_label_wins():
    old = frame(("a", "01", 5, 0), ("b", "02", 6, 1), ("c", "03", 7, 1))
    new = frame(("a", "01", 5, 1), ("b", "02", 6, None), ("c", "03", 7, 0), ("d", "04", 8, 0))
    assert labels_of([old, new]) == labels_of([new, old]) == [1, 1, 0, 0]


def test_without_ids_payments_match_by_content_and_repeats_stay():
    one = frame(("a", "01", 5, 0), ("b", "01", 5, 0), ("c", "02", 5, 0)).drop("id")
    found, places, _ = load_rows([one, one[1:]], Hints())
    assert len(found.log) == 3
    assert set(places[3:]) <= set(places[:3])


def test_ids_that_start_again_in_each_file_are_not_merged():
    with pytest.raises(InputError, match="different times"):
        labels_of([frame((1, "01", 5, 0)), frame((1, "02", 6, 0))])


def test_a_file_without_the_label_column_is_not_taken_as_unlabelled():
    with pytest.raises(InputError, match="lacks the label column"):
        labels_of([frame((1, "01", 5, 0)), frame((2, "02", 6, 0)).drop("is_fraud")])


def test_an_absurd_amount_is_refused():
    with pytest.raises(InputError, match=r"row 2: .* largest amount"):
        labels_of(frame((1, "01", "5", 0), (2, "02", "1e999", 0)))


def test_one_blank_id_leaves_the_others_matched_by_id():
    days = [(f"p{day}", f"{day:02}", day, 0) for day in range(1, 30)]
    old = frame(*days, (None, "30", 5, 0))
    assert len(labels_of([old, old[10:20].with_columns(pl.col("amount") + 1)])) == 30
