"""What the names in a condition stand for, and what must be read and computed to supply them."""

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from msgspec.structs import replace

from fraudsieve.decisions.rules.inputs import (
    AmountInput,
    NumberInput,
    ProgramInput,
    ScoreInput,
    Text,
    TimeInput,
)
from fraudsieve.decisions.rules.rule_file import MAX_NAME, did_you_mean, quoted
from fraudsieve.decisions.rules.rule_set import RuleColumn
from fraudsieve.decisions.rules.syntax import ConditionError
from fraudsieve.durations import spell
from fraudsieve.features.named import LONGEST_WINDOW, feature_names, find_feature
from fraudsieve.features.plan import Plan
from fraudsieve.io.times import TimeColumn
from fraudsieve.payments.derivations import DERIVATIONS
from fraudsieve.schema import names
from fraudsieve.schema.columns import identifier
from fraudsieve.schema.exports import OWN_PREFIX
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.normal_forms import DIGEST
from fraudsieve.schema.schema import Column, Derivation, Entity, Schema

_FORBIDDEN = (
    LeftOut.SECRET,
    LeftOut.AFTERWARDS,
    LeftOut.LATER_DATE,
    LeftOut.RUNNING_TOTAL,
    LeftOut.LABEL_COPY,
    LeftOut.FILLED_FOR_FRAUDS,
    LeftOut.BLANK_FOR_FRAUDS,
    LeftOut.LISTS,
    LeftOut.SERVICE_OUTPUT,
)


class ValueType(Enum):
    """The type of a name or an expression, as messages word it."""

    FLAG = "true or false"
    NUMBER = "a number"
    TEXT = "text"
    TIME = "a time"


_TYPES = {"number": ValueType.NUMBER, "date": ValueType.TIME}


class Referent(NamedTuple):
    """What a name stands for: one of the log's columns, a feature, or another input."""

    name: str
    """As the log or the plan spells it."""
    type: ValueType | None
    """None for a column that training did not read, which is what a condition takes it for."""
    column: Column | None = None
    feature: int | None = None
    """The feature's column of the matrix."""
    program_input: ProgramInput | None = None
    time_column: TimeColumn | None = None
    """How a time is written."""


