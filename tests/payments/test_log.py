from datetime import timedelta

import polars as pl
import pytest

from fraudsieve import InputError
from fraudsieve.durations import DAY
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


class TestChargebacks:
    log = frame((1, "01", 5, 0), (2, "02", 6, 0), (3, "03", 7, 0)).drop("is_fraud")

    def test_a_list_of_ids_marks_the_frauds(self):
        assert labels_of(self.log, pl.DataFrame({"id": ["2"]})) == [0, 1, 0]

    def test_the_latest_verdict_stands(self):
        listed = pl.DataFrame({
            "id": [1, 1, 2],
            "verdict": ["legit", "fraud", "fraud"],
            "date": ["2025-01-20", "2025-01-10", "2025-01-12"],
        })  # fmt: skip
        assert labels_of(self.log, listed) == [0, 1, 0]

    def test_a_bare_date_is_known_only_once_it_is_over(self):
        log = load_log(self.log, Hints(), pl.DataFrame({"id": [1], "date": ["2025-01-30"]})).log
        assert log.known_at[0] - log.time[0] == 30 * DAY - 1

    def test_ids_that_match_nothing_are_refused_or_counted(self):
        with pytest.raises(InputError, match="No id in `labels`"):
            labels_of(self.log, pl.DataFrame({"id": [8]}))
        notes = load_log(self.log, Hints(), pl.DataFrame({"id": [1, 8]})).notes
        assert "1 of the ids in `labels` match no payment." in notes

    def test_they_give_the_log_that_columns_give(self, past):
        dated = past.with_columns(
            reported_at=pl.when(is_fraud=1).then(pl.col("time") + timedelta(days=3))
        )
        listed = dated.filter(is_fraud=1).select("payment_id", "reported_at")
        apart, together = load_log(past.drop("is_fraud"), Hints(), listed), load_log(dated, Hints())
        assert apart.log.known_at.tolist() == together.log.known_at.tolist()
        assert (apart.log.schema.delay, apart.log.schema.delay_source) == (3 * DAY, "estimated")

    @pytest.mark.parametrize("copied", [pl.col("time"), pl.col("time").dt.date().alias("date")])
    def test_the_payments_own_time_is_not_a_label_time(self, past, copied):
        listed = past.filter(is_fraud=1).select("payment_id", copied)
        found = load_log(past.drop("is_fraud"), Hints(), listed)
        assert found.log.known_at.tolist() == load_log(past, Hints()).log.known_at.tolist()
        assert "the payments' own" in found.notes[1]

    def test_the_id_column_is_the_one_that_matches(self):
        assert labels_of(self.log, pl.DataFrame({"id": ["dp_1"], "charge": [3]})) == [0, 0, 1]

    def test_a_column_that_may_be_the_verdict_is_not_passed_over(self):
        with pytest.raises(InputError, match="whether 'upheld' says"):
            labels_of(self.log, pl.DataFrame({"id": [1, 2], "upheld": ["yes", "no"]}))

    def test_scoring_refuses_ids_that_match_nothing(self, detector, past, later):
        listed = past.filter(is_fraud=1).select(pl.col("payment_id").str.to_lowercase())
        with pytest.raises(InputError, match="No id in `labels`"):
            detector.score(later, history=past.drop("is_fraud"), labels=listed)


def test_one_blank_id_leaves_the_others_matched_by_id():
    days = [(f"p{day}", f"{day:02}", day, 0) for day in range(1, 30)]
    old = frame(*days, (None, "30", 5, 0))
    assert len(labels_of([old, old[10:20].with_columns(pl.col("amount") + 1)])) == 30
