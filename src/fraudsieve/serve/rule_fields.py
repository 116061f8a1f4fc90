"""The fields of a posted payment that only rules read. One that is absent is a blank."""

import logging
from collections.abc import Callable
from typing import Any

from fraudsieve.decisions.rules.rule_set import RuleSet
from fraudsieve.payments.derivations import derive
from fraudsieve.schema import values
from fraudsieve.schema.exports import TOKEN_PREFIX
from fraudsieve.schema.schema import Column
from fraudsieve.schema.values import FieldError
from fraudsieve.serve.fields import Fields
from fraudsieve.serve.refusals import in_field
from fraudsieve.store.state_schema import StateSchema

_CellReader = Callable[[Fields, Fields, Fields], Any]
"""Takes the fields as sent, those parsed for the state, and the rules' cells so far."""

logger = logging.getLogger(__name__)


class RuleFieldReader:
    """Reads what `decisions.rules.rule_columns` reads from a table.

    Clients cannot know of a rule that is loaded while they run, so no absent field is refused.
    """

    def __init__(self, rules: RuleSet, state_schema: StateSchema) -> None:
        self._stored = state_schema.stored
        self._entity_columns = state_schema.for_rules
        self._known_absent: set[str] = set()
        self._columns = rules.columns
        self._readers: dict[str, _CellReader] = {}
        # Derived columns come last, so that they find their sources parsed.
        by_turn = sorted(rules.columns.items(), key=lambda item: bool(item[1].column.derivation))
        for working_name, rule_column in by_turn:
            self._readers[working_name] = self._reader(rule_column.name, rule_column.column)

    def read(self, fields: Fields, stored: Fields) -> dict[str, Any]:
        """Give the cells by their names in a batch. `stored` has those parsed for the state."""
        cells: Fields = {}
        for name, read in self._readers.items():
            cells[name] = read(fields, stored, cells)
        for name in self._entity_columns:
            if name not in stored:
                self._warn_of_absence(name)
                cells[name] = None
        return cells

    def _reader(self, name: str, column: Column) -> _CellReader:
        parse = values.reader(column)
        is_parsed_already = column == self._stored.get(name)
        derivation = column.derivation
        sources = derivation.sources if derivation else {}
        source_readers = [self._source_reader(source, form) for source, form in sources.items()]

        def read(fields: Fields, stored: Fields, cells: Fields) -> Any:
            if name in fields:
                try:
                    cell = stored[name] if is_parsed_already else parse(fields[name])
                except FieldError as error:
                    raise in_field(name, error.problem) from None
                if isinstance(cell, str) and cell.startswith(TOKEN_PREFIX):
                    raise in_field(name, "is a token, and a rule needs the value itself.")
                return cell
            if derivation:
                parsed = [source(fields, stored, cells) for source in source_readers]
                return derive(derivation, parsed)
            self._warn_of_absence(name)
            return None

        return read

    def _source_reader(self, name: str, column: Column) -> _CellReader:
        earlier = (
            working_name
            for working_name, other in self._columns.items()
            if working_name in self._readers and other.name == name and other.column == column
        )
        if working_name := next(earlier, None):
            return lambda _fields, _stored, cells: cells[working_name]
        return self._reader(name, column)

    def _warn_of_absence(self, name: str) -> None:
        if name not in self._known_absent:
            self._known_absent.add(name)
            logger.warning(
                "A payment came without %r, which a rule reads. It counts as blank. This is logged "
                "once for each loading of the rules.",
                name,
            )
