"""Compiling a parsed condition to steps of a program. Only the nodes named here are allowed."""

import math
from collections.abc import Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

from sqlglot import exp

from fraudsieve.decisions.rules import syntax
from fraudsieve.decisions.rules.inputs import (
    ListInput,
    PatternInput,
    ProgramInput,
    TextInput,
    text_hash,
    text_truth,
)
from fraudsieve.decisions.rules.list_files import WrittenList
from fraudsieve.decisions.rules.literals import Literals
from fraudsieve.decisions.rules.namespace import Namespace, ValueType
from fraudsieve.decisions.rules.operands import (
    EQUALITIES,
    ORDERINGS,
    Comparison,
    Operands,
    arguments,
    has_no_case,
    not_allowed,
)
from fraudsieve.decisions.rules.patterns import check_pattern
from fraudsieve.decisions.rules.program import Operation, ProgramBuilder
from fraudsieve.decisions.rules.rule_file import MAX_NAME, did_you_mean
from fraudsieve.decisions.rules.syntax import Node, mistake
from fraudsieve.schema.schema import Column

_ARITHMETIC: dict[type[Node], Operation] = {
    exp.Add: Operation.ADD,
    exp.Sub: Operation.SUBTRACT,
    exp.Mul: Operation.MULTIPLY,
    exp.Div: Operation.DIVIDE,
    exp.Mod: Operation.REMAINDER,
}


class NamedColumn(NamedTuple):
    """A column's name as a condition writes it, and how the column is read."""

    name: str
    column: Column


