"""The steps of training, which `Detector.fit` takes in turn and `compare` shares."""

import logging
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Floats, Matrix
from fraudsieve.decisions.pipeline import Pipeline
from fraudsieve.detector.fitting import Learner
from fraudsieve.durations import DAY
from fraudsieve.errors import InputError
from fraudsieve.evaluation import summaries
from fraudsieve.evaluation.data_profile import profile_data
from fraudsieve.evaluation.dominance import dominant_column
from fraudsieve.evaluation.outcomes import HeldOut, outcomes_in
from fraudsieve.evaluation.performance import Measurement, decide_table
from fraudsieve.evaluation.results import FitSummary, Summary
from fraudsieve.evaluation.split import Split
from fraudsieve.evaluation.thresholds import choose_policy
from fraudsieve.features.plan import Plan, make_plan
from fraudsieve.features.search import search_schema
from fraudsieve.features.table import FeatureTable
from fraudsieve.io.read import Data
from fraudsieve.messages import Message, Option
from fraudsieve.models.boosted import undersample
from fraudsieve.models.calibration import calibrate
from fraudsieve.models.methods import METHODS, TrainingSet
from fraudsieve.models.predictor import FittedModel
from fraudsieve.payments.loading import LoadedLog, LogLoader, load_log
from fraudsieve.payments.log import BaseLog
from fraudsieve.payments.side_tables import JoinData
from fraudsieve.schema.roles import no_label
from fraudsieve.schema.schema import Schema
from fraudsieve.settings import Costs, Goal, Hints, Recipe, as_list

_ANCHORS = 20_000
_QUICK_CELLS = 30_000_000  # rows x features that are quick enough to fit however few the frauds

logger = logging.getLogger(__name__)


class SplitFeatures(NamedTuple):
    """The features of a split log, on which any method can be fitted and measured."""

    log: BaseLog
    """With the schema that the search has finished."""
    split: Split
    plan: Plan
    is_sampled: Flags
    """The log's rows that are worth fitting on: every fraud, and some of the rest."""
    fit: FeatureTable
    validation: FeatureTable
    test: FeatureTable

    def to_learn_from(self) -> tuple[TrainingSet, TrainingSet]:
        """Get the rows to fit on, and validation rows with the same share of frauds to stop by."""
        sampled_validation = np.flatnonzero(self.is_sampled[self.validation.rows])
        return _labelled(self.fit), _labelled(self.validation.among(sampled_validation))


def check_recipe(recipe: Recipe, hints: Hints) -> None:
    """Refuse a recipe that is unknown, or that would save personal data."""
    recipe.check_choices(METHODS)
    if METHODS[recipe.method].keeps_rows and as_list(hints.use):
        raise InputError(
            Option("method", recipe.method),
            " saves its training rows, so ",
            Option("use"),
            " would save ids or personal data with them. Omit it, or choose another method.",
        )


def read(
    data: Data,
    labels: Data | None,
    join: JoinData | None,
    hints: Hints,
    goal: Goal,
    earlier: Schema | None = None,
    cluster: LogLoader | None = None,
) -> LoadedLog[BaseLog]:
    """Load the log, here or on a cluster, and check that it can serve the goal."""
    load = cluster.load_log if cluster else load_log
    loaded = load(data, hints, labels, earlier, join)
    schema = loaded.log.schema
    if schema.label is None and labels is None:
        raise no_label(loaded.header)
    goal.check(has_time=bool(schema.time), has_amount=bool(schema.amount))
    roles = [f"{role}={name}" for role, name in summaries.role_names(schema).items() if name]
    entities = [f"entity={'+'.join(entity)}" for entity in schema.entities]
    logger.info("Found %s", ", ".join(roles + entities))
    return loaded


def build_features(
    loaded: LoadedLog[BaseLog], split: Split, seed: int, *, search: bool = True
) -> SplitFeatures:
    """Finish the schema, choose the features, and compute them for each part of the split."""
    log = loaded.log
    if search:
        log = log.with_schema(search_schema(log, split.known, seed))
    plan = make_plan(log, split.fit)
    logger.info("Building %d features", plan.width)
    usable = loaded.usable
    sample = undersample(
        log.is_fraud[usable], seed, per_fraud=10, at_least=_QUICK_CELLS // plan.width
    )
    is_sampled = np.zeros(len(log), np.bool_)
    is_sampled[usable[sample]] = True
    parts = [split.fit[is_sampled[split.fit]], split.validation, split.test]
    return SplitFeatures(log, split, plan, is_sampled, *FeatureTable.together(plan, log, parts))


