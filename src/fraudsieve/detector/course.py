"""The course of a walk forward: its origins, their features, and the sample to fit on."""

import logging
from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Ints
from fraudsieve.detector.sampling import Sample
from fraudsieve.evaluation import summaries
from fraudsieve.evaluation.origins import Origin, Origins
from fraudsieve.evaluation.results import Part
from fraudsieve.features.plan import Plan, make_plan
from fraudsieve.features.table import FeatureTable
from fraudsieve.payments.log import PART_ROWS, BaseLog
from fraudsieve.payments.training_labels import TrainingLabels

_ANCHORS = 20_000
_LEAST_ANCHOR_STEP = 3  # so that most of the validation stretch is left to learn from

logger = logging.getLogger(__name__)


class Stage(NamedTuple):
    """An origin with the features of its stretch, under the plan that its labels give."""

    origin: Origin
    table: FeatureTable


class Course(NamedTuple):
    """All that a walk needs, whatever its method."""

    origins: Origins
    sample: Sample
    early: Stage | None
    validation: Stage
    test: Stage
    anchors: FeatureTable
    """Genuine payments that no model is fitted on. They bring all margins onto one scale."""

    @property
    def labels(self) -> TrainingLabels:
        return self.sample.labels

    @property
    def log(self) -> BaseLog:
        """The log, with the schema that the search has finished."""
        return self.labels.log

    @classmethod
    def of(cls, labels: TrainingLabels, origins: Origins, seed: int) -> "Course":
        """Choose each origin's features, and compute them."""
        plan = plan_for(labels, origins.validation.rows, origins.validation.labels_by)
        logger.info("Building %d features", plan.width)
        stretches = [origin.stretch for origin in origins.in_order]
        tables = FeatureTable.together(plan, labels.log, stretches)
        stages = [
            Stage(origin, table.under(plan_for(labels, origin.rows, origin.labels_by)))
            for origin, table in zip(origins.in_order, tables, strict=True)
        ]
        *early, validation, test = stages
        return cls(
            origins=origins,
            sample=Sample.of(labels, plan, seed),
            early=early[0] if early else None,
            validation=validation,
            test=test,
            anchors=_anchors(validation.table),
        )

    def share_of_period(self, rows: Ints) -> float:
        """Give the share that held-out rows are of their days' payments: 1 in a split by time."""
        return 1 if self.origins.are_by_time else len(rows) / len(self.labels.rows)

    def parts(self, *, with_early: bool) -> list[Part]:
        """Describe the rows of the first fit, those that tune, and those that are measured."""
        tuning = [self.validation.origin]
        if self.early and with_early:
            tuning.insert(0, self.early.origin)
        first = tuning[0]
        _, weight = self.labels.known(first.rows, first.labels_by)
        tuning_rows = np.concatenate([origin.stretch for origin in tuning])
        return [
            summaries.part("fit", self.log, first.rows[weight > 0]),
            summaries.part("validation", self.log, tuning_rows),
            summaries.part("test", self.log, self.test.origin.stretch),
        ]


def plan_for(labels: TrainingLabels, rows: Ints, labels_by: int | None) -> Plan:
    """Choose the features by the labels that these rows had at some time."""
    rows = rows[-2 * PART_ROWS :]
    fraud, weight = labels.known(rows, labels_by)
    if not weight.any():
        return make_plan(labels.log, rows, fraud)
    return make_plan(labels.log, rows[weight > 0], fraud[weight > 0])


def _anchors(table: FeatureTable) -> FeatureTable:
    """Take every few of a stretch's genuine payments, leaving out those that stand for blocks."""
    log = table.log
    rows = table.rows
    genuine = np.flatnonzero(log.is_example[rows] & ~log.is_fraud[rows] & (log.weight[rows] == 1))
    step = max(len(genuine) // _ANCHORS, _LEAST_ANCHOR_STEP)
    return table.among(genuine[::step])
