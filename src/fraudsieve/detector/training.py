"""The steps of training, which `Detector.fit` takes in turn and `compare` shares."""

import logging
from typing import NamedTuple

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Ints, Matrix
from fraudsieve.data.read import Data
from fraudsieve.data.roles import Roles, no_label
from fraudsieve.data.survey import Survey, survey
from fraudsieve.detector.judging import held_out
from fraudsieve.detector.learning import Learner
from fraudsieve.detector.model import Evidence, Model, Scorer, Seen
from fraudsieve.errors import InputError
from fraudsieve.evaluation.heldout import HeldOut
from fraudsieve.evaluation.histograms import SAMPLE, histograms
from fraudsieve.evaluation.policy import choose_policy
from fraudsieve.evaluation.split import Split, split_by_group, split_by_time
from fraudsieve.features.coverage import Coverage
from fraudsieve.features.plan import Plan, make_plan
from fraudsieve.features.search import with_found_entities
from fraudsieve.features.source import Source
from fraudsieve.models.boosted import thin
from fraudsieve.models.calibration import calibrate
from fraudsieve.models.methods import METHODS, Rows
from fraudsieve.models.predictor import Fitted
from fraudsieve.report import describe
from fraudsieve.report.portrait import Portrait, portrait
from fraudsieve.report.summary import Importance
from fraudsieve.settings import Goal, Hints, Recipe, as_list

_ANCHORS = 20_000
_CELLS = 30_000_000  # rows x features that are quick enough to fit however few the frauds

logger = logging.getLogger(__name__)


class Features(NamedTuple):
    """The features of a split log, on which any method can be fitted and measured."""

    source: Source
    split: Split
    plan: Plan
    sampled: Flags
    """The log's rows that are worth fitting on: every fraud, and some of the rest."""
    fit: Rows
    validation: Rows
    test: Matrix

    @property
    def stop(self) -> Rows:
        """Validation rows with the same share of frauds as `fit`."""
        return self.validation.take(np.flatnonzero(self.sampled[self.split.validation]))


def check_recipe(recipe: Recipe, hints: Hints) -> None:
    recipe.check_choices(METHODS)
    if METHODS[recipe.method].keeps_rows and as_list(hints.use):
        raise InputError(
            f"--method {recipe.method} saves its training rows, so --use would save ids or "
            "personal data with them. Omit --use, or choose another method."
        )


def read(
    data: Data, labels: Data | None, hints: Hints, goal: Goal, like: Roles | None = None
) -> Survey:
    found = survey(data, hints, labels, like)
    if found.roles.label is None and labels is None:
        raise no_label(found.tables[0].frame.columns)
    goal.check(has_time=bool(found.roles.time), has_amount=bool(found.roles.amount))
    logger.info("Found %s", describe.in_a_line(found.roles))
    return found


def split_rows(found: Survey, seed: int) -> Split:
    log, roles = found.log, found.roles
    if log.time is not None:
        return split_by_time(log, found.usable)
    inputs = roles.inputs("number", "category")
    if not inputs:
        raise InputError("No column is left to learn from. See why with `fraudsieve inspect`.")
    alike = log.frame.select(inputs).hash_rows().to_numpy()
    groupings = {"duplicate rows": np.unique(alike, return_inverse=True)[1].astype(np.int32)}
    source = Source(log, roles)
    groupings |= {"+".join(entity): source.codes(entity) for entity in roles.entities}
    return split_by_group(log, found.usable, groupings, seed)


