"""A saved model with the payments that it is tried on, for `evaluate` and `suggest`."""

import logging
from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Flags, Ints
from fraudsieve.decisions.decisions import Decisions
from fraudsieve.detector.model import Model, TrainingRecord
from fraudsieve.detector.rule_matching import try_rules
from fraudsieve.detector.scoring import Sources, read_input
from fraudsieve.detector.side_columns import SideColumns
from fraudsieve.evaluation.backtesting import TriedRules
from fraudsieve.evaluation.drift import Drift
from fraudsieve.evaluation.drift_check import DriftCheck
from fraudsieve.evaluation.performance import decide_table
from fraudsieve.features.table import FeatureTable
from fraudsieve.messages import Message
from fraudsieve.payments.log import Log

logger = logging.getLogger(__name__)


class DecidedRows(NamedTuple):
    """Some rows' features, and what a model and its rules, if it has any, make of them."""

    table: FeatureTable
    by_model: Decisions
    tried: TriedRules | None

    @property
    def decisions(self) -> Decisions:
        return self.tried.decisions if self.tried else self.by_model

    def among(self, picks: Ints) -> "DecidedRows":
        """Keep the payments at these rising positions."""
        if len(picks) == len(self.table.rows):
            return self
        tried = self.tried.among(picks) if self.tried else None
        return DecidedRows(self.table.among(picks), self.by_model.among(picks), tried)


class Trial(NamedTuple):
    """One model, with the payments as it reads them."""

    model: Model
    record: TrainingRecord
    log: Log
    places: Ints
    """For each row of the input, its place in the log."""
    side_columns: SideColumns
    cold_start: bool

    @classmethod
    def of(
        cls, model: Model, record: TrainingRecord, sources: Sources, *, cold_start: bool
    ) -> "Trial":
        payments = read_input(model, sources, with_side_columns=True)
        assert payments.side_columns is not None
        return cls(model, record, payments.log, payments.places, payments.side_columns, cold_start)

    def log_rows(self, is_wanted: Flags | None = None) -> Ints:
        """Find the sorted rows of the log that hold the input, or these of its rows."""
        is_held = np.zeros(len(self.log), np.bool_)
        is_held[self.places if is_wanted is None else self.places[is_wanted]] = True
        return np.flatnonzero(is_held)

    def input_rows(self, rows: Ints) -> Ints:
        """Find a row of the input for each of these rows of the log."""
        input_row = np.empty(len(self.log), np.int64)
        input_row[self.places] = np.arange(len(self.places))
        return input_row[rows]

    def is_unseen(self) -> Flags:
        """Mark the input's rows that the model was not fitted on."""
        payments = self.log[self.places]
        fitted_rows = self.record.fitted_rows
        is_seen = fitted_rows.found_in(self.model.pipeline.plan, payments)
        if payments.served is not None and payments.time is not None:
            # What training passed over, such as the blocks, is no fair sample of its period.
            is_seen |= payments.served.is_live & fitted_rows.in_period(payments)
        return ~is_seen

    def has_served(self, rows: Ints) -> Flags:
        """Mark the rows of the log that an export records as decided by this very model."""
        served_by = self.side_columns.served_by.gather(self.input_rows(rows))
        return served_by.eq_missing(self.model.pipeline.name).to_numpy()

    def check_history(self, rows: Ints, *, with_labels: bool) -> None:
        if not self.cold_start:
            self.model.check_history(self.log, rows, with_labels=with_labels)

    def decide(self, rows: Ints) -> DecidedRows:
        """Decide on these sorted rows, and keep their features at hand."""
        logger.info("Scoring %s payments", f"{len(rows):,}")
        pipeline = self.model.pipeline
        (table,) = FeatureTable.together(pipeline.full_plan, self.log, [rows])
        if pipeline.rules is None:
            return DecidedRows(table, decide_table(pipeline, table), None)
        tried = try_rules(pipeline, table)
        return DecidedRows(table, tried.by_model, tried)

    def check_drift(self, table: FeatureTable, decisions: Decisions) -> tuple[Drift, list[Message]]:
        check = DriftCheck(
            pipeline=self.model.pipeline,
            schema=self.model.schema,
            test=self.record.test,
            histograms=self.record.histograms,
            training_span=self.record.fitted_rows.span,
        )
        return check.run(table, decisions, self.model.has_labels_for(self.log, table.rows))
