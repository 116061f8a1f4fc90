"""What training leaves behind: the model that scores, and a record for later checks."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Ints
from fraudsieve.decisions.let_through import LetThrough, check_share
from fraudsieve.decisions.pipeline import Pipeline
from fraudsieve.decisions.rules.rule_file import RuleSource, read_rule_file
from fraudsieve.detector.fingerprints import FittedRows
from fraudsieve.errors import InputError
from fraudsieve.evaluation.histograms import SAMPLE, Histograms, histograms
from fraudsieve.evaluation.outcomes import HeldOut
from fraudsieve.evaluation.performance import Measurement
from fraudsieve.features.families import FAMILIES, Needs
from fraudsieve.features.history.coverage import Coverage
from fraudsieve.features.plan import Plan
from fraudsieve.features.table import FeatureTable
from fraudsieve.io.tables import Table
from fraudsieve.messages import Message, Option
from fraudsieve.payments.log import BaseLog
from fraudsieve.payments.tokens import Key
from fraudsieve.schema.schema import Schema

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    """All that scoring needs: how to read payments, how to decide, and what history to ask for."""

    schema: Schema
    pipeline: Pipeline
    coverage: Coverage | None
    """None where the features need no history."""

    @classmethod
    def of(cls, pipeline: Pipeline, log: BaseLog) -> "Model":
        """Make the model of a pipeline that was trained on this log."""
        plan = pipeline.plan
        look_back = plan.look_back(log.delay)
        coverage = Coverage.of(log, look_back, uses_labels=plan.uses_labels) if look_back else None
        return cls(_without_unread_columns(log.schema, plan), pipeline, coverage)

    @property
    def look_back(self) -> int:
        return self.coverage.look_back if self.coverage else 0

    @property
    def rule_sources(self) -> list[str]:
        """The log's columns that rules read beside those of the schema."""
        return list(self.pipeline.rules.sources) if self.pipeline.rules else []

    @property
    def rule_entity_columns(self) -> tuple[str, ...]:
        """The schema's columns that are there only for the features of rules."""
        return self.pipeline.rules.entity_columns if self.pipeline.rules else ()

    def with_rules(self, rules: RuleSource | None) -> "Model":
        """Make the model that decides by these rules first, and reads all that they need."""
        if rules is None:
            return self
        from fraudsieve.decisions.rules.binding import bind  # which imports sqlglot

        rule_set, schema = bind(read_rule_file(rules), self.pipeline.plan, self.schema)
        coverage = self.coverage
        if look_back := rule_set.plan.look_back(schema.delay):
            coverage = msgspec.structs.replace(
                coverage or Coverage.without_demands(look_back),
                look_back=look_back,
                uses_labels=rule_set.plan.uses_labels,
            )
        return Model(schema, replace(self.pipeline, rules=rule_set), coverage)

    def letting_through(self, share: float | None, key: Key | None = None) -> "Model":
        """Make the model that allows this share of its blocks, drawn with a service's key.

        Without one, the key is that in the environment. Else the model's name stands in, which
        outsiders do not know and which gives the same draws in every run.
        """
        check_share(share)
        if share is None:
            return self
        if not self.pipeline.policy.can_block:
            cause = " lets nothing through, since the model blocks nothing. See "
            logger.warning(
                "%s", Message(Option("let_through"), cause, Option("block_precision"), ".")
            )
        step = LetThrough.of(share, key or Key.find(None) or Key(self.pipeline.name), self.schema)
        return replace(self, pipeline=replace(self.pipeline, let_through=step))

    def check_history(self, log: BaseLog, rows: Ints, *, with_labels: bool) -> None:
        """Refuse to score these sorted rows if the log lacks some of their look-back."""
        if self.coverage is None or log.time is None or len(rows) == 0:
            return
        self.coverage.check_payments(log.time, log.time[rows])
        if with_labels:
            self.coverage.check_labels(log.time[log.is_labelled], log.time[rows], log.delay)

    def check_statuses(self, history: Sequence[Table]) -> None:
        """Refuse history that cannot show the declines which features count."""
        status = self.schema.status
        groups = self.pipeline.full_plan.groups
        if not any(Needs.STATUS in FAMILIES[g.family].needs for g in groups):
            return
        for table in history:
            if len(table.frame) and status not in table.frame.columns:
                cause = f"The model counts declined payments, but {table.name} lacks {status!r}."
                raise InputError(f"{cause} Add the column, blank where it is not known.")

    def has_labels_for(self, log: BaseLog, rows: Ints) -> Flags:
        """Mark those of these sorted rows whose history has the labels that features use."""
        if self.coverage is None or log.time is None:
            return np.ones(len(rows), np.bool_)
        return self.coverage.has_labels_for(log.time[log.is_labelled], log.time[rows], log.delay)


@dataclass(frozen=True)
class TrainingRecord:
    """What `set_goal` and `evaluate` need of the training log. It identifies no payment."""

    fitted_rows: FittedRows
    validation: HeldOut
    test: Measurement
    histograms: Histograms
    """Of the features of the test payments."""

    @classmethod
    def of(
        cls,
        pipeline: Pipeline,
        test_table: FeatureTable,
        fitted_rows: Ints,
        validation: HeldOut,
        test: Measurement,
    ) -> "TrainingRecord":
        plan = pipeline.plan
        sample = FeatureTable(plan, test_table.log, test_table.rows[test_table.spread(SAMPLE)])
        return cls(
            fitted_rows=FittedRows.of(plan, test_table.log, fitted_rows),
            validation=validation,
            test=test,
            histograms=histograms(sample.take(), plan.rare_codes),
        )


def _without_unread_columns(schema: Schema, plan: Plan) -> Schema:
    """Drop the columns that no feature reads, so that later files may lack them."""
    if not plan.groups:
        schema = msgspec.structs.replace(schema, entities=[], payer=None, customer=None, place=None)
    read = {name for feature in plan.row_features for name in feature.columns}
    read = read.union(*schema.entities, schema.payer or (), schema.place or ())
    if schema.money and schema.money.column:
        read.add(schema.money.column)
    if schema.customer and plan.groups:
        read.add(schema.customer)
    columns = {name: column for name, column in schema.columns.items() if name in read}
    unread_ids = {
        name: column
        for name, column in schema.columns.items()
        if name not in read and column.kind == "identifier"
    }
    return msgspec.structs.replace(schema, columns=columns, unread_ids=unread_ids)
