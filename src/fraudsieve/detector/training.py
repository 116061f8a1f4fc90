"""The steps of training, which `Detector.fit` takes in turn and `compare` shares."""

import logging
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Ints
from fraudsieve.decisions.policy import choose_policy
from fraudsieve.detector.fitting import Learner
from fraudsieve.detector.measuring import held_out
from fraudsieve.detector.model import Examples, Model, Pipeline, Seen, fingerprints_of, margins
from fraudsieve.errors import InputError
from fraudsieve.evaluation import summaries
from fraudsieve.evaluation.data_profile import DataProfile, data_profile
from fraudsieve.evaluation.held_out import HeldOut
from fraudsieve.evaluation.histograms import SAMPLE, histograms
from fraudsieve.evaluation.results import Importance
from fraudsieve.evaluation.split import Split, split_by_group, split_by_time
from fraudsieve.features.entity_search import with_found_entities
from fraudsieve.features.history.batch import Source
from fraudsieve.features.history.coverage import Coverage
from fraudsieve.features.plan import Plan, make_plan
from fraudsieve.features.table import FeatureTable
from fraudsieve.io.read import Data
from fraudsieve.models.boosted import thin
from fraudsieve.models.calibration import calibrate
from fraudsieve.models.methods import METHODS, TrainingSet
from fraudsieve.models.predictor import Fitted
from fraudsieve.payments.loading import LoadedLog, LogLoader, load_log
from fraudsieve.payments.log import SMALL
from fraudsieve.schema.roles import Schema, no_label
from fraudsieve.settings import Goal, Hints, Recipe, as_list

_ANCHORS = 20_000
_PROFILED_ROWS = 60_000
_CELLS = 30_000_000  # rows x features that are quick enough to fit however few the frauds

logger = logging.getLogger(__name__)


class Features(NamedTuple):
    """The features of a split log, on which any method can be fitted and measured."""

    source: Source
    split: Split
    plan: Plan
    sampled: Flags
    """The log's rows that are worth fitting on: every fraud, and some of the rest."""
    fit: FeatureTable
    validation: FeatureTable
    test: FeatureTable

    def to_learn_from(self) -> tuple[TrainingSet, TrainingSet]:
        """The rows to fit on, and validation rows with the same share of frauds to stop by."""
        fraud, picks = (
            self.source.log.label == 1,
            np.flatnonzero(self.sampled[self.validation.rows]),
        )
        later = TrainingSet(self.validation.take(picks), fraud[self.validation.rows[picks]])
        return TrainingSet(self.fit.take(), fraud[self.fit.rows]), later


def check_recipe(recipe: Recipe, hints: Hints) -> None:
    recipe.check_choices(METHODS)
    if METHODS[recipe.method].keeps_rows and as_list(hints.use):
        raise InputError(
            f"--method {recipe.method} saves its training rows, so --use would save ids or "
            "personal data with them. Omit --use, or choose another method."
        )


def read(
    data: Data,
    labels: Data | None,
    hints: Hints,
    goal: Goal,
    like: Schema | None = None,
    cluster: LogLoader | None = None,
) -> LoadedLog:
    found = (cluster.load_log if cluster else load_log)(data, hints, labels, like)
    if found.schema.label is None and labels is None:
        raise no_label(found.columns)
    goal.check(has_time=bool(found.schema.time), has_amount=bool(found.schema.amount))
    logger.info("Found %s", summaries.in_a_line(found.schema))
    return found


def split_rows(found: LoadedLog, seed: int) -> Split:
    log, schema = found.log, found.schema
    if log.time is not None:
        return split_by_time(log, found.usable)
    inputs = schema.inputs("number", "category")
    if not inputs:
        raise InputError("No column is left to learn from. See why with `fraudsieve inspect`.")
    alike = log.frame.select(inputs).hash_rows().to_numpy()
    groupings = {"duplicate rows": np.unique(alike, return_inverse=True)[1].astype(np.int32)}
    source = Source(log, schema)
    groupings |= {"+".join(entity): source.codes(entity) for entity in schema.entities}
    return split_by_group(log, found.usable, groupings, seed)


