"""The text and numbers that are written in a condition.

They take their type from what they are compared with, and text is normalised as that column's
cells are.
"""

import numpy as np
from sqlglot import exp

from fraudsieve.decisions.rules import syntax
from fraudsieve.decisions.rules.inputs import text_hash
from fraudsieve.decisions.rules.namespace import ValueType
from fraudsieve.decisions.rules.operands import Comparison, Operands
from fraudsieve.decisions.rules.syntax import Node, mistake
from fraudsieve.io.times import TimeColumn
from fraudsieve.payments.derivations import domain, network, network_bits
from fraudsieve.schema import values
from fraudsieve.schema.normal_forms import email, ip_address
from fraudsieve.schema.schema import Column
from fraudsieve.schema.values import FieldError

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


class Literals:
    """Turns written values into a program's constants."""

    def __init__(self, operands: Operands) -> None:
        self.texts: set[str] = set()
        """The written texts, once normalised."""
        self._operands = operands

    def constant(self, node: Node, comparison: Comparison) -> float:
        """Read a written value as the comparison's type."""
        written = syntax.literal_in(node) or ""
        try:
            if comparison.type is ValueType.TEXT:
                return text_hash(self._normal_text(node, written, comparison))
            if comparison.time_column:
                return _written_time(written, comparison.time_column)
        except FieldError as error:
            raise mistake(node, f"A value {error.problem}") from None
        if node.is_string or comparison.type is not ValueType.NUMBER:
            raise self._operands.wrong_type(node, comparison.type)
        try:
            number = float(written)
        except ValueError:
            raise mistake(node, "A number cannot be read.") from None
        if comparison.is_score and not 0 <= number <= 1:
            raise mistake(node, "The score is a probability, from 0 to 1.")
        fits = abs(number) < _LARGEST_FLOAT32
        return float(np.float32(number)) if comparison.is_float32 and fits else number

    def _normal_text(self, node: Node, written: str, comparison: Comparison) -> str:
        normal = values.reader(comparison.column)(written) if comparison.column else written
        if normal is None:
            test = node.find_ancestor(exp.Predicate)
            if not (test and test.find(exp.Coalesce, exp.Nullif)):
                raise FieldError(
                    "is read as a blank in this column. Write is null, or is not null."
                )
            normal = written
        elif comparison.column:
            normal = _as_derived(normal, comparison.column)
        if comparison.column and comparison.column.format == "ip_address" and "/" in normal:
            raise FieldError("is a range, which no address equals. Put it in a list.")
        text: str = normal.lower() if comparison.folds_case else normal
        self.texts.add(text)
        return text


def _written_network(written: str) -> str:
    """Spell a network as its derived column does, from its range or from any address in it."""
    address, slash, prefix_bits = written.partition("/")
    normal = network(ip_address(address))
    if normal is None or (slash and prefix_bits != str(network_bits(normal))):
        raise FieldError("is no /24 network of IPv4 or /48 of IPv6. Put other ranges in a list.")
    return normal


def _as_derived(normal: str, column: Column) -> str:
    """Spell a written value as a derivation from a normalised cell would."""
    kind = column.derivation.kind if column.derivation else None
    if kind == "network":
        return _written_network(normal)
    if kind == "domain":
        return domain(email(f"a@{normal.removeprefix('@')}")) or normal
    return normal


def _written_time(written: str, time_column: TimeColumn) -> float:
    is_whole = len(time_column.columns) == 1
    time = values.moment(time_column if is_whole else TimeColumn(("time",)), [written])
    if time is None:
        raise FieldError("is blank, and so no time.")
    return time