class Namespace:
    """The names that rules may use beside one model. It notes what they ask for.

    `plan` and `schema` start as the model's, and grow by the features that only rules need.
    """

    def __init__(self, plan: Plan, schema: Schema, declared: Mapping[str, Column]) -> None:
        self.plan = plan
        self.schema = schema
        self.rule_columns: dict[str, RuleColumn] = {}
        """The columns that only rules read, or read in their own way, by their working names."""
        self._model_columns = schema.columns
        self._forbidden = _forbidden_columns(schema)
        self._columns = _columns(schema, declared)
        self._others = _other_names(schema, self._columns)

    def find(self, written: str, *, is_quoted: bool) -> Referent:
        """Look a name up. Its letter case counts only between names that differ in nothing else."""
        if written.lower() == "score" and not (is_quoted and written in self._columns):
            return Referent("score", ValueType.NUMBER, program_input=ScoreInput())
        name = self._spelled(written)
        if name in self._others:
            return self._others[name]
        if name in self._columns:
            return _of_column(name, self._columns[name])
        if name not in self.plan.names:
            name = self._add_feature(name, is_quoted)
        return Referent(name, ValueType.NUMBER, feature=self.plan.names.index(name))

    def numbers(self, referent: Referent) -> ProgramInput:
        """Have a column read as numbers or dates."""
        return NumberInput(self._read(referent.name, referent.column or Column("number")))

    def text(self, referent: Referent) -> tuple[Text, Column]:
        """Have a column read as text, and say how."""
        column = referent.column or _by_its_name(referent.name)
        return Text(self._read(referent.name, column)), column

    def needs_readable(self, text: Text) -> None:
        """Note that a rule looks into a text, for which a hash will not do."""
        if text.column in self.rule_columns:
            rule_column = self.rule_columns[text.column]
            self.rule_columns[text.column] = rule_column._replace(is_looked_into=True)

    def _read(self, name: str, column: Column) -> str:
        """Give the batch's name for a column. The model's own serves, unless that is hashed."""
        if column.kind != "identifier" and self._model_columns.get(name) == column:
            return name
        working_name = f" rule {column.kind} {name}"
        self.rule_columns.setdefault(working_name, RuleColumn(name, column))
        return working_name

    def _spelled(self, written: str) -> str:
        known = [*self._forbidden, *self._others, *self._columns, *self.plan.names]
        if written not in known:
            written = next((name for name in known if name.lower() == written.lower()), written)
        if written in self._forbidden:
            raise ConditionError(
                f"No rule may read {written}, which is {self._forbidden[written]}."
            )
        return written

    def _add_feature(self, written: str, is_quoted: bool) -> str:
        """Have a behaviour feature computed that the plan lacks, and give its name there."""
        prefix, _, feature_name = written.rpartition(".")
        entity = self._entity(prefix)
        if entity is None:
            raise self._unknown(written, is_quoted, [])
        schema = self._with_entity(entity)
        feature = find_feature(entity, feature_name.lower(), schema)
        if feature is None:
            raise self._unknown(written, is_quoted, feature_names(entity, feature_name, schema))
        if feature.group.windows[-1] > LONGEST_WINDOW:
            raise ConditionError(f"A window is at most {spell(LONGEST_WINDOW)} long.")
        if feature.name not in self.plan.names:
            self.schema = schema
            self.plan = replace(self.plan, groups=[*self.plan.groups, feature.group])
        return feature.name

    def _entity(self, prefix: str) -> Entity | None:
        whole = self._spelled(prefix)
        parts = [whole] if whole in self._columns else map(self._spelled, prefix.split("+"))
        entity = tuple(dict.fromkeys(parts))
        roles = {self.schema.id, *self.schema.time_columns}
        if not all(name in self._columns and name not in roles for name in entity):
            return None
        return next((known for known in self.schema.entities if {*known} == {*entity}), entity)

    def _with_entity(self, entity: Entity) -> Schema:
        """Make the schema that has this entity too. Its new columns are read as identifiers."""
        schema = self.schema
        added = {
            name: _as_identifier(name, self._columns[name])
            for name in entity
            if name not in schema.columns
        }
        return replace(
            schema,
            entities=list(dict.fromkeys([*schema.entities, entity])),
            columns=schema.columns | added,
            unread_ids={
                name: form for name, form in schema.unread_ids.items() if name not in added
            },
            left_out=schema.left_out | dict.fromkeys(added, LeftOut.IDENTIFIER),
        )

    def _unknown(self, written: str, is_quoted: bool, of_entity: list[str]) -> ConditionError:
        hint = self._hint(written, of_entity)
        if is_quoted:  # it may be meant as a value, and so be personal
            return ConditionError(
                f"A name in double quotation marks is no column or feature.{hint} "
                "Text goes in single quotation marks."
            )
        hint = hint or (
            " Declare a column that the training log lacked under [columns], and put text in "
            "single quotation marks."
        )
        return ConditionError(f"{written[:MAX_NAME]} is no column or feature.{hint}")

    def _hint(self, written: str, of_entity: list[str]) -> str:
        """Word the valid name that is nearest to an unknown one, if any is near."""
        known = ["score", *self._others, *self._columns, *self.plan.names]
        prefix, _, feature_name = written.rpartition(".")
        if of_entity:
            known = of_entity + [name for name in known if name.startswith(f"{prefix}.")]
        elif prefix in self.schema.time_columns:
            written = f"time.{feature_name}"
        elif prefix and self._is_feature_of_entities(feature_name):
            known = [f"{name}.{feature_name}" for name in self._columns_like(prefix)]
        in_full = [name for name in known if name.lower().endswith(f".{written.lower()}")]
        meant = in_full[0] if in_full else written
        return did_you_mean(meant, known, lambda name: name if name == "score" else quoted(name))

    def _is_feature_of_entities(self, feature_name: str) -> bool:
        entity = tuple(self._columns)[:1]
        return bool(entity and find_feature(entity, feature_name, self._with_entity(entity)))

    def _columns_like(self, written: str) -> list[str]:
        """List the columns that hold what a name suggests, as `ip_address` for `ip`, or all."""
        meaning = names.identifier_meaning(written)
        alike = [name for name, form in self._columns.items() if form and form.meaning is meaning]
        return alike if meaning and alike else list(self._columns)