def build_features(found: LoadedLog, split: Split, seed: int, *, search: bool = True) -> Features:
    schema = found.schema
    if search:
        schema = with_found_entities(Source(found.log, schema), split.known, seed)
    source, fraud = Source(found.log, schema), found.log.label == 1
    plan = make_plan(source, split.fit)
    width = plan.width
    logger.info("Building %d features", width)
    sampled = np.zeros(len(fraud), np.bool_)
    sampled[
        found.usable[thin(fraud[found.usable], seed, per_fraud=10, at_least=_CELLS // width)]
    ] = True
    fit = split.fit[sampled[split.fit]]
    tables = FeatureTable.together(plan, source, [fit, split.validation, split.test])
    return Features(source, split, plan, sampled, *tables)


def tune(features: Features, fitted: Fitted, goal: Goal) -> tuple[Pipeline, HeldOut]:
    """Calibrate and set the threshold on the validation rows, which are returned with scores."""
    margin = margins(fitted, features.validation)
    calibration = calibrate(margin, features.source.log.label[features.split.validation] == 1)
    validation = held_out(features.source, features.split.validation, calibration(margin))
    return Pipeline(features.plan, fitted, calibration, choose_policy(goal, validation)), validation


def refit(features: Features, learner: Learner, measured: Pipeline) -> Pipeline:
    """The same recipe on the newest rows too, under the measured calibration and threshold.

    Its margins are shifted until it suspects genuine payments as often as the measured model
    does, on some that neither was fitted on.
    """
    logger.info("Fitting again with the newest payments too")
    source, split = features.source, features.split
    fraud = source.log.label == 1
    later = np.sort(np.append(split.validation, split.test))
    genuine = later[~fraud[later]]
    anchors = genuine[:: max(len(genuine) // _ANCHORS, 3)]
    rows = np.setdiff1d(np.flatnonzero(features.sampled), anchors, assume_unique=True)
    plan = make_plan(source, np.sort(np.append(split.known, split.test)))
    matrix = FeatureTable(plan, source, rows).take()
    fitted = learner.learn_again(TrainingSet(matrix, fraud[rows]), measured.fitted)
    del matrix
    anchored = FeatureTable(plan, source, anchors).take()
    earlier = (
        anchored if plan == measured.plan else FeatureTable(measured.plan, source, anchors).take()
    )
    calibration = measured.calibration.carried_over(
        measured.fitted.predict(earlier), fitted.predict(anchored)
    )
    return Pipeline(plan, fitted, calibration, measured.policy)


def package(
    features: Features,
    pipeline: Pipeline,
    fitted: Ints,
    validation: HeldOut,
    test: HeldOut,
    examples: Examples,
) -> Model:
    """Everything that is saved: the scorer, and what later checks need of the training log."""
    source, plan, log = features.source, pipeline.plan, features.source.log
    look_back = plan.look_back(log.delay)
    period = np.empty(0, np.int64) if log.time is None else log.time[fitted[[0, -1]]]
    recent = FeatureTable(plan, source, features.split.test[features.test.spread(SAMPLE)])
    prints = log.each(partial(fingerprints_of, plan), log.parts(fitted, SMALL), 0)
    return Model(
        schema=_needed(source.schema, plan),
        pipeline=pipeline,
        coverage=Coverage.of(log, look_back, uses_labels=plan.uses_labels) if look_back else None,
        seen=Seen(np.sort(np.concatenate(list(prints))), period),
        validation=validation,
        test=test,
        examples=examples,
        histograms=histograms(recent.take(), plan.rare_codes),
    )


def profile_data(found: LoadedLog, features: Features, importance: list[Importance]) -> DataProfile:
    log, rows = found.log, found.usable
    names = [feature.name for feature in features.plan.features()]
    time, fraud = None if log.time is None else log.time[rows], log.label == 1
    picks = features.test.spread(_PROFILED_ROWS)
    matrix, labels = features.test.take(picks), fraud[features.split.test[picks]]
    main = {item.title: matrix[:, names.index(item.feature)] for item in importance[:9]}
    return data_profile(time, features.source.amount[rows], fraud[rows], main, labels)


def _needed(schema: Schema, plan: Plan) -> Schema:
    """The roles without the columns that no feature reads, which later files may then lack."""
    if not plan.groups:
        schema = msgspec.structs.replace(schema, entities=[], payer=None, place=None)
    groups = [
        *(row_feature.columns for row_feature in plan.row_features),
        *schema.entities,
        schema.payer,
        schema.place,
    ]
    read = {name for group in groups for name in group or ()}
    return msgspec.structs.replace(
        schema, columns={n: c for n, c in schema.columns.items() if n in read}
    )
