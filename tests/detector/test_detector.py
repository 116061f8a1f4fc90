import re
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

import fraudsieve
from fraudsieve import Detector, InputError

TIME = pl.col("time")
ROW = pl.int_range(pl.len())
FLIPPED = 1 - pl.col("is_fraud")


class TestScores:
    def test_one_row_for_each_input_row_with_reasons_for_alerts(self, scores, later):
        assert scores.columns == ["payment_id", "score", "decision", "reasons"]
        assert scores["payment_id"].equals(later["payment_id"])
        assert (scores["reasons"].is_not_null() == (scores["decision"] == "review")).all()
        reasons = scores["reasons"].drop_nulls()
        assert reasons.str.split("; ").list.len().is_between(1, 3).all()
        assert reasons.str.contains(r"amount is [\d.]+x this card's usual").any()

    def test_they_are_probabilities(self, scores, later):
        assert scores["score"].mean() == pytest.approx(later["is_fraud"].mean(), rel=0.35)

    def test_the_order_of_rows_files_and_columns_does_not_matter(
        self, detector, past, later, scores
    ):
        shuffled = later.reverse().select(*reversed(later.columns), extra=ROW)
        history = [past[9000:], past[:10_000].reverse()]
        assert detector.score(shuffled, history=history).reverse().equals(scores)

    def test_history_may_overlap_the_data(self, detector, payments, later, scores):
        assert detector.score(later, history=payments).equals(scores)

    def test_a_missing_column_is_named(self, detector, past, later):
        with pytest.raises(InputError, match="lacks the column 'category'"):
            detector.score(later.drop("category"), history=past)

    def test_an_unseen_category_scores_alike_alone_and_in_a_batch(self, detector, past, later):
        novel = later.head(50).with_columns(category=pl.lit("submarines"))
        assert detector.score(novel[:1], history=past).equals(
            detector.score(novel, history=past)[:1]
        )

    def test_no_rows_give_no_scores(self, detector, later, scores):
        assert detector.score(later.clear()).schema == scores.schema

    def test_pandas_in_gives_pandas_out_under_the_same_index(self, detector, past, later, scores):
        frame = pd.DataFrame(later.to_dict(as_series=False), index=np.arange(len(later)) * 2)
        result = detector.score(frame, history=past)
        assert result.index.equals(frame.index)
        assert result["score"].tolist() == scores["score"].to_list()
        queue = detector.score(frame, history=past, alerts_only=True)
        assert queue["payment_id"].equals(frame.loc[queue.index, "payment_id"])

    def test_the_review_queue_runs_by_expected_loss(self, detector, past, later, scores):
        queue = detector.score(later, history=past, keep="amount", alerts_only=True)
        assert len(queue) == (scores["decision"] != "allow").sum()
        assert (queue["score"] * queue["amount"]).is_sorted(descending=True)


class TestRulesOfTime:
    @settings(max_examples=15)
    @given(st.integers(0, 3000))
    def test_later_rows_unknown_labels_and_old_history_change_nothing(
        self, detector, payments, later, scores, row
    ):
        now = later["time"][row]
        look_back = timedelta(days=detector.summary_.look_back_days)
        unknown = now - timedelta(days=7) < TIME
        history = payments.filter(TIME.is_between(now - look_back, now, closed="left"))
        history = history.with_columns(
            is_fraud=pl.when(unknown).then(FLIPPED).otherwise("is_fraud")
        )
        assert detector.score(later[row].drop("is_fraud"), history=history).equals(scores[row])

    @settings(max_examples=5)
    @given(st.permutations(range(8)), st.integers(0, 7))
    def test_one_at_a_time_with_late_payments_and_corrected_labels(
        self, detector, past, later, order, corrected_at
    ):
        card = past["card_id"].mode().min()
        arriving = later.head(8).with_columns(card_id=pl.lit(card))
        old = past.filter(past["time"].max() - timedelta(days=8) > TIME, card_id=card).tail(3)
        history, log = [past], past
        for step, row in enumerate(order):
            if step == corrected_at:  # a newer file, as it reaches further in time
                history.append(pl.concat([old.with_columns(is_fraud=FLIPPED), later[-1]]))
                log = log.update(old.with_columns(is_fraud=FLIPPED), on="payment_id")
            alone = detector.score(arriving[row], history=history, cold_start=True)
            history.append(arriving[row])
            log = pl.concat([log, arriving[row]])
            batch = detector.score(log.sort("time").tail(200), history=log)
            assert alone.equals(batch.filter(payment_id=arriving["payment_id"][row]))