class ConditionCompiler:
    """Compiles the conditions of one file, and notes what they need."""

    def __init__(self, namespace: Namespace, lists: Mapping[str, WrittenList]) -> None:
        self.builder = ProgramBuilder()
        self.inputs: dict[ProgramInput, int] = {}
        self.list_columns: dict[str, NamedColumn] = {}
        """For each list that is used, the first column that it is compared with."""
        self._operands = Operands(namespace)
        self.literals = Literals(self._operands)
        self._namespace = namespace
        self._lists = lists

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
                return self.builder.negation(self.flag(node.this))
            case exp.Boolean():
                return self.builder.constant(node.this)
            case exp.Null() | exp.Coalesce() | exp.Nullif():
                return self._value(node, Comparison(ValueType.FLAG))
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
        if isinstance(node, ORDERINGS):
            return self._ordering(node)
        if isinstance(node, EQUALITIES):
            return self._equality(node)
        return self._flag_column(node)

    def _ordering(self, node: Node) -> int:
        if pipes := node.find(exp.DPipe):
            raise not_allowed(pipes)
        if isinstance(node.this, ORDERINGS):
            raise mistake(node, "Join two comparisons with and, or write between.")
        left, right = self._ordered([node.this, node.expression])
        match node:
            case exp.LT():
                return self.builder.less(left, right)
            case exp.GT():
                return self.builder.less(right, left)
            case exp.LTE():
                return self.builder.negation(self.builder.less(right, left))
        return self.builder.negation(self.builder.less(left, right))

    def _between(self, node: exp.Between) -> int:
        if node.args.get("symmetric"):
            raise mistake(node, "Write between without symmetric, and the lower end first.")
        value, low, high = self._ordered([node.this, node.args["low"], node.args["high"]])
        is_outside = self.builder.step(
            Operation.OR, self.builder.less(value, low), self.builder.less(high, value)
        )
        return self.builder.negation(is_outside)

    def _equality(self, node: Node) -> int:
        operands = [node.this, node.expression]
        is_null_safe = isinstance(node, exp.NullSafeEQ | exp.NullSafeNEQ)
        if not is_null_safe and any(isinstance(operand, exp.Null) for operand in operands):
            raise mistake(node, "Nothing equals null. Write is null, or is not null.")
        comparison = self._operands.comparison(operands)
        left, right = [self._value(operand, comparison) for operand in operands]
        step = self.builder.step
        is_equal = step(Operation.EQUAL, left, right)
        if is_null_safe:
            is_blank = self.builder.is_blank
            are_blank = step(Operation.AND, is_blank(left), is_blank(right))
            is_equal = step(Operation.COALESCE, is_equal, are_blank)
        if isinstance(node, exp.NEQ | exp.NullSafeNEQ):
            return self.builder.negation(is_equal)
        return is_equal

    def _is(self, node: exp.Is) -> int:
        if isinstance(node.expression, exp.Null):
            comparison = self._operands.comparison([node.this])
            return self.builder.is_blank(self._value(node.this, comparison))
        if not isinstance(node.expression, exp.Boolean):
            raise mistake(node, "After is comes null, true or false.")
        flag = self.flag(node.this)
        holds = flag if node.expression.this else self.builder.negation(flag)
        return self.builder.step(Operation.COALESCE, holds, self.builder.constant(0))

    def _in(self, node: exp.In) -> int:
        members = node.expressions or [node.args.get("field")]
        if len(members) == 1 and isinstance(members[0], exp.Parameter):
            return self._in_list(node.this, members[0])
        if not node.expressions:
            raise mistake(node, "After in come values in brackets, or a list such as @stolen.")
        comparison = self._operands.comparison([node.this, *members])
        value = self._value(node.this, comparison)
        written = [member for member in members if syntax.literal_in(member) is not None]
        tests = [
            self.builder.step(Operation.EQUAL, value, self._value(member, comparison))
            for member in members
            if syntax.literal_in(member) is None
        ]
        if written:
            constants = [self.literals.constant(member, comparison) for member in written]
            tests.append(self.builder.is_in(value, constants))
        return reduce(partial(self.builder.step, Operation.OR), tests)

    def _in_list(self, operand: Node, parameter: exp.Parameter) -> int:
        name = parameter.name
        if name not in self._lists:
            hint = did_you_mean(f"@{name}", [f"@{known}" for known in self._lists])
            raise mistake(operand, f"@{name[:MAX_NAME]} is not under [lists].{hint}")
        text, column = self._operands.text(operand)
        if text.functions:
            raise mistake(operand, "A list is compared with a column as it stands.")
        column_name = syntax.name_in(operand.unnest()) or ""
        earlier = self.list_columns.setdefault(name, NamedColumn(column_name, column)).column
        if (earlier.kind, earlier.format) != (column.kind, column.format):
            problem = (
                f"@{name} is compared with columns of different kinds. Give each its own list."
            )
            raise mistake(operand, problem)
        return self._input(ListInput(text, name))

    def _like(self, node: Node, escape: Node | None) -> int:
        if not isinstance(node, exp.Like | exp.ILike):
            raise not_allowed(node)
        if not node.expression.is_string:
            raise mistake(node, "After like comes a pattern in single quotation marks.")
        if escape and not (escape.is_string and len(escape.name) == 1):
            raise mistake(node, "After escape comes one character in single quotation marks.")
        text, column = self._operands.text(node.this)
        self._namespace.needs_readable(text)
        check_pattern(node.expression, column, escape.name if escape else None)
        any_case = isinstance(node, exp.ILike) or (not text.functions and has_no_case(column))
        pattern = syntax.like_pattern(
            node.expression.name, escape.name if escape else None, any_case=any_case
        )
        return self._negated_if_marked(node, self._input(PatternInput(text, pattern)))

    def _flag_column(self, node: Node) -> int:
        """Compile a name that stands alone, such as `is_vip`."""
        referent = self._operands.referent(node)
        if referent is None or referent.program_input or referent.type is ValueType.TIME:
            raise self._operands.wrong_type(node, ValueType.FLAG)
        if referent.type is ValueType.NUMBER:
            zero = self.builder.constant(0)
            is_zero = self.builder.step(Operation.EQUAL, self._number(node), zero)
            return self.builder.negation(is_zero)
        text, _ = self._operands.text(node)
        self._namespace.needs_readable(text)
        return self._input(TextInput(text, text_truth))

    def _number(self, node: Node) -> int:
        return self._value(node, Comparison(ValueType.NUMBER))

    def _calculation(self, node: Node) -> int:
        step = self.builder.step
        if type(node) in _ARITHMETIC:
            left = self._number(node.this)
            return step(_ARITHMETIC[type(node)], left, self._number(node.expression))
        if len(list(node.iter_expressions())) != 1:
            raise mistake(node, f"{node.key} takes one argument.")
        if isinstance(node, exp.Length):
            text, _ = self._operands.text(node.this)
            self._namespace.needs_readable(text)
            return self._input(TextInput(text, len))
        number = self._number(node.this)
        if isinstance(node, exp.Neg):
            return self.builder.negative(number)
        if isinstance(node, exp.Ceil):
            return self.builder.negative(step(Operation.FLOOR, self.builder.negative(number)))
        return step(Operation.ABS if isinstance(node, exp.Abs) else Operation.FLOOR, number)

    def _ordered(self, operands: Sequence[Node]) -> list[int]:
        comparison = self._operands.comparison(operands, ValueType.NUMBER)
        if comparison.type is ValueType.TEXT:
            raise mistake(
                operands[0],
                "Text has no order. If a column holds numbers or dates, say so under [columns].",
            )
        return [self._value(operand, comparison) for operand in operands]

    def _value(self, node: Node, comparison: Comparison) -> int:
        """Compile an operand, which must have the comparison's type."""
        node = node.unnest()
        if isinstance(node, exp.Null):
            return self.builder.constant(math.nan)
        if syntax.literal_in(node) is not None:
            return self.builder.constant(self.literals.constant(node, comparison))
        if isinstance(node, exp.Coalesce | exp.Nullif):
            operation = Operation.COALESCE if isinstance(node, exp.Coalesce) else Operation.NULL_IF
            steps = [self._value(argument, comparison) for argument in arguments(node)]
            return reduce(partial(self.builder.step, operation), steps)
        if comparison.type is ValueType.FLAG:
            return self.flag(node)
        if comparison.type is ValueType.TEXT:
            text, _ = self._operands.text(node)
            if comparison.folds_case and not text.functions:
                self._namespace.needs_readable(text)
                text = text._replace(functions=(str.lower,))
            return self._input(TextInput(text, text_hash))
        return self._number_or_time(node, comparison.type)

    def _number_or_time(self, node: Node, wanted: ValueType) -> int:
        if (self._operands.type_of(node) or ValueType.NUMBER) is not wanted:
            raise self._operands.wrong_type(node, wanted)
        referent = self._operands.referent(node)
        if referent is None:
            return self._calculation(node)
        if referent.feature is not None:
            return self.builder.step(Operation.FEATURE, referent.feature)
        return self._input(referent.program_input or self._namespace.numbers(referent))

    def _input(self, program_input: ProgramInput) -> int:
        position = self.inputs.setdefault(program_input, len(self.inputs))
        return self.builder.step(Operation.INPUT, position)

    def _negated_if_marked(self, node: Node, flag: int) -> int:
        """Apply a `not` that the parser has folded into the node, as in `not like`."""
        return self.builder.negation(flag) if node.args.get("negate") else flag
