"""Behaviour features that are asked for by name, for any entity and over any window."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fraudsieve.durations import DAY, HOUR, UNITS, abbreviate
from fraudsieve.features.families import FAMILIES, FeatureGroup, available_in, nouns_for
from fraudsieve.schema.schema import Entity, Schema

LONGEST_WINDOW = 366 * DAY

_WINDOWED = re.compile(r"(?P<stem>\w+)_(?P<count>[0-9]{1,9})(?P<unit>[smhd])")


class NamedFeature(NamedTuple):
    """A feature's name as a plan writes it, and a group that computes it."""

    name: str
    group: FeatureGroup


def find_feature(entity: Entity, written: str, schema: Schema) -> NamedFeature | None:
    """Find what computes a feature such as `count_10m` for an entity, if the log allows it.

    A name without a window takes its family's usual ones.
    """
    windowed = _WINDOWED.fullmatch(written)
    window = _window(windowed)
    wanted = f"{windowed['stem']}_{abbreviate(window)}" if windowed and window else written
    name = f"{'+'.join(entity)}.{wanted}"
    for group in _groups(entity, window, schema):
        if any(feature.name == name for feature in group.features()):
            return NamedFeature(name, group)
    return None


def feature_names(entity: Entity, like: str, schema: Schema) -> list[str]:
    """List the features that an entity can have, over the window of a name, or else an hour."""
    groups = _groups(entity, _window(_WINDOWED.fullmatch(like)) or HOUR, schema)
    return [feature.name for group in groups for feature in group.features()]


def _window(windowed: re.Match[str] | None) -> int | None:
    return int(int(windowed["count"]) * UNITS[windowed["unit"]]) if windowed else None


def _groups(entity: Entity, window: int | None, schema: Schema) -> Iterator[FeatureGroup]:
    if schema.time is None:
        return
    available = available_in(schema, has_labels=schema.labelled_entity is None)
    for name, family in FAMILIES.items():
        usual = family.payer_windows if entity == schema.payer else family.id_windows
        if usual and family.needs in available:
            windows = (window,) if window else usual
            yield FeatureGroup(name, entity, windows, nouns_for(entity, schema))
