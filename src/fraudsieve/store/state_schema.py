"""Which columns a state stores and in what form, through all the models that serve from it."""

import msgspec

from fraudsieve.errors import InputError
from fraudsieve.messages import Option
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.schema import Column, Schema

_NOT_STORED = (LeftOut.IGNORED, LeftOut.SECRET)


class StateSchema(msgspec.Struct, frozen=True):
    """The schema of the model that serves, and what earlier models have settled."""

    schema: Schema
    forms: dict[str, Column]
    """How each column is stored. That never changes, or an entity would fall in two."""
    look_back: int = 0
    """The longest look-back that a model has been accepted with."""
    uses_labels: bool = False
    """Whether a model that uses earlier labels has been accepted."""
    for_rules: tuple[str, ...] = ()
    """The schema's columns that only the entities of rules need, and that a payment may lack."""

    @classmethod
    def of(
        cls, schema: Schema, earlier: "StateSchema | None", for_rules: tuple[str, ...] = ()
    ) -> "StateSchema":
        """Fit a model's schema into a state, or refuse one that the state cannot serve."""
        if schema.id is None and "id" in (*schema.columns, *schema.ids):
            raise InputError(
                "The log has no payment id, so requests would give one as 'id', but the model "
                "reads a column of that name. Rename it, or train with ",
                Option("id"),
                ".",
            )
        if earlier is None:
            return cls(schema, _forms(schema), for_rules=for_rules)
        _check_same_role("time", _time_name(schema), _time_name(earlier.schema))
        _check_same_role("id", schema.id or "id", earlier.id)
        forms = _forms(schema)
        forms |= {name: _continued(form, forms.get(name)) for name, form in earlier.forms.items()}
        for name in (schema.amount, *(schema.place or ())):
            if name and forms[name].kind != "number":
                raise InputError(f"The state does not hold {name!r} as numbers.")
        schema = _for_the_same_clients(schema, earlier.schema, forms)
        return cls(schema, forms, earlier.look_back, earlier.uses_labels, for_rules)

    @property
    def id(self) -> str:
        """The field that holds a payment's id."""
        return self.schema.id or "id"

    @property
    def stored(self) -> dict[str, Column]:
        """The columns stored now. Those of earlier models stay, so that those can come back."""
        left_out = self.schema.left_out
        return {
            name: form for name, form in self.forms.items() if left_out.get(name) not in _NOT_STORED
        }

    @property
    def stored_with_sources(self) -> list[str]:
        """The stored columns, and those that the derived ones follow from."""
        return msgspec.structs.replace(self.schema, columns=self.stored).source_columns

    @property
    def needed(self) -> list[str]:
        """The columns that the model needs of every payment, whether sent, looked up or derived."""
        return [*self.schema.time_columns, *self.of_model.columns]

    @property
    def of_model(self) -> Schema:
        """The schema without the columns that are there only for rules."""
        columns = {
            name: column
            for name, column in self.schema.columns.items()
            if name not in self.for_rules
        }
        return msgspec.structs.replace(self.schema, columns=columns)

    @property
    def required(self) -> list[str]:
        """The fields that a payment must have. Joined ones may be left to be looked up."""
        schema = self.of_model
        return list(dict.fromkeys([self.id, *schema.time_columns, *schema.required_in(())]))

    @property
    def remembered(self) -> list[str]:
        """The columns of earlier payments that the model's features read."""
        schema = self.schema
        if not schema.entities:
            return []
        names = set(schema.history_columns).union(*schema.entities, schema.payer or ())
        return sorted(names.difference(self.for_rules))


def _forms(schema: Schema) -> dict[str, Column]:
    forms = dict.fromkeys(schema.ids, Column("identifier")) | schema.unread_ids
    for name, column in schema.columns.items():
        if name in forms and column.kind != "identifier":
            continue
        is_plain_category = column.kind == "category" and not (column.format or column.not_blank)
        forms[name] = Column("text", derivation=column.derivation) if is_plain_category else column
    if len(schema.time_columns) > 1:
        forms |= dict.fromkeys(schema.time_columns, Column("text"))
    return {name: forms[name] for name in (*schema.columns, *forms)}


def _continued(form: Column, in_model: Column | None) -> Column:
    """Add to a column's stored form what a new model knows, as far as no stored value changes."""
    if in_model is None:
        return form
    placeholders = form.placeholders
    if (in_model.kind, in_model.format) == (form.kind, form.format):
        placeholders = tuple(dict.fromkeys(placeholders + in_model.placeholders))
    derivation = in_model.derivation or form.derivation
    return msgspec.structs.replace(form, placeholders=placeholders, derivation=derivation)


def _for_the_same_clients(schema: Schema, earlier: Schema, forms: dict[str, Column]) -> Schema:
    """Go on reading times, looking up and deriving as before.

    A model that was trained on an export knows nothing of how its columns came about.
    """
    joins = {join.table: join for join in (*earlier.joins, *schema.joins)}
    columns = {
        name: msgspec.structs.replace(column, derivation=forms[name].derivation)
        for name, column in schema.columns.items()
    }
    return msgspec.structs.replace(
        schema, time=earlier.time, joins=[*joins.values()], columns=columns
    )


def _time_name(schema: Schema) -> str | None:
    return schema.time.name if schema.time else None


def _check_same_role(role: str, in_model: str | None, in_state: str | None) -> None:
    if in_model != in_state:
        raise InputError(f"The model's {role} is {in_model!r}, but the state's is {in_state!r}.")