class TestFit:
    def test_it_beats_the_same_trees_without_history(self, detector, past):
        blind = Detector(ignore=["card_id", "terminal_id", "device_id"]).fit(past).summary_
        assert blind.look_back_days == 0
        assert detector.summary_.metrics.average_precision > blind.metrics.average_precision + 0.15

    def test_files_in_any_order_give_the_same_model(self, past, later, scores, tmp_path):
        past[:9000].reverse().write_csv(tmp_path / "b.csv")
        past[9000:].select(reversed(past.columns)).write_parquet(tmp_path / "a.parquet")
        detector = Detector(label_delay="7d").fit(tmp_path)
        assert detector.score(later, history=past).equals(scores)

    def test_test_labels_shape_nothing_that_is_measured(self, past):
        measured = Detector(recall=0.7).fit(past)
        start = len(past) - measured.summary_.parts[-1].payments
        rotated = pl.concat([past["is_fraud"][:start], past["is_fraud"][start:].reverse()])
        other = Detector(recall=0.7).fit(past.with_columns(rotated))
        assert other.summary_.policy == measured.summary_.policy
        assert other.summary_.stretches[:-1] == measured.summary_.stretches[:-1]
        assert np.array_equal(other.record_.validation.score, measured.record_.validation.score)
        # A test payment's features may use the labels of earlier ones, once those are known.
        within_delay = measured.record_.test.held_out.outcomes.day < 30
        assert within_delay.all()
        assert np.array_equal(
            other.record_.test.held_out.score, measured.record_.test.held_out.score
        )

    def test_random_labels_give_chance(self):
        log = fraudsieve.simulate(30_000, seed=5)
        log = log.with_columns(is_fraud=np.random.default_rng(0).random(len(log)) < 0.05)
        assert Detector().fit(log).summary_.metrics.roc_auc == pytest.approx(0.5, abs=0.06)

    @pytest.mark.parametrize(
        "dropped",
        [["amount"], ["time"], ["payment_id"], ["card_id"], ["time", "amount", "payment_id"]],
        ids="-".join,
    )
    def test_a_log_may_lack_any_role_but_the_label(self, past, later, dropped, tmp_path):
        Detector().fit(past.drop(dropped)).save(tmp_path)
        loaded = fraudsieve.load(tmp_path)
        history = None if "time" in dropped else past.drop(dropped)
        scores = loaded.score(later.drop(dropped), history=history)
        assert scores.columns[0] == ("row" if "payment_id" in dropped else "payment_id")
        assert (
            average_precision_score(later["is_fraud"], scores["score"]) > later["is_fraud"].mean()
        )

    def test_refunds_zeros_and_blank_amounts_train_and_score(self, past):
        factor = (ROW % 20).replace_strict({0: -1, 1: 0, 2: None}, default=1)
        odd = past.with_columns(pl.col("amount") * factor)
        assert Detector().fit(odd).score(odd)["score"].is_between(0, 1).all()

    @pytest.mark.parametrize("frauds", [0, 1, 3])
    def test_too_few_frauds_get_a_plain_message(self, past, frauds):
        with pytest.raises(InputError, match=f"{frauds} fraudulent"):
            Detector().fit(past.with_columns(is_fraud=frauds > ROW))

    def test_no_label_names_the_options(self, past):
        with pytest.raises(InputError, match=r"`label` .* `labels`"):
            Detector().fit(past.drop("is_fraud"))

    @pytest.mark.parametrize(
        ("goal", "message"),
        [
            ({"recall": 90}, "between 0 and 1"),
            ({"recall": 0.9, "precision": 0.5}, "only one"),
            ({"review_cost": -1}, "above 0"),
            ({"label_delay": "7"}, "such as 7d"),
        ],
    )
    def test_a_bad_setting_is_named(self, past, goal, message):
        with pytest.raises(InputError, match=message):
            Detector(**goal).fit(past)


class TestEvaluate:
    def test_it_judges_the_scores_of_score(self, detector, past, later, scores):
        metrics = detector.evaluate(later, history=past).metrics
        assert metrics.alerts == (scores["decision"] != "allow").sum()
        expected = average_precision_score(later["is_fraud"], scores["score"])
        assert metrics.average_precision == pytest.approx(expected)

    def test_fitted_rows_are_left_out_and_counted(self, detector, payments, past, later):
        summary = detector.evaluate(payments)
        assert summary.metrics == detector.evaluate(later, history=past).metrics
        assert summary.notes[0].startswith(f"{len(past):,} payments that the model was fitted on")
        with pytest.raises(InputError, match="fitted on"):
            detector.evaluate(past)

    def test_fitted_rows_are_recognised_without_a_time(self, past, later):
        def timeless(frame):
            return frame.select("category", "is_fraud", pl.col("amount") + TIME.dt.epoch("s") % 997)

        detector = Detector().fit(timeless(past))
        judged = detector.evaluate([timeless(pl.concat([past, later]))]).metrics.payments
        assert 0.95 * len(later) < judged <= len(later)

    def test_another_log_of_the_same_dates_is_judged_with_a_note(self, detector):
        summary = detector.evaluate(fraudsieve.simulate(15_000, days=100, seed=9))
        assert summary.metrics.payments == 15_000
        assert "from the training period" in summary.notes[0]

    def test_too_few_frauds_to_promise_is_said(self, past):
        assert re.search(r"too few separate frauds", str(Detector(recall=0.99).fit(past).summary_))
