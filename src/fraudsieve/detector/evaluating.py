"""`evaluate`: a model on new payments, against their labels, its training and another model."""

import logging
from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Flags, Ints
from fraudsieve.decisions.decisions import Decisions
from fraudsieve.detector.model import Model, TrainingRecord
from fraudsieve.errors import InputError
from fraudsieve.evaluation import summaries
from fraudsieve.evaluation.drift import Drift
from fraudsieve.evaluation.drift_check import DriftCheck
from fraudsieve.evaluation.model_comparison import compare_models
from fraudsieve.evaluation.performance import Measurement, decide_table
from fraudsieve.evaluation.results import DriftReport, Summary
from fraudsieve.features.table import FeatureTable
from fraudsieve.messages import Message, Option
from fraudsieve.payments.log import Log
from fraudsieve.payments.maturity import complete_rows
from fraudsieve.settings import Costs

_FRAUDS_TO_COMPARE = 10

logger = logging.getLogger(__name__)


class Trial(NamedTuple):
    """One model, with the payments as it reads them."""

    model: Model
    record: TrainingRecord
    log: Log
    places: Ints
    """For each row of the input, its place in the log."""
    cold_start: bool

    def is_unseen(self) -> Flags:
        """Mark the input's rows that the model was not fitted on."""
        return ~self.record.fitted_rows.found_in(self.model.pipeline.plan, self.log[self.places])

    def check_history(self, rows: Ints, *, with_labels: bool) -> None:
        if not self.cold_start:
            self.model.check_history(self.log, rows, with_labels=with_labels)

    def decide(self, rows: Ints) -> tuple[FeatureTable, Decisions]:
        """Decide on these sorted rows, and keep their features at hand."""
        logger.info("Scoring %s payments", f"{len(rows):,}")
        (table,) = FeatureTable.together(self.model.pipeline.plan, self.log, [rows])
        return table, decide_table(self.model.pipeline, table)

    def check_drift(self, table: FeatureTable, decisions: Decisions) -> tuple[Drift, list[Message]]:
        check = DriftCheck(
            pipeline=self.model.pipeline,
            schema=self.model.schema,
            test=self.record.test,
            histograms=self.record.histograms,
            training_span=self.record.fitted_rows.span,
        )
        return check.run(table, decisions, self.model.has_labels_for(self.log, table.rows))


def evaluate(
    trial: Trial, training: Summary, old: Trial | None, costs: Costs, *, labels_complete: bool
) -> Summary | DriftReport:
    """Measure the model on the payments with settled labels, and look for drift in all."""
    log = trial.log
    unseen, notes = _unseen_rows(trial, old)
    if not log.schema.failed_are_labelled and (failed := log.failed[unseen].sum()):
        unseen = unseen[~log.failed[unseen]]
        notes.append(Message(f"{failed:,} failed payments are left out: none can be disputed."))
    judged, label_notes = _rows_to_judge(trial, unseen, labels_complete)
    notes += label_notes
    frauds = int(log.is_fraud[judged].sum())
    has_both_classes = 0 < frauds < len(judged)
    counts = f"There are {frauds:,} frauds and {len(judged) - frauds:,} genuine payments to judge"
    if not has_both_classes and (old or len(unseen) == 0):
        remedy = Message("Give later payments with their labels, or with ", Option("labels"), ".")
        raise InputError(Message.joined(" ", [f"{counts}, and figures need both.", *notes, remedy]))
    if old and frauds < _FRAUDS_TO_COMPARE:
        raise InputError(
            f"{counts}, and a comparison needs {_FRAUDS_TO_COMPARE} frauds. Give more days."
        )

    trial.check_history(unseen, with_labels=False)
    table, decisions = trial.decide(unseen)
    drift, drift_notes = trial.check_drift(table, decisions)
    if not has_both_classes:
        notes.append(Message(f"{counts}, so only drift is reported."))
        return DriftReport(drift, [summaries.part("checked", log, unseen)], notes + drift_notes)

    trial.check_history(judged, with_labels=True)
    picks = np.searchsorted(unseen, judged)
    decisions = decisions.among(picks)
    pipeline = trial.model.pipeline
    measurement = Measurement.of(pipeline, table.among(picks), decisions)
    comparison = None
    if old:
        old_decisions = _old_decisions(trial, judged, old)
        comparison = compare_models(decisions, old_decisions, measurement.held_out.outcomes)
    return summaries.of_evaluation(
        training,
        summaries.part("evaluated", log, judged),
        measurement.performance(decisions, pipeline.policy, costs),
        drift,
        comparison,
        notes + drift_notes,
    )


def _unseen_rows(trial: Trial, old: Trial | None) -> tuple[Ints, list[Message]]:
    """Find the log's rows that are in the input and that no model was fitted on."""
    is_unseen = trial.is_unseen()
    if old:
        is_unseen &= old.is_unseen()
    rows = np.unique(trial.places[is_unseen])
    fitted = len(np.unique(trial.places)) - len(rows)
    if fitted == 0:
        return rows, []
    which = "rows with the same inputs as rows" if trial.log.time is None else "payments"
    who = "either model" if old else "the model"
    return rows, [Message(f"{fitted:,} {which} that {who} was fitted on are left out.")]


def _rows_to_judge(trial: Trial, rows: Ints, labels_complete: bool) -> tuple[Ints, list[Message]]:
    """Keep the rows with settled labels, and write notes on the rest."""
    log = trial.log
    judged = rows[log.is_labelled[rows]]
    notes = []
    if blank := len(rows) - len(judged):
        notes.append(Message(f"{blank:,} payments without a label are left out."))
    if len(judged) and not labels_complete:
        # The history is what shows whether the fraud rate of the last days has fallen.
        settled, tail_notes = complete_rows(log, np.arange(rows[-1] + 1))
        judged = np.intersect1d(judged, settled, assume_unique=True)
        advice = Message(" If their labels are final, pass ", Option("labels_complete", True), ".")
        notes += [Message(note, advice) for note in tail_notes]
    early = int(trial.record.fitted_rows.in_period(log)[judged].sum())
    if early and log.time is not None:
        notes.append(
            Message(f"{early:,} payments are from the training period, so not later data.")
        )
    return judged, notes


def _old_decisions(trial: Trial, rows: Ints, old: Trial) -> Decisions:
    """Decide with the old model on these rows of the new one's log, which has another order."""
    place_in_old = np.empty(len(trial.log), np.int64)
    place_in_old[trial.places] = old.places
    old_rows, picks = np.unique(place_in_old[rows], return_inverse=True)
    old.check_history(old_rows, with_labels=True)
    _, decisions = old.decide(old_rows)
    return decisions.among(picks)
