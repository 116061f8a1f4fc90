"""The fields of one posted object: parsing them, and adding the joined and derived ones."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from fraudsieve.io.times import TimeColumn
from fraudsieve.payments.derivations import derive
from fraudsieve.payments.joins import Lookup
from fraudsieve.schema import values
from fraudsieve.schema.exports import TOKEN_PREFIX
from fraudsieve.schema.schema import Column
from fraudsieve.schema.values import FieldError
from fraudsieve.serve.refusals import RequestError, in_field
from fraudsieve.store.state_schema import StateSchema

Fields = dict[str, Any]
"""One object of a request, as the client wrote it."""

BLANK = "is missing or blank."
_MISSING = "is missing. For a blank, send null."


class FieldCompleter:
    """Gives a payment the columns that a file's reader would add. A field that was sent stays.

    The `optional` fields are those that rules read. They too may stand in nested objects.
    """

    def __init__(
        self, state_schema: StateSchema, lookups: Sequence[Lookup], optional: Sequence[str] = ()
    ) -> None:
        self._schema = state_schema.of_model
        self._lookups = lookups
        for lookup in lookups:
            lookup.row_for(None, None)  # indexes the table, so that no request waits for that
        self._needed = frozenset([state_schema.id, *state_schema.needed])
        self._required = frozenset(state_schema.required)
        self._parents = {
            name[:place]
            for name in (*self._required, *optional, *(lookup.join.column for lookup in lookups))
            for place, letter in enumerate(name)
            if letter == "."
        }
        self._derivations = {
            name: (form.derivation, parsers_for(form.derivation.sources))
            for name, form in state_schema.stored.items()
            if form.derivation
        }
        may_be_nested = any("." in name for name in optional)
        self._is_all_sent = not (self._derivations or self._lookups or may_be_nested)

    def complete(self, sent: Fields) -> tuple[Fields, set[str]]:
        """Add the fields, and name those that the service worked out. Refuse a missing one."""
        if self._is_all_sent and self._needed <= sent.keys():
            return sent, set()
        flat = self._flattened(sent)
        fields = self._looked_up(flat) | flat
        fields |= self._derived(fields)
        if not self._needed <= fields.keys():
            raise self._missing(fields)
        return fields, fields.keys() - flat.keys()

    def _flattened(self, fields: Fields) -> Fields:
        """Write nested objects as `parent.child`, as files do."""
        flat = {}
        waiting = deque(fields.items())
        while waiting:
            name, value = waiting.popleft()
            flat[name] = value
            if name in self._parents and isinstance(value, dict):
                waiting += [(f"{name}.{child}", cell) for child, cell in value.items()]
        return flat

    def _looked_up(self, sent: Fields) -> Fields:
        looked_up: Fields = {}
        for lookup in self._lookups:
            join = lookup.join
            fields = looked_up | sent
            if join.column in fields:
                key = parsed_fields(fields, {join.column: values.identifier})[join.column]
                has_versions = join.valid_from is not None
                time = self._schema.time
                moment = parsed_time(fields, time) if has_versions and time else None
                looked_up |= lookup.row_for(key, moment)
        return looked_up

    def _derived(self, fields: Fields) -> Fields:
        derived = {}
        for name, (derivation, parsers) in self._derivations.items():
            if name in fields or not parsers.keys() <= fields.keys():
                continue
            sources = parsed_fields(fields, parsers)
            for source, cell in sources.items():
                if derivation.kind != "differs" and str(cell).startswith(TOKEN_PREFIX):
                    raise in_field(source, f"is a token, from which {name!r} does not follow.")
            derived[name] = derive(derivation, [*sources.values()])
        return derived

    def _missing(self, fields: Fields) -> RequestError:
        required = {*self._needed.difference(self._derivations), *self._schema.required_in(fields)}
        name = min(required - fields.keys())
        for lookup in self._lookups:
            if name in lookup.columns:
                return in_field(lookup.join.column, _MISSING)
            if lookup.join.gives(name):
                return in_field(name, f"is missing, and the table {lookup.join.table} lacks it.")
        for join in self._schema.joins:
            if join.gives(name):
                return in_field(name, f"is missing, and the service has no table {join.table}.")
        return in_field(name, _MISSING)


def parsers_for(columns: Mapping[str, Column]) -> dict[str, values.Reader]:
    """Make the function that reads each column's values."""
    return {name: values.reader(column) for name, column in columns.items()}


def parsed_fields(fields: Fields, parsers: Mapping[str, values.Reader]) -> dict[str, Any]:
    """Parse those of these columns that were sent."""
    parsed = {}
    for name, parse in parsers.items():
        if name in fields:
            try:
                parsed[name] = parse(fields[name])
            except FieldError as error:
                raise in_field(name, error.problem) from None
    return parsed


def parsed_time(fields: Fields, column: TimeColumn) -> int:
    """Parse a time, which may not be blank."""
    try:
        time = values.moment(column, [fields.get(name) for name in column.columns])
    except FieldError as error:
        raise in_field(column.name, error.problem) from None
    if time is None:
        raise in_field(column.name, BLANK)
    return time