def _forbidden_columns(schema: Schema) -> dict[str, str]:
    """Say of each column that no rule may read why that is."""
    forbidden = {
        name: reason.description for name, reason in schema.left_out.items() if reason in _FORBIDDEN
    }
    if schema.status:
        forbidden[schema.status] = "the payment's own outcome, and not known when it is decided"
    label = "the payment's own label, and not known when it is decided"
    return forbidden | dict.fromkeys(schema.label_columns, label)


def _columns(schema: Schema, declared: Mapping[str, Column]) -> dict[str, Column | None]:
    """Collect the log's columns and those that follow from them, with how each is read."""
    columns: dict[str, Column | None] = dict.fromkeys(schema.left_out)
    columns |= dict.fromkeys(schema.ids, Column("identifier"))
    columns |= dict.fromkeys(schema.time_columns)
    unread = [name for name in columns if name not in schema.columns and name != schema.id]
    columns |= {name: _by_its_name(name) for name in unread if names.identifier_meaning(name)}
    if schema.id:
        columns[schema.id] = Column("identifier")
    columns |= schema.unread_ids
    for name, column in schema.columns.items():
        columns[name] = replace(column, format=None) if column.format == DIGEST else column
    columns |= {name: form for name, form in declared.items() if not name.startswith(OWN_PREFIX)}

    for name in _forbidden_columns(schema):
        columns.pop(name, None)
    for source, reading in list(columns.items()):
        for key, kind in DERIVATIONS.items():
            if reading and reading.derivation is None and reading.meaning in kind.sources:
                derived = replace(kind.result, derivation=Derivation(key, {source: reading}))
                columns.setdefault(kind.name.format(source), derived)
    return columns


def _other_names(schema: Schema, columns: Mapping[str, Column | None]) -> dict[str, Referent]:
    """Name the time and the amount, as the log does and, where that is free, by these words."""
    referents = {}
    if schema.time:
        time = Referent("time", ValueType.TIME, None, None, TimeInput(), schema.time)
        referents[schema.time.name] = time
        if "time" not in columns:
            referents["time"] = time
    if schema.amount:
        amount = Referent(schema.amount, ValueType.NUMBER, program_input=AmountInput())
        as_written = amount._replace(name="", program_input=NumberInput(schema.amount))
        for name in {schema.amount} | ({"amount"} - columns.keys()):
            referents[name] = amount
            referents[f"{name}.as_written"] = as_written
    return referents


def _of_column(name: str, column: Column | None) -> Referent:
    if column is None:
        return Referent(name, None)
    time_column = TimeColumn((name,), format=column.format) if column.kind == "date" else None
    return Referent(name, _TYPES.get(column.kind, ValueType.TEXT), column, time_column=time_column)


def _by_its_name(name: str) -> Column:
    """Choose how to read a column of text whose values training did not look at."""
    meaning = names.identifier_meaning(name)
    return identifier(meaning) if meaning else Column("category")


def _as_identifier(name: str, column: Column | None) -> Column:
    column = column or _by_its_name(name)
    if column.kind == "identifier":
        return column
    return Column("identifier", derivation=column.derivation)
