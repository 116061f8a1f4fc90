"""The families of behaviour features, and which of them each entity gets."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec

from fraudsieve.arrays import Matrix
from fraudsieve.durations import DAY, HOUR
from fraudsieve.features.families import (
    compromise_risk,
    known_fraud,
    other_payers,
    time_of_day,
    travel,
    usual_amount,
    velocity,
)
from fraudsieve.features.feature import Feature
from fraudsieve.features.history.batch import Source
from fraudsieve.features.history.interface import History, Series
from fraudsieve.schema import names
from fraudsieve.schema.roles import Entity


class Family(NamedTuple):
    features: Callable[[str, tuple[int, ...]], list[Feature]]
    fill: Callable[[History, tuple[int, ...], Matrix], None]
    """Writes the features of the asked payments into their rows of the matrix."""
    series: Series | None = None
    """What it wants running totals of."""
    label_steps: int = 0
    """How many times over it looks a label delay and its longest window into the past."""
    of_payer: tuple[Series, ...] | None = None
    """If it asks who paid, the running totals that it wants of the payer."""


FAMILIES = {
    "velocity": Family(velocity.features, velocity.fill, velocity.series),
    "time_of_day": Family(time_of_day.features, time_of_day.fill, time_of_day.series),
    "travel": Family(travel.features, travel.fill, travel.series),
    "other_payers": Family(other_payers.features, other_payers.fill, of_payer=()),
    "usual_amount": Family(
        usual_amount.features, usual_amount.fill, usual_amount.series, label_steps=1
    ),
    "known_fraud": Family(known_fraud.features, known_fraud.fill, label_steps=1),
    "compromise_risk": Family(
        compromise_risk.features,
        compromise_risk.fill,
        label_steps=2,
        of_payer=(usual_amount.series,),
    ),
}


class FeatureGroup(msgspec.Struct, frozen=True):
    """One family's features for one entity. The windows rise."""

    family: str
    entity: Entity
    windows: tuple[int, ...]

    def features(self) -> list[Feature]:
        prefix = "+".join(self.entity)
        noun = "-".join(names.entity_noun(name) or name for name in self.entity)
        noun += {1: "", 2: " pair"}.get(len(self.entity), " group")

        def named(feature: Feature) -> Feature:
            is_shared = feature.topic in ("amount", "hour")  # one reason, whichever entity's
            topic = feature.topic if is_shared else f"{prefix} {feature.topic or self.family}"
            return feature._replace(name=f"{prefix}.{feature.name}", topic=topic)

        return list(map(named, FAMILIES[self.family].features(noun, self.windows)))

    def look_back(self, delay: int) -> int:
        steps = FAMILIES[self.family].label_steps
        return steps * (delay + self.windows[-1]) if steps else self.windows[-1]


def groups_for(entity: Entity, source: Source, span: int, *, labelled: bool) -> list[FeatureGroup]:
    """What an entity gets in a log that spans this long: no window is longer than the log."""
    schema = source.schema
    priced, is_payer = schema.amount is not None, entity == schema.payer
    wanted: dict[str, list[float]] = {"velocity": [1, 30], "known_fraud": [90]}
    is_id = len(entity) == 1 and (entity[0] in schema.left_out or names.entity_noun(entity[0]))
    if is_payer or is_id:
        wanted = {"velocity": [1 / 24, 1, 7, 30], "known_fraud": [7, 30, 90], "time_of_day": [90]}
        if is_payer:
            wanted |= {"usual_amount": [14, 90]} if priced else {}
            wanted |= {"travel": [90]} if schema.place else {}
        elif schema.payer:
            wanted |= {"other_payers": [7]}
            wanted |= {"compromise_risk": [30]} if priced else {}
    longest = span // DAY * DAY or span // HOUR * HOUR or HOUR
    has_labels = labelled and span > schema.delay
    return [
        FeatureGroup(
            family, entity, tuple(sorted({min(round(count * DAY), longest) for count in days}))
        )
        for family, days in wanted.items()
        if has_labels or not FAMILIES[family].label_steps
    ]
