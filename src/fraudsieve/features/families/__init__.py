"""The families of behaviour features: the table of them all, and which each entity gets."""

from collections.abc import Callable
from enum import Flag, auto
from typing import NamedTuple

import msgspec

from fraudsieve.arrays import Matrix
from fraudsieve.durations import DAY, HOUR
from fraudsieve.features.families import (
    compromise_risk,
    declines,
    known_fraud,
    other_customers,
    other_payers,
    time_of_day,
    travel,
    usual_amount,
    velocity,
)
from fraudsieve.features.feature import Feature
from fraudsieve.features.history.interface import History, Series
from fraudsieve.schema import names
from fraudsieve.schema.meanings import Meaning
from fraudsieve.schema.schema import Entity, Schema

Windows = tuple[int, ...]
"""Durations, from the shortest to the longest."""


class Needs(Flag):
    """What a log must have for a family to apply."""

    NOTHING = 0
    AMOUNT = auto()
    PLACE = auto()
    PAYER = auto()
    LABELS = auto()
    STATUS = auto()
    CUSTOMER = auto()


class Family(NamedTuple):
    """One row of `FAMILIES`. An entity without windows here does not get the family."""

    features: Callable[[str, Windows], list[Feature]]
    """Names and words the features, given the entity's noun."""
    fill: Callable[[History, Windows, Matrix], None]
    """Writes the features into the batch's rows of the matrix."""
    payer_windows: Windows = ()
    id_windows: Windows = ()
    """For any other id, such as a merchant or a device."""
    combination_windows: Windows = ()
    """For several columns together, and for a column that is no id."""
    bin_windows: Windows = ()
    """For a BIN, whose many cards share no habit."""
    needs: Needs = Needs.NOTHING
    series: Series | None = None
    """What it wants running totals of."""
    payer_series: tuple[Series, ...] = ()
    """What it wants running totals of for each payment's payer."""
    label_steps: int = 0
    """How many times over it looks a label delay and its longest window into the past."""


FAMILIES = {
    "velocity": Family(
        velocity.features,
        velocity.fill,
        payer_windows=(HOUR, DAY, 7 * DAY, 30 * DAY),
        id_windows=(HOUR, DAY, 7 * DAY, 30 * DAY),
        combination_windows=(DAY, 30 * DAY),
        series=velocity.series,
    ),
    "known_fraud": Family(
        known_fraud.features,
        known_fraud.fill,
        payer_windows=(7 * DAY, 30 * DAY, 90 * DAY),
        id_windows=(7 * DAY, 30 * DAY, 90 * DAY),
        combination_windows=(90 * DAY,),
        bin_windows=(7 * DAY, 30 * DAY, 90 * DAY),
        needs=Needs.LABELS,
        label_steps=1,
    ),
    "time_of_day": Family(
        time_of_day.features,
        time_of_day.fill,
        payer_windows=(90 * DAY,),
        id_windows=(90 * DAY,),
        series=time_of_day.series,
    ),
    "usual_amount": Family(
        usual_amount.features,
        usual_amount.fill,
        payer_windows=(14 * DAY, 90 * DAY),
        needs=Needs.AMOUNT | Needs.LABELS,
        series=usual_amount.series,
        label_steps=1,
    ),
    "travel": Family(
        travel.features,
        travel.fill,
        payer_windows=(90 * DAY,),
        needs=Needs.PLACE,
        series=travel.series,
    ),
    "other_payers": Family(
        other_payers.features, other_payers.fill, id_windows=(7 * DAY,), needs=Needs.PAYER
    ),
    "compromise_risk": Family(
        compromise_risk.features,
        compromise_risk.fill,
        id_windows=(30 * DAY,),
        needs=Needs.PAYER | Needs.AMOUNT | Needs.LABELS,
        payer_series=(usual_amount.series,),
        label_steps=2,
    ),
    "declines": Family(
        declines.features,
        declines.fill,
        payer_windows=(HOUR, 7 * DAY),
        id_windows=(HOUR, 7 * DAY),
        needs=Needs.STATUS,
        series=declines.series,
    ),
    "other_customers": Family(
        other_customers.features,
        other_customers.fill,
        payer_windows=(90 * DAY,),
        id_windows=(90 * DAY,),
        needs=Needs.CUSTOMER,
        series=other_customers.series,
    ),
}
"""A saved model names its families by these keys."""