def tune(features: SplitFeatures, fitted: FittedModel, goal: Goal) -> tuple[Pipeline, HeldOut]:
    """Calibrate and set the threshold on the validation rows, and return those rows' scores too."""
    margin = np.concatenate(list(features.validation.map(partial(_margin, fitted))))
    outcomes = features.log.apply(outcomes_in, features.validation.rows)
    calibration = calibrate(margin, outcomes.fraud)
    validation = HeldOut(calibration(margin), outcomes)
    policy = choose_policy(goal, validation, features.plan.currency)
    return Pipeline(features.plan, fitted, calibration, policy), validation


def refit(features: SplitFeatures, learner: Learner, measured: Pipeline) -> Pipeline:
    """Fit the same recipe on the newest rows too, under the measured calibration and threshold.

    Its margins are shifted until it suspects genuine payments as often as the measured model
    does, on some anchors that neither was fitted on.
    """
    logger.info("Fitting again with the newest payments too")
    log = features.log
    split = features.split
    held_out = np.sort(np.append(split.validation, split.test))
    genuine = held_out[~log.is_fraud[held_out]]
    anchors = genuine[:: max(len(genuine) // _ANCHORS, 3)]
    rows = np.setdiff1d(np.flatnonzero(features.is_sampled), anchors, assume_unique=True)
    plan = make_plan(log, np.sort(np.append(split.known, split.test)))
    fitted = learner.refit(_labelled(FeatureTable(plan, log, rows)), measured.fitted)

    anchor_features = FeatureTable(plan, log, anchors).take()
    after = fitted.predict(anchor_features)
    if plan != measured.plan:
        anchor_features = FeatureTable(measured.plan, log, anchors).take()
    before = measured.fitted.predict(anchor_features)
    return Pipeline(
        plan, fitted, measured.calibration.shifted_for_refit(before, after), measured.policy
    )


def summarise(
    loaded: LoadedLog[BaseLog],
    features: SplitFeatures,
    measured: Pipeline,
    saved: Pipeline,
    fit: FitSummary,
    test: Measurement,
    costs: Costs,
) -> Summary:
    """Sum up a training run. The saved pipeline is the measured one, or that one fitted again."""
    log = features.log
    policy = measured.policy
    performance = test.performance(test.decided_by(policy), policy, costs)
    main_features = [item.feature for item in test.importance]
    notes = loaded.notes + features.split.notes + _failed_alerts(features, measured)
    return Summary(
        command="train",
        **msgspec.structs.asdict(performance),
        policy=policy,
        learnt=fit,
        data_profile=profile_data(loaded.usable, features.test, main_features),
        dominant_column=dominant_column(measured.fitted, features.test, main_features),
        parts=summaries.split_parts(log, features.split),
        refitted=saved is not measured,
        features=saved.plan.width,
        look_back_days=saved.plan.look_back(log.delay) / DAY,
        layout=summaries.inspection(log, loaded),
        notes=notes + summaries.caveats(performance.metrics),
    )


def _failed_alerts(features: SplitFeatures, measured: Pipeline) -> list[Message]:
    """Count the alerts that the figures leave out, since those payments failed."""
    log = features.log
    if log.time is None or log.schema.failed_are_labelled or log.schema.labelled_entity:
        return []
    first, last = features.split.test[[0, -1]]
    failed = first + np.flatnonzero(log.failed[first : last + 1])
    if len(failed) == 0:
        return []
    alerts = decide_table(measured, FeatureTable(measured.plan, log, failed)).is_alert.sum()
    note = (
        f"The figures leave out the test period's {len(failed):,} failed payments, which can never "
        f"be disputed. {alerts:,} of them raised an alert too."
    )
    return [Message(note)]


def _labelled(table: FeatureTable) -> TrainingSet:
    return TrainingSet(table.take(), table.log.is_fraud[table.rows])


def _margin(fitted: FittedModel, features: Matrix, _: Floats) -> Floats:
    return fitted.predict(features)
