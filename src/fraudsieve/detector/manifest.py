"""A trained detector as a manifest of plain values and a set of named arrays, and back."""

from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar

import msgspec
from numpy.typing import NDArray

from fraudsieve.decisions.pipeline import Pipeline
from fraudsieve.decisions.policy import Policy
from fraudsieve.detector.fingerprints import FittedRows
from fraudsieve.detector.model import Model, TrainingRecord
from fraudsieve.evaluation import summaries
from fraudsieve.evaluation.examples import Examples
from fraudsieve.evaluation.first_frauds import FirstFrauds
from fraudsieve.evaluation.histograms import Histograms
from fraudsieve.evaluation.outcomes import HeldOut, Outcomes
from fraudsieve.evaluation.performance import Measurement
from fraudsieve.evaluation.results import Alert, Summary
from fraudsieve.evaluation.segments import Segmentation
from fraudsieve.features.history.coverage import Coverage
from fraudsieve.features.plan import Plan
from fraudsieve.messages import Message, Option
from fraudsieve.models.calibration import Calibration
from fraudsieve.models.predictor import PREDICTOR_TYPES, FittedModel, InputTransform
from fraudsieve.schema.schema import Schema
from fraudsieve.settings import Costs

Json = dict[str, Any]
Arrays = dict[str, NDArray[Any]]

T = TypeVar("T")


class SavedDetector(NamedTuple):
    """All that a model's folder holds, but for its page."""

    model: Model
    record: TrainingRecord
    summary: Summary
    settings: dict[str, Any]


class _Manifest(msgspec.Struct):
    settings: dict[str, Any]
    schema: Schema
    plan: Plan
    predictor: str
    calibration: Calibration
    policy: Policy
    coverage: Coverage | None
    summary: Summary
    cases: list[Alert]
    start: int | None
    categories: dict[str, list[str]]


def encode(saved: SavedDetector) -> tuple[Json, Arrays]:
    """Take a detector apart."""
    pipeline = saved.model.pipeline
    record = saved.record
    test = record.test
    manifest = _Manifest(
        settings=saved.settings,
        schema=saved.model.schema,
        plan=pipeline.plan,
        predictor=next(
            name
            for name in PREDICTOR_TYPES
            if PREDICTOR_TYPES[name] is type(pipeline.fitted.predictor)
        ),
        calibration=pipeline.calibration,
        policy=pipeline.policy,
        coverage=saved.model.coverage,
        summary=saved.summary,
        cases=test.examples.cases,
        start=test.segmentation.start,
        categories=test.segmentation.categories,
    )
    arrays = {
        **_named("inputs", pipeline.fitted.inputs),
        **_named("predictor", pipeline.fitted.predictor),
        **_named("fitted_rows", record.fitted_rows),
        **_named("histograms", record.histograms),
        **_named("validation", record.validation.outcomes),
        **_named("test", test.held_out.outcomes),
        "validation.score": record.validation.score,
        "test.score": test.held_out.score,
        "test.is_repeat": test.first_frauds.is_repeat,
        "test.cases": test.examples.positions,
        "test.categories": test.segmentation.codes,
    }
    return msgspec.to_builtins(manifest, enc_hook=_as_plain), arrays


def decode(plain: Json, arrays: Arrays) -> SavedDetector:
    """Put a detector together again. A missing or misshapen part raises a built-in error."""
    manifest = msgspec.convert(plain, _Manifest, dec_hook=_as_message)
    summary = manifest.summary
    predictor = _group("predictor", PREDICTOR_TYPES[manifest.predictor], arrays)
    fitted = FittedModel(_group("inputs", InputTransform, arrays), predictor)
    pipeline = Pipeline(manifest.plan, fitted, manifest.calibration, manifest.policy)
    test = Measurement(
        held_out=HeldOut(arrays["test.score"], _group("test", Outcomes, arrays)),
        timed=manifest.schema.time is not None,
        cards=summary.overall.card_precision,
        importance=summary.importance,
        examples=Examples(manifest.cases, arrays["test.cases"]),
        segmentation=Segmentation(manifest.start, manifest.categories, arrays["test.categories"]),
        first_frauds=FirstFrauds(arrays["test.is_repeat"], manifest.schema.labels_follow_payer),
    )
    record = TrainingRecord(
        fitted_rows=_group("fitted_rows", FittedRows, arrays),
        validation=HeldOut(arrays["validation.score"], _group("validation", Outcomes, arrays)),
        test=test,
        histograms=_group("histograms", Histograms, arrays),
    )
    if summary.sweep is None:  # earlier formats lack some of the figures that the page shows
        costs = Costs(review_cost=manifest.policy.review_cost)
        summary = summaries.with_policy(summary, record.validation, test, manifest.policy, costs)
    model = Model(manifest.schema, pipeline, manifest.coverage)
    return SavedDetector(model, record, summary, manifest.settings)


def _named(prefix: str, group: Any) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in group._asdict().items()}


def _group(prefix: str, kind: type[T], arrays: Arrays) -> T:
    named_tuple: Any = kind
    return kind(*(arrays[f"{prefix}.{name}"] for name in named_tuple._fields))


def _as_plain(value: Any) -> Any:
    """Convert a message to its parts, and a path or a NumPy value among the settings."""
    if isinstance(value, Message):
        return value.parts
    return value.name if isinstance(value, PurePath) else value.tolist()


def _as_message(_: type, parts: Any) -> Message:
    return Message(*msgspec.convert(parts, list[str | Option]))