_SHARED_TOPICS = ("amount", "hour")  # each makes one reason, whichever entity's feature says it


class FeatureGroup(msgspec.Struct, frozen=True):
    """One family's features for one entity."""

    family: str
    entity: Entity
    windows: Windows
    nouns: tuple[str, ...] = ()
    """What reasons call each of the entity's columns. Without these, their names say."""

    def features(self) -> list[Feature]:
        """List the features, with the entity in their names and topics."""
        prefix = "+".join(self.entity)
        features = []
        for feature in FAMILIES[self.family].features(self._noun(), self.windows):
            topic = feature.topic
            if topic not in _SHARED_TOPICS:
                topic = f"{prefix} {topic or self.family}"
            features.append(feature._replace(name=f"{prefix}.{feature.name}", topic=topic))
        return features

    def look_back(self, delay: int) -> int:
        """Work out the age past which no payment changes these features."""
        steps = FAMILIES[self.family].label_steps
        return steps * (delay + self.windows[-1]) if steps else self.windows[-1]

    def _noun(self) -> str:
        noun = "-".join(self.nouns or [names.entity_noun(name) or name for name in self.entity])
        return noun + {1: "", 2: " pair"}.get(len(self.entity), " group")


def groups_for(entity: Entity, schema: Schema, span: int, *, labelled: bool) -> list[FeatureGroup]:
    """Choose an entity's features in a log of this span. No window is longer than the log."""
    available = available_in(schema, has_labels=labelled and span > schema.delay)
    longest = span // DAY * DAY or span // HOUR * HOUR or HOUR
    nouns = nouns_for(entity, schema)
    groups = []
    for name, family in FAMILIES.items():
        windows = {min(window, longest) for window in _windows_for(family, entity, schema)}
        if windows and family.needs in available:
            groups.append(FeatureGroup(name, entity, tuple(sorted(windows)), nouns))
    return groups


def available_in(schema: Schema, *, has_labels: bool) -> Needs:
    """Tell which needs a log meets."""
    is_met = {
        Needs.AMOUNT: schema.amount is not None,
        Needs.PLACE: schema.place is not None,
        Needs.PAYER: schema.payer is not None,
        Needs.STATUS: schema.status is not None,
        Needs.CUSTOMER: schema.customer is not None,
        Needs.LABELS: has_labels,
    }
    return Needs(sum(need.value for need in is_met if is_met[need]))


def nouns_for(entity: Entity, schema: Schema) -> tuple[str, ...]:
    """Choose what reasons call each of an entity's columns."""
    return tuple(_noun_for(name, schema) for name in entity)


def _noun_for(name: str, schema: Schema) -> str:
    """Call a column by its meaning, unless another entity's has the same, as two addresses do."""
    meaning = schema.columns[name].meaning
    if meaning is None:
        return names.entity_noun(name) or name
    others = set[str]().union(*schema.entities) - {name}
    is_shared = any(schema.columns[other].meaning is meaning for other in others)
    return name if is_shared else meaning.value


def _windows_for(family: Family, entity: Entity, schema: Schema) -> Windows:
    if Needs.CUSTOMER in family.needs and entity == (schema.customer,):
        return ()
    if entity == schema.payer:
        return family.payer_windows
    if len(entity) == 1 and schema.columns[entity[0]].meaning is Meaning.BIN:
        return family.bin_windows
    if len(entity) == 1 and (entity[0] in schema.left_out or names.entity_noun(entity[0])):
        return family.id_windows
    return family.combination_windows
