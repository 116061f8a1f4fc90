"""The steps of training, which `Detector.fit` takes in turn and `compare` shares."""

import logging

import msgspec
import numpy as np

from fraudsieve.decisions.pipeline import Pipeline
from fraudsieve.detector.course import Course
from fraudsieve.detector.predecessor import Predecessor, compare_with
from fraudsieve.detector.walk_forward import Walk
from fraudsieve.durations import DAY, spell
from fraudsieve.errors import InputError
from fraudsieve.evaluation import summaries
from fraudsieve.evaluation.data_profile import profile_data
from fraudsieve.evaluation.dominance import dominant_column
from fraudsieve.evaluation.origins import place_origins
from fraudsieve.evaluation.performance import Measurement, decide_table
from fraudsieve.evaluation.results import FitSummary, Summary
from fraudsieve.evaluation.split import Split, split_rows
from fraudsieve.features.search import search_schema
from fraudsieve.features.table import FeatureTable
from fraudsieve.io.read import Data
from fraudsieve.messages import Message, Option
from fraudsieve.models.methods import METHODS
from fraudsieve.payments.loading import LoadedLog, LogLoader, load_log
from fraudsieve.payments.log import BaseLog
from fraudsieve.payments.side_tables import JoinData
from fraudsieve.payments.training_labels import TrainingLabels
from fraudsieve.schema.roles import no_label
from fraudsieve.schema.schema import Schema
from fraudsieve.settings import Costs, Goal, Hints, Recipe, as_list

logger = logging.getLogger(__name__)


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


def lay_course(loaded: LoadedLog[BaseLog], seed: int, *, search: bool = True) -> Course:
    """Split the log, finish its schema, and build the features for a walk forward."""
    split = _split(loaded, seed)
    if search:
        schema = search_schema(loaded.log, split.known, seed)
        loaded = loaded._replace(log=loaded.log.with_schema(schema))
    labels = TrainingLabels.of(loaded, seed)
    return Course.of(labels, place_origins(labels, split), seed)


def _split(loaded: LoadedLog[BaseLog], seed: int) -> Split:
    """Split the rows with final labels. A refusal counts the young ones, which may be its cause."""
    try:
        return split_rows(loaded.log, loaded.usable, seed)
    except InputError as error:
        if len(loaded.young) == 0:
            raise
        cause = (
            f" The last {len(loaded.young):,} payments do not count, since labels take "
            f"{spell(loaded.log.delay)} to come. If every label is in, pass "
        )
        raise InputError(error.message, cause, Option("label_delay", "0"), ".") from None


def summarise(
    loaded: LoadedLog[BaseLog],
    walk: Walk,
    fit: FitSummary,
    test: Measurement,
    costs: Costs,
    predecessor: Predecessor | None,
) -> Summary:
    """Sum up a training run."""
    course = walk.course
    log = course.log
    measured = walk.measured
    policy = measured.policy
    performance = test.performance(test.decided_by(policy), policy, costs)
    main_features = [item.feature for item in test.importance]
    notes = loaded.notes + course.origins.notes + _guesses(course.labels)
    notes += _failed_alerts(course.test.table, measured)
    comparison = None
    if predecessor:
        logger.info("Comparing with the old model")
        comparison, comparison_notes = compare_with(predecessor, walk)
        notes += comparison_notes
    return Summary(
        command="train",
        **msgspec.structs.asdict(performance),
        policy=policy,
        learnt=fit,
        data_profile=profile_data(loaded.usable, course.test.table, main_features),
        dominant_column=dominant_column(measured.fitted, course.test.table, main_features),
        parts=course.parts(with_early=walk.learner.is_quick),
        refitted=True,
        saved=summaries.part("saved", log, course.labels.rows),
        young_payments=len(loaded.young),
        stretches=walk.stretches(test.held_out),
        against=comparison,
        features=measured.plan.width,
        look_back_days=measured.plan.look_back(log.delay) / DAY,
        layout=summaries.inspection(log, loaded),
        notes=notes + summaries.caveats(performance.metrics),
    )


def _guesses(labels: TrainingLabels) -> list[Message]:
    """Say why the model was fitted on more frauds than the log has."""
    if not labels.is_guessed.any():
        return []
    note = (
        f"Blocked payments without a label ({labels.is_guessed.sum():,}) are learnt as frauds with "
        "the chance of their recorded scores. The headline rests on no such guess."
    )
    return [Message(note)]


def _failed_alerts(test: FeatureTable, measured: Pipeline) -> list[Message]:
    """Count the alerts that the figures leave out, since those payments failed."""
    log = test.log
    if log.time is None or log.schema.failed_are_labelled or log.schema.labelled_entity:
        return []
    first, last = test.rows[[0, -1]]
    failed = first + np.flatnonzero(log.failed[first : last + 1])
    if len(failed) == 0:
        return []
    alerts = decide_table(measured, FeatureTable(measured.plan, log, failed)).is_alert.sum()
    note = (
        f"The figures leave out the test period's {len(failed):,} failed payments, which can never "
        f"be disputed. {alerts:,} of them raised an alert too."
    )
    return [Message(note)]
