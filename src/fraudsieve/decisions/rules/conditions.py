"""Checking the types in a parsed condition, and compiling it to steps of a program.

A node is allowed only if a method here names it. Text and numbers as they are written take their
type from what they are compared with, and text is then normalised as that column's cells are.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from fraudsieve.decisions.rules import syntax
from fraudsieve.decisions.rules.inputs import (
    ListInput,
    PatternInput,
    ProgramInput,
    Text,
    TextInput,
    text_hash,
    text_truth,
)
from fraudsieve.decisions.rules.list_files import WrittenList
from fraudsieve.decisions.rules.namespace import Namespace, Referent, ValueType
from fraudsieve.decisions.rules.program import Operation, ProgramBuilder
from fraudsieve.decisions.rules.rule_file import MAX_NAME, did_you_mean
from fraudsieve.decisions.rules.syntax import ConditionError, Node
from fraudsieve.io.times import TimeColumn
from fraudsieve.schema import values
from fraudsieve.schema.schema import Column
from fraudsieve.schema.values import FieldError

FUNCTIONS = ("abs", "ceil", "coalesce", "floor", "length", "lower", "nullif", "upper")

_ARITHMETIC: dict[type[Node], Operation] = {
    exp.Add: Operation.ADD,
    exp.Sub: Operation.SUBTRACT,
    exp.Mul: Operation.MULTIPLY,
    exp.Div: Operation.DIVIDE,
    exp.Mod: Operation.REMAINDER,
}
_TEXT_FUNCTIONS: dict[type[Node], Callable[[str], str]] = {
    exp.Lower: str.lower,
    exp.Upper: str.upper,
}
_GIVE_NUMBERS = (*_ARITHMETIC, exp.Neg, exp.Abs, exp.Floor, exp.Ceil, exp.Length)
_ORDERINGS = (exp.LT, exp.LTE, exp.GT, exp.GTE)
_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)
_GIVE_FLAGS = (
    *(exp.And, exp.Or, exp.Not, exp.Boolean, exp.Is, exp.In, exp.Between),
    *(exp.Like, exp.ILike, exp.Escape, *_ORDERINGS, *_EQUALITIES),
)
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


class _Comparison(NamedTuple):
    """How the operands of one comparison are read."""

    type: ValueType
    column: Column | None = None
    """How written text is normalised."""
    time_column: TimeColumn | None = None
    is_float32: bool = False
    """Whether written numbers are rounded as features are, so that 0.1 equals 0.1."""
    folds_case: bool = False
    """Whether columns are put in lower case, since only some of them have lost theirs."""


class ConditionCompiler:
    """Compiles the conditions of one file, and notes what they need."""

    def __init__(self, namespace: Namespace, lists: Mapping[str, WrittenList]) -> None:
        self.builder = ProgramBuilder()
        self.inputs: dict[ProgramInput, int] = {}
        self.list_columns: dict[str, Column] = {}
        """For each list that is used, how the columns that it is compared with are read."""
        self.texts: set[str] = set()
        """The written texts, once normalised."""
        self._namespace = namespace
        self._lists = lists

    def referents(self, tree: Node) -> list[Referent]:
        """Look up the names in a condition, from left to right."""
        nodes = tree.dfs(prune=lambda node: syntax.name_in(node) is not None)
        return [referent for node in nodes if (referent := self._referent(node))]

    def flag(self, node: Node) -> int:
        """Compile what is true, false or blank, and give its step."""
        step = self.builder.step
        match node:
            case exp.Paren():
                return self.flag(node.this)
            case exp.And() | exp.Or():
                operation = Operation.AND if isinstance(node, exp.And) else Operation.OR
                return reduce(partial(step, operation), map(self.flag, syntax.chained(node)))
            case exp.Not():
                return self._not(self.flag(node.this))
            case exp.Boolean():
                return self.builder.constant(node.this)
            case exp.Null() | exp.Coalesce() | exp.Nullif():
                return self._value(node, _Comparison(ValueType.FLAG))
            case exp.Is():
                return self._negated_if_marked(node, self._is(node))
            case exp.In():
                return self._in(node)
            case exp.Between():
                return self._between(node)
            case exp.Like() | exp.ILike():
                return self._like(node, None)
            case exp.Escape():
                return self._like(node.this, node.expression)
        if isinstance(node, _ORDERINGS):
            return self._ordering(node)
        if isinstance(node, _EQUALITIES):
            return self._equality(node)
        return self._flag_column(node)

    def _ordering(self, node: Node) -> int:
        left, right = self._ordered([node.this, node.expression])
        match node:
            case exp.LT():
                return self._less(left, right)
            case exp.GT():
                return self._less(right, left)
            case exp.LTE():
                return self._not(self._less(right, left))
        return self._not(self._less(left, right))

    def _between(self, node: exp.Between) -> int:
        if node.args.get("symmetric"):
            raise _mistake(node, "Write between without symmetric, and the lower end first.")
        value, low, high = self._ordered([node.this, node.args["low"], node.args["high"]])
        is_outside = self.builder.step(
            Operation.OR, self._less(value, low), self._less(high, value)
        )
        return self._not(is_outside)

    def _equality(self, node: Node) -> int:
        operands = [node.this, node.expression]
        is_null_safe = isinstance(node, exp.NullSafeEQ | exp.NullSafeNEQ)
        if not is_null_safe and any(isinstance(operand, exp.Null) for operand in operands):
            raise _mistake(node, "Nothing equals null. Write is null, or is not null.")
        comparison = self._comparison(operands)
        left, right = [self._value(operand, comparison) for operand in operands]
        step = self.builder.step
        is_equal = step(Operation.EQUAL, left, right)
        if is_null_safe:
            are_blank = step(Operation.AND, self._is_blank(left), self._is_blank(right))
            is_equal = step(Operation.COALESCE, is_equal, are_blank)
        return self._not(is_equal) if isinstance(node, exp.NEQ | exp.NullSafeNEQ) else is_equal

    def _is(self, node: exp.Is) -> int:
        if isinstance(node.expression, exp.Null):
            return self._is_blank(self._value(node.this, self._comparison([node.this])))
        if not isinstance(node.expression, exp.Boolean):
            raise _mistake(node, "After is comes null, true or false.")
        flag = self.flag(node.this)
        holds = flag if node.expression.this else self._not(flag)
        return self.builder.step(Operation.COALESCE, holds, self.builder.constant(0))

    def _in(self, node: exp.In) -> int:
        members = node.expressions or [node.args.get("field")]
        if len(members) == 1 and isinstance(members[0], exp.Parameter):
            return self._in_list(node.this, members[0])
        if not node.expressions:
            raise _mistake(node, "After in come values in brackets, or a list such as @stolen.")
        comparison = self._comparison([node.this, *members])
        value = self._value(node.this, comparison)
        written = [member for member in members if syntax.literal_in(member) is not None]
        tests = [
            self.builder.step(Operation.EQUAL, value, self._value(member, comparison))
            for member in members
            if syntax.literal_in(member) is None
        ]
        if written:
            constants = [self._constant(member, comparison) for member in written]
            tests.append(self.builder.is_in(value, constants))
        return reduce(partial(self.builder.step, Operation.OR), tests)

    def _in_list(self, operand: Node, parameter: exp.Parameter) -> int:
        name = parameter.name
        if name not in self._lists:
            hint = did_you_mean(f"@{name}", [f"@{known}" for known in self._lists])
            raise _mistake(operand, f"@{name[:MAX_NAME]} is not under [lists].{hint}")
        text, column = self._text(operand)
        if text.functions:
            raise _mistake(operand, "A list is compared with a column as it stands.")
        earlier = self.list_columns.setdefault(name, column)
        if (earlier.kind, earlier.format) != (column.kind, column.format):
            problem = (
                f"@{name} is compared with columns of different kinds. Give each its own list."
            )
            raise _mistake(operand, problem)
        return self._input(ListInput(text, name))

    def _like(self, node: Node, escape: Node | None) -> int:
        if not isinstance(node, exp.Like | exp.ILike):
            raise _not_allowed(node)
        if not node.expression.is_string:
            raise _mistake(node, "After like comes a pattern in single quotation marks.")
        if escape and not (escape.is_string and len(escape.name) == 1):
            raise _mistake(node, "After escape comes one character in single quotation marks.")
        text, column = self._text(node.this)
        self._namespace.needs_readable(text)
        any_case = isinstance(node, exp.ILike) or (not text.functions and _has_no_case(column))
        pattern = syntax.like_pattern(
            node.expression.name, escape.name if escape else None, any_case=any_case
        )
        return self._negated_if_marked(node, self._input(PatternInput(text, pattern)))

    def _flag_column(self, node: Node) -> int:
        """Compile a name that stands alone, such as `is_vip`."""
        referent = self._referent(node)
        if referent is None or referent.program_input or referent.type is ValueType.TIME:
            raise self._wrong_type(node, ValueType.FLAG)
        if referent.type is ValueType.NUMBER:
            zero = self.builder.constant(0)
            return self._not(self.builder.step(Operation.EQUAL, self._number(node), zero))
        text, _ = self._text(node)
        self._namespace.needs_readable(text)
        return self._input(TextInput(text, text_truth))

    def _number(self, node: Node) -> int:
        return self._value(node, _Comparison(ValueType.NUMBER))

    def _calculation(self, node: Node) -> int:
        step = self.builder.step
        if type(node) in _ARITHMETIC:
            left = self._number(node.this)
            return step(_ARITHMETIC[type(node)], left, self._number(node.expression))
        if len(list(node.iter_expressions())) != 1:
            raise _mistake(node, f"{node.key} takes one argument.")
        if isinstance(node, exp.Length):
            text, _ = self._text(node.this)
            self._namespace.needs_readable(text)
            return self._input(TextInput(text, len))
        number = self._number(node.this)
        if isinstance(node, exp.Neg):
            return self._negative(number)
        if isinstance(node, exp.Ceil):
            return self._negative(step(Operation.FLOOR, self._negative(number)))
        return step(Operation.ABS if isinstance(node, exp.Abs) else Operation.FLOOR, number)

    def _text(self, node: Node) -> tuple[Text, Column]:
        """Compile a column of text, perhaps within `lower` or `upper`."""
        node = node.unnest()
        if type(node) in _TEXT_FUNCTIONS:
            text, column = self._text(node.this)
            self._namespace.needs_readable(text)
            return text._replace(functions=(*text.functions, _TEXT_FUNCTIONS[type(node)])), column
        referent = self._referent(node)
        if referent is None and self._type(node) in (ValueType.TEXT, None):
            raise _mistake(node, "A column is needed here, not a value or coalesce.")
        if referent is None or referent.type not in (ValueType.TEXT, None):
            raise self._wrong_type(node, ValueType.TEXT)
        return self._namespace.text(referent)

    def _ordered(self, operands: Sequence[Node]) -> list[int]:
        comparison = self._comparison(operands, ValueType.NUMBER)
        if comparison.type is ValueType.TEXT:
            raise _mistake(
                operands[0],
                "Text has no order. If a column holds numbers or dates, say so under [columns].",
            )
        return [self._value(operand, comparison) for operand in operands]

    def _comparison(
        self, operands: Sequence[Node], default: ValueType = ValueType.TEXT
    ) -> _Comparison:
        """Work out the type that some operands share: that of the first which has one."""
        leaves = [leaf for operand in operands for leaf in _alternatives(operand)]
        types = [self._type(leaf) for leaf in leaves]
        written = [leaf for leaf in leaves if syntax.literal_in(leaf) is not None]
        if written:
            default = ValueType.TEXT if written[0].is_string else ValueType.NUMBER
        shared = ValueType.FLAG if ValueType.FLAG in types else next(filter(None, types), default)

        referents = [referent for leaf in leaves if (referent := self._referent(leaf))]
        if shared is ValueType.TEXT:
            columns = [self._text(leaf)[1] for leaf in leaves if self._referent(leaf)]
            folds_case = len(set(map(_has_no_case, columns))) > 1
            return _Comparison(shared, next(iter(columns), None), folds_case=folds_case)
        time_columns = [referent.time_column for referent in referents if referent.time_column]
        features = [referent for referent in referents if referent.feature is not None]
        return _Comparison(
            shared,
            time_column=next(iter(time_columns), None),
            is_float32=bool(features) and len(features) + len(written) == len(leaves),
        )

    def _type(self, node: Node) -> ValueType | None:
        """Tell a node's type. Null, written values and some columns have none by themselves."""
        node = node.unnest()
        if referent := self._referent(node):
            return referent.type
        if isinstance(node, exp.Null) or syntax.literal_in(node) is not None:
            return None
        if isinstance(node, exp.Coalesce | exp.Nullif):
            return self._comparison([node]).type
        if isinstance(node, _GIVE_FLAGS):
            return ValueType.FLAG
        if isinstance(node, _GIVE_NUMBERS):
            return ValueType.NUMBER
        if type(node) in _TEXT_FUNCTIONS:
            return ValueType.TEXT
        raise _not_allowed(node)

    def _value(self, node: Node, comparison: _Comparison) -> int:
        """Compile an operand, which must have the comparison's type."""
        node = node.unnest()
        if isinstance(node, exp.Null):
            return self.builder.constant(math.nan)
        if syntax.literal_in(node) is not None:
            return self.builder.constant(self._constant(node, comparison))
        if isinstance(node, exp.Coalesce | exp.Nullif):
            operation = Operation.COALESCE if isinstance(node, exp.Coalesce) else Operation.NULL_IF
            steps = [self._value(argument, comparison) for argument in _arguments(node)]
            return reduce(partial(self.builder.step, operation), steps)
        if comparison.type is ValueType.FLAG:
            return self.flag(node)
        if comparison.type is ValueType.TEXT:
            text, _ = self._text(node)
            if comparison.folds_case and not text.functions:
                self._namespace.needs_readable(text)
                text = text._replace(functions=(str.lower,))
            return self._input(TextInput(text, text_hash))
        return self._number_or_time(node, comparison.type)

    def _number_or_time(self, node: Node, wanted: ValueType) -> int:
        if (self._type(node) or ValueType.NUMBER) is not wanted:
            raise self._wrong_type(node, wanted)
        referent = self._referent(node)
        if referent is None:
            return self._calculation(node)
        if referent.feature is not None:
            return self.builder.step(Operation.FEATURE, referent.feature)
        return self._input(referent.program_input or self._namespace.numbers(referent))

    def _constant(self, node: Node, comparison: _Comparison) -> float:
        """Read a written value as the comparison's type."""
        written = syntax.literal_in(node) or ""
        try:
            if comparison.type is ValueType.TEXT:
                return text_hash(self._normal_text(node, written, comparison))
            if comparison.time_column:
                return _written_time(written, comparison.time_column)
        except FieldError as error:
            raise _mistake(node, f"A value {error.problem}") from None
        if node.is_string or comparison.type is not ValueType.NUMBER:
            raise self._wrong_type(node, comparison.type)
        try:
            number = float(written)
        except ValueError:
            raise _mistake(node, "A number cannot be read.") from None
        fits = abs(number) < _LARGEST_FLOAT32
        return float(np.float32(number)) if comparison.is_float32 and fits else number

    def _normal_text(self, node: Node, written: str, comparison: _Comparison) -> str:
        normal = values.reader(comparison.column)(written) if comparison.column else written
        if normal is None:
            test = node.find_ancestor(exp.Predicate)
            if not (test and test.find(exp.Coalesce, exp.Nullif)):
                raise FieldError(
                    "is read as a blank in this column. Write is null, or is not null."
                )
            normal = written
        text: str = normal.lower() if comparison.folds_case else normal
        self.texts.add(text)
        return text

    def _referent(self, node: Node) -> Referent | None:
        name = syntax.name_in(node)
        if name is None:
            return None
        try:
            return self._namespace.find(name, is_quoted=syntax.is_quoted(node))
        except ConditionError as error:
            raise _mistake(node, error.problem) from None

    def _wrong_type(self, node: Node, wanted: ValueType) -> ConditionError:
        own_type = self._type(node)
        if self._referent(node):
            subject = syntax.name_in(node)
            remedy = " To read a column otherwise, give its kind under [columns]."
        else:
            subject = "A value" if own_type is None else "An expression"
            remedy = ""
            own_type = own_type or (ValueType.TEXT if node.is_string else ValueType.NUMBER)
        described = own_type.value if own_type else "of no known kind"
        if wanted is ValueType.FLAG:
            return _mistake(node, f"{subject} is {described}. Compare it with something.")
        return _mistake(node, f"{subject} is {described}, where {wanted.value} is needed.{remedy}")

    def _input(self, program_input: ProgramInput) -> int:
        position = self.inputs.setdefault(program_input, len(self.inputs))
        return self.builder.step(Operation.INPUT, position)

    def _not(self, flag: int) -> int:
        return self.builder.step(Operation.NOT, flag)

    def _negated_if_marked(self, node: Node, flag: int) -> int:
        """Apply a `not` that the parser has folded into the node, as in `not like`."""
        return self._not(flag) if node.args.get("negate") else flag

    def _less(self, left: int, right: int) -> int:
        return self.builder.step(Operation.LESS, left, right)

    def _is_blank(self, value: int) -> int:
        return self.builder.step(Operation.IS_BLANK, value)

    def _negative(self, number: int) -> int:
        return self.builder.step(Operation.SUBTRACT, self.builder.constant(0), number)


