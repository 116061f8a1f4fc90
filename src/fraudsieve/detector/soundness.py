"""Whether the parts of a loaded model fit each other. The kernels do not check, and could crash."""

from collections.abc import Iterator
from dataclasses import dataclass

from fraudsieve.detector.manifest import SavedDetector
from fraudsieve.durations import UNITS, YEAR
from fraudsieve.features import row_features
from fraudsieve.features.families import FAMILIES, available_in
from fraudsieve.features.plan import Plan
from fraudsieve.schema.schema import Schema
from fraudsieve.settings import Goal, Hints, Recipe

_LONGEST = 100 * YEAR


@dataclass(kw_only=True)
class _Settings(Hints, Goal, Recipe):
    seed: int = 0


def flaws(saved: SavedDetector) -> Iterator[str]:
    """Name what is wrong. Take only the first, since each check rests on those before it."""
    schema = saved.model.schema
    pipeline = saved.model.pipeline
    if unknown := saved.settings.keys() - vars(_Settings()).keys():
        yield f"it has the unknown setting {min(unknown)!r}"
    yield from _schema_flaws(schema)
    yield from _plan_flaws(pipeline.plan, schema)
    if not pipeline.fitted.is_sound(width=pipeline.plan.width):
        yield "its predictor does not fit its features"
    if len(saved.record.histograms.edges) != pipeline.plan.width:
        yield "its histograms do not fit its features"
    if len(saved.record.test.examples.cases) != len(saved.record.test.examples.positions):
        yield "its example payments do not fit its arrays"


def _schema_flaws(schema: Schema) -> Iterator[str]:
    needed = set(schema.place or ()).union(*schema.entities, schema.payer or ())
    if schema.amount:
        needed.add(schema.amount)
    if () in (*schema.entities, schema.payer):
        yield "an entity has no column"
    if missing := needed - schema.columns.keys():
        yield f"it does not say how to read the column {min(missing)!r}"
    for time_column in filter(None, [schema.time, schema.label_time]):
        if not time_column.columns or time_column.unit not in (None, *UNITS):
            yield "it does not say how to read times"
    if not 0 <= schema.delay <= _LONGEST:
        yield "its label delay is out of range"


def _plan_flaws(plan: Plan, schema: Schema) -> Iterator[str]:
    for feature in plan.row_features:
        if feature.kind not in row_features.KINDS:
            yield f"it has the unknown kind of feature {feature.kind!r}"
        if not schema.columns.keys() >= set(feature.columns):
            yield f"it does not say how to read the columns of a feature of kind {feature.kind!r}"
        if feature.kind == "category" and None not in feature.categories:
            yield "a category has no place for rare values"
    for group in plan.groups:
        if group.family not in FAMILIES:
            yield f"it has the unknown family of features {group.family!r}"
        if not (group.entity and schema.columns.keys() >= set(group.entity)):
            yield "it does not say how to read an entity"
        if not (
            schema.time and FAMILIES[group.family].needs in available_in(schema, has_labels=True)
        ):
            yield f"it lacks a column that the family {group.family!r} needs"
        windows = list(group.windows)
        if not (
            windows and windows == sorted(windows) and 0 < windows[0] <= windows[-1] <= _LONGEST
        ):
            yield f"the windows of the family {group.family!r} are out of range"
