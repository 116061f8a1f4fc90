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

_CellReader = Callable[[Fields, Fields], Any]

logger = logging.getLogger(__name__)


class RuleFieldReader:
    """Reads what `decisions.rules.rule_columns` reads from a table.

    Clients cannot know of a rule that is loaded while they run, so no absent field is refused.
    """

    def __init__(self, rules: RuleSet, state_schema: StateSchema) -> None:
        self._stored = state_schema.stored
        self._entity_columns = state_schema.for_rules
        self._known_absent: set[str] = set()
        self._readers = {
            working_name: self._reader(rule_column.name, rule_column.column)
            for working_name, rule_column in rules.columns.items()
        }

    def read(self, fields: Fields, stored: Fields) -> dict[str, Any]:
        """Give the cells by their names in a batch. `stored` has those parsed for the state."""
        cells = {name: read(fields, stored) for name, read in self._readers.items()}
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
        source_readers = [self._reader(source, form) for source, form in sources.items()]

        def read(fields: Fields, stored: Fields) -> Any:
            if name in fields:
                try:
                    cell = stored[name] if is_parsed_already else parse(fields[name])
                except FieldError as error:
                    raise in_field(name, error.problem) from None
                if isinstance(cell, str) and cell.startswith(TOKEN_PREFIX):
                    raise in_field(name, "is a token, and a rule needs the value itself.")
                return cell
            if derivation:
                return derive(derivation, [source(fields, stored) for source in source_readers])
            self._warn_of_absence(name)
            return None

        return read

    def _warn_of_absence(self, name: str) -> None:
        if name not in self._known_absent:
            self._known_absent.add(name)
            logger.warning(
                "A payment came without %r, which a rule reads. It counts as blank. This is logged "
                "once for each loading of the rules.",
                name,
            )
