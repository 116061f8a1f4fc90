"""Fitting at successive origins, each with the labels known by then, and last on everything."""

import logging
from functools import partial
from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Floats, Ints, Matrix
from fraudsieve.decisions.pipeline import Pipeline
from fraudsieve.detector.course import Course, Stage, plan_for
from fraudsieve.detector.fitting import Learner
from fraudsieve.evaluation import stretches, summaries
from fraudsieve.evaluation.outcomes import HeldOut, outcomes_in
from fraudsieve.evaluation.performance import Measurement, decide_table
from fraudsieve.evaluation.results import FitSummary, Stretch
from fraudsieve.evaluation.thresholds import choose_policy
from fraudsieve.features.plan import Plan
from fraudsieve.features.table import FeatureTable
from fraudsieve.models.calibration import calibrate, shift_between
from fraudsieve.models.predictor import FittedModel
from fraudsieve.settings import Goal

logger = logging.getLogger(__name__)


class Step(NamedTuple):
    """A model of the walk."""

    plan: Plan
    fitted: FittedModel
    summary: FitSummary
    shift: float = 0
    """What brings its margins onto the scale of the validation origin's model."""

    def margins(self, table: FeatureTable) -> Floats:
        parts = table.under(self.plan).map(partial(_margin, self.fitted))
        return np.concatenate(list(parts), dtype=np.float64) + self.shift


class Walk:
    """One learner on a course. Making it fits the models up to the test origin.

    The model of the validation origin comes first: it selects the features and the number of
    trees for the others. The stretches before the test then set calibration and thresholds.
    """

    def __init__(self, course: Course, learner: Learner, goal: Goal) -> None:
        self.course = course
        self.learner = learner
        logger.info("Fitting %s", learner.recipe.name)
        self._reference = self._first_step()
        self._anchor_margins = self._reference.margins(course.anchors)
        self._steps = [(course.validation, self._reference)]
        if course.early and learner.is_quick:
            self._steps.insert(0, (course.early, self._step_at(course.early)))

        margin = np.concatenate([step.margins(stage.table) for stage, step in self._steps])
        rows = np.concatenate([stage.table.rows for stage, _ in self._steps])
        outcomes = course.log.apply(outcomes_in, rows).at_full_pace(course.share_of_period(rows))
        margins, estimated = HeldOut(margin, outcomes).estimated()
        self._calibration = calibrate(margins, estimated.fraud, estimated.weight)
        self.held_out = HeldOut(self._calibration(margin), outcomes)
        self._policy = choose_policy(goal, self.held_out, self._reference.plan.currency)

        test_step = self._step_at(course.test)
        self._steps.append((course.test, test_step))
        self.measured = self._pipeline(test_step)
        """The test origin's model, on which the figures are measured."""

    def fit_fully(self, rows: Ints, labels_by: int | None = None) -> tuple[Pipeline, FitSummary]:
        """Fit the model as it is saved, under the walk's calibration and thresholds."""
        plan = plan_for(self.course.labels, rows, labels_by)
        step = self._step(plan, rows, labels_by, is_rough=False)
        return self._pipeline(step), step.summary

    def measure(self) -> Measurement:
        """Gather what gives the figures, from the test origin's model and its stretch."""
        table = self.course.test.table
        logger.info("Measuring on %s held-out payments", f"{len(table.rows):,}")
        measurement = Measurement.of(self.measured, table, decide_table(self.measured, table))
        return measurement.as_sample(self.course.share_of_period(table.rows))

    def stretches(self, test: HeldOut) -> list[Stretch]:
        """Measure each stretch under its own model and under the older ones."""
        log = self.course.log
        sizes = [len(stage.table.rows) for stage, _ in self._steps]
        scored = stretches.held_out_by_stretch(sizes, self.held_out, test)
        results = []
        for number, (stage, _) in enumerate(self._steps):
            older = [step.margins(stage.table) for _, step in self._steps[:number]]
            name = "test" if stage is self.course.test else "validation"
            part = summaries.part(name, log, stage.table.rows)
            results.append(stretches.measure_stretch(part, scored[number], older, self._policy))
        return results

    def _pipeline(self, step: Step) -> Pipeline:
        return Pipeline(step.plan, step.fitted, self._calibration.shifted(step.shift), self._policy)

    def _first_step(self) -> Step:
        origin, table = self.course.validation
        sample = self.course.sample
        fitted, summary = self.learner.fit(
            sample.training_set(table.plan, origin.rows, origin.labels_by),
            sample.training_set(table.plan, origin.stretch, None),
        )
        return Step(table.plan, fitted, summary)

    def _step_at(self, stage: Stage) -> Step:
        origin, table = stage
        return self._step(table.plan, origin.rows, origin.labels_by, is_rough=True)

    def _step(self, plan: Plan, rows: Ints, labels_by: int | None, *, is_rough: bool) -> Step:
        anchors = self.course.anchors
        rows = np.setdiff1d(rows, anchors.rows, assume_unique=True)
        training_set = self.course.sample.training_set(plan, rows, labels_by)
        first = self._reference
        fitted, summary = self.learner.refit(
            training_set, first.fitted, first.summary.selection, is_rough=is_rough
        )
        step = Step(plan, fitted, summary)
        return step._replace(shift=shift_between(self._anchor_margins, step.margins(anchors)))


def _margin(fitted: FittedModel, features: Matrix, _: Floats) -> Floats:
    return fitted.predict(features)