def _arguments(node: exp.Coalesce | exp.Nullif) -> list[Node]:
    if isinstance(node, exp.Nullif):
        return [node.this, node.expression]
    return [node.this, *node.expressions]


def _alternatives(node: Node) -> Iterator[Node]:
    """Give the node or, for `coalesce` and `nullif`, each argument."""
    node = node.unnest()
    if isinstance(node, exp.Coalesce | exp.Nullif):
        for argument in _arguments(node):
            yield from _alternatives(argument)
    else:
        yield node


def _has_no_case(column: Column) -> bool:
    """Tell whether reading a column puts its cells in lower case."""
    return column.kind == "category" or column.format is not None


def _written_time(written: str, time_column: TimeColumn) -> float:
    is_whole = len(time_column.columns) == 1
    time = values.moment(time_column if is_whole else TimeColumn(("time",)), [written])
    if time is None:
        raise FieldError("is blank, and so no time.")
    return time


def _mistake(node: Node, problem: str) -> ConditionError:
    return ConditionError(problem, syntax.line_of(node))


def _not_allowed(node: Node) -> ConditionError:
    if isinstance(node, exp.Parameter):
        return _mistake(node, "A list follows in, as in card_id in @stolen.")
    if isinstance(node, exp.DPipe):
        return _mistake(node, "Write or in place of ||.")
    if isinstance(node, exp.Func) and not isinstance(node, exp.Binary | exp.Case):
        name = node.name if isinstance(node, exp.Anonymous) else node.sql_name()
        problem = f"The functions are {', '.join(FUNCTIONS)}, and not {name[:MAX_NAME].lower()}."
        return _mistake(node, problem + did_you_mean(name, FUNCTIONS))
    return _mistake(
        node,
        f"A condition takes no {node.key}, but only comparisons, and, or, not, arithmetic, in, "
        "between, like, is null and a few functions.",
    )