def build_features(found: Survey, split: Split, seed: int, *, search: bool = True) -> Features:
    roles = found.roles
    if search:
        roles = with_found_entities(Source(found.log, roles), split.known, seed)
    source, fraud = Source(found.log, roles), found.log.label == 1
    plan = make_plan(source, split.fit)
    width = len(plan.features())
    logger.info("Building %d features", width)
    sampled = np.zeros(len(fraud), np.bool_)
    sampled[
        found.usable[thin(fraud[found.usable], seed, per_fraud=10, at_least=_CELLS // width)]
    ] = True
    fit = split.fit[sampled[split.fit]]
    matrix = plan.build(source, np.concatenate([fit, split.validation, split.test]))
    first, second, third = np.split(matrix, [len(fit), len(fit) + len(split.validation)])
    parts = Rows(first, fraud[fit]), Rows(second, fraud[split.validation]), third
    return Features(source, split, plan, sampled, *parts)


def tune(features: Features, fitted: Fitted, goal: Goal) -> tuple[Scorer, HeldOut]:
    """Calibrate and set the threshold on the validation rows, which are returned with scores."""
    margin = fitted.predict(features.validation.matrix)
    calibration = calibrate(margin, features.validation.fraud)
    validation = held_out(features.source, features.split.validation, calibration(margin))
    return Scorer(features.plan, fitted, calibration, choose_policy(goal, validation)), validation


def refit(features: Features, learner: Learner, measured: Scorer) -> Scorer:
    """The same recipe on the newest rows too, under the measured calibration and threshold.

    Its margins are shifted until it suspects genuine payments as often as the measured model
    does, on some that neither was fitted on.
    """
    logger.info("Fitting again with the newest payments too")
    source, split = features.source, features.split
    fraud = source.log.label == 1
    later = np.union1d(split.validation, split.test)
    genuine = later[~fraud[later]]
    anchors = genuine[:: max(len(genuine) // _ANCHORS, 3)]
    rows = np.setdiff1d(np.flatnonzero(features.sampled), anchors, assume_unique=True)
    plan = make_plan(source, np.union1d(split.known, split.test))
    matrix, anchored = np.split(plan.build(source, np.concatenate([rows, anchors])), [len(rows)])
    fitted = learner.learn_again(Rows(matrix, fraud[rows]), measured.fitted)
    before = measured.fitted.predict(measured.plan.build(source, anchors))
    calibration = measured.calibration.carried_over(before, fitted.predict(anchored))
    return Scorer(plan, fitted, calibration, measured.policy)


def package(
    features: Features,
    scorer: Scorer,
    fitted: Ints,
    validation: HeldOut,
    test: HeldOut,
    evidence: Evidence,
) -> Model:
    """Everything that is saved: the scorer, and what later checks need of the training log."""
    source, plan, log = features.source, scorer.plan, features.source.log
    look_back = plan.look_back(log.delay)
    period = np.empty(0, np.int64) if log.time is None else log.time[fitted[[0, -1]]]
    recent = features.split.test[:: len(test.score) // SAMPLE + 1]
    return Model(
        roles=_needed(source.roles, plan),
        scorer=scorer,
        coverage=Coverage.of(log, look_back, uses_labels=plan.uses_labels) if look_back else None,
        seen=Seen(np.sort(scorer.fingerprints(log[fitted])), period),
        validation=validation,
        test=test,
        evidence=evidence,
        histograms=histograms(plan.build(source, recent), plan.rare_codes),
    )


def portray(found: Survey, features: Features, importance: list[Importance]) -> Portrait:
    log, rows = found.log, found.usable
    names = [feature.name for feature in features.plan.features()]
    main = {item.title: features.test[:, names.index(item.feature)] for item in importance[:9]}
    time, fraud = None if log.time is None else log.time[rows], log.label == 1
    amount = features.source.amount[rows]
    return portrait(time, amount, fraud[rows], main, fraud[features.split.test])


def _needed(roles: Roles, plan: Plan) -> Roles:
    """The roles without the columns that no feature reads, which later files may then lack."""
    if not plan.blocks:
        roles = msgspec.structs.replace(roles, entities=[], holder=None, place=None)
    groups = [*(own.columns for own in plan.own), *roles.entities, roles.holder, roles.place]
    read = {name for group in groups for name in group or ()}
    return msgspec.structs.replace(
        roles, columns={n: c for n, c in roles.columns.items() if n in read}
    )
