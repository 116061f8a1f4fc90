"""Which columns a state stores and in what form, through all the models that serve from it."""

import msgspec

from fraudsieve.errors import InputError
from fraudsieve.messages import Option
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.roles import Column, Schema


class StateSchema(msgspec.Struct, frozen=True):
    """The schema of the model that serves, and what earlier models have settled."""

    schema: Schema
    forms: dict[str, Column]
    """How each column is stored. That never changes, or an entity would fall in two."""
    look_back: int = 0
    """The longest look-back that a model has been accepted with."""
    uses_labels: bool = False
    """Whether a model that uses earlier labels has been accepted."""

    @classmethod
    def of(cls, schema: Schema, earlier: "StateSchema | None") -> "StateSchema":
        """Fit a model's schema into a state, or refuse one that the state cannot serve."""
        if schema.id is None and "id" in (*schema.columns, *schema.ids):
            raise InputError(
                "The log has no payment id, so requests would give one as 'id', but the model "
                "reads a column of that name. Rename it, or train with ",
                Option("id"),
                ".",
            )
        if earlier is None:
            return cls(schema, _forms(schema))
        _check_same_role("time", _time_name(schema), _time_name(earlier.schema))
        _check_same_role("id", schema.id or "id", earlier.id)
        forms = _forms(schema) | earlier.forms
        for name in (schema.amount, *(schema.place or ())):
            if name and forms[name].kind != "number":
                raise InputError(f"The state does not hold {name!r} as numbers.")
        # Clients go on writing times as the first log did, whatever an export looked like.
        schema = msgspec.structs.replace(schema, time=earlier.schema.time)
        return cls(schema, forms, earlier.look_back, earlier.uses_labels)

    @property
    def id(self) -> str:
        """The field that holds a payment's id."""
        return self.schema.id or "id"

    @property
    def stored(self) -> dict[str, Column]:
        """The columns stored now. Those of earlier models stay, so that those can come back."""
        left_out = self.schema.left_out
        return {
            name: form for name, form in self.forms.items() if left_out.get(name) != LeftOut.IGNORED
        }

    @property
    def required(self) -> list[str]:
        """The fields that every payment must have."""
        return list(dict.fromkeys([self.id, *self.schema.time_columns, *self.schema.columns]))

    @property
    def remembered(self) -> list[str]:
        """The columns of earlier payments that features read."""
        schema = self.schema
        if not schema.entities:
            return []
        names = set[str]().union(*schema.entities, schema.payer or (), schema.place or ())
        if schema.amount:
            names.add(schema.amount)
        return sorted(names)


def _forms(schema: Schema) -> dict[str, Column]:
    forms = {
        name: Column("text") if column.kind == "category" else column
        for name, column in schema.columns.items()
    }
    forms |= dict.fromkeys(schema.ids, Column("identifier"))
    if len(schema.time_columns) > 1:
        forms |= dict.fromkeys(schema.time_columns, Column("text"))
    return forms


def _time_name(schema: Schema) -> str | None:
    return schema.time.name if schema.time else None


def _check_same_role(role: str, in_model: str | None, in_state: str | None) -> None:
    if in_model != in_state:
        raise InputError(f"The model's {role} is {in_model!r}, but the state's is {in_state!r}.")
