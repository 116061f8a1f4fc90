"""What the user, or an earlier model, has chosen about a log's columns."""

from collections.abc import Sequence
from typing import NamedTuple

from fraudsieve.errors import InputError
from fraudsieve.messages import Option
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.roles import named_column, resolve
from fraudsieve.schema.schema import Entity, Schema
from fraudsieve.settings import Hints, as_list


class Choices(NamedTuple):
    """The columns that are asked for or ruled out, under the names that the log gives them."""

    ignored: list[str]
    """They may include columns that this log lacks, so that a later retraining still knows."""
    used: list[str]
    entities: list[Entity]
    earlier: Schema | None
    """The schema of the model that this one is to be like."""

    @classmethod
    def of(cls, hints: Hints, columns: Sequence[str], earlier: Schema | None) -> "Choices":
        """Match the hints to the log's columns, and carry over what the earlier model ignored."""
        ignored = {named_column(n, columns, Option("ignore")) for n in as_list(hints.ignore)}
        used = {named_column(n, columns, Option("use")) for n in as_list(hints.use)}
        entities = [
            resolve(entity, columns, Option("entity"), joins=True)
            for entity in as_list(hints.entity)
        ]
        roles = {hints.label, hints.time, hints.amount, hints.id, hints.label_time, hints.status}
        asked_for = used.union(filter(None, roles), *entities)
        if both := ignored & asked_for:
            cause = f"The column {min(both)!r} is both asked for and passed to "
            raise InputError(cause, Option("ignore"), ".")
        if earlier:
            before = {n for n, reason in earlier.left_out.items() if reason is LeftOut.IGNORED}
            ignored |= before - asked_for
        return cls(sorted(ignored), sorted(used), entities, earlier)

    @property
    def entity_columns(self) -> list[str]:
        return [name for entity in self.entities for name in entity]

    @property
    def earlier_entities(self) -> list[Entity]:
        """The earlier model's entities, less those with a column that is now ignored."""
        entities = self.earlier.entities if self.earlier else []
        return [entity for entity in entities if set(entity).isdisjoint(self.ignored)]

    @property
    def insisted(self) -> set[str]:
        """The columns that are read even if their name or shape would leave them out."""
        return set(self.used).union(*self.entities, *self.earlier_entities)

    def names_an_entity(self, column: str) -> bool:
        """Tell whether a column was chosen as an id, and so is not to be fed as a value."""
        leads_entity = any(entity[0] == column for entity in self.entities)
        was_id = self.earlier and self.earlier.columns.get(column)
        return leads_entity or bool(was_id and was_id.kind == "identifier")
