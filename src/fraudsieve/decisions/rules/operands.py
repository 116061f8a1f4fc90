"""The types of a condition's operands, and how those of one comparison are read."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from fraudsieve.decisions.rules import syntax
from fraudsieve.decisions.rules.inputs import ScoreInput, Text
from fraudsieve.decisions.rules.namespace import Namespace, Referent, ValueType
from fraudsieve.decisions.rules.rule_file import MAX_NAME, did_you_mean
from fraudsieve.decisions.rules.syntax import ConditionError, Node, mistake
from fraudsieve.io.times import TimeColumn
from fraudsieve.schema.schema import Column

FUNCTIONS = ("abs", "ceil", "coalesce", "floor", "length", "lower", "nullif", "upper")
ORDERINGS = (exp.LT, exp.LTE, exp.GT, exp.GTE)
EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)

_ABOUT_TIMES = (
    "Times can only be compared. Features such as time.hour, time.weekday and a date's days_ago "
    "are numbers."
)
_TIME_FUNCTION = re.compile("now|extract|date|time|hour|day|week|month|year", re.IGNORECASE)
_TEXT_FUNCTIONS: dict[type[Node], Callable[[str], str]] = {
    exp.Lower: str.lower,
    exp.Upper: str.upper,
}
_GIVE_NUMBERS = (
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod),
    *(exp.Neg, exp.Abs, exp.Floor, exp.Ceil, exp.Length),
)
_GIVE_FLAGS = (
    *(exp.And, exp.Or, exp.Not, exp.Boolean, exp.Is, exp.In, exp.Between),
    *(exp.Like, exp.ILike, exp.Escape, *ORDERINGS, *EQUALITIES),
)


class Comparison(NamedTuple):
    """How the operands of one comparison are read."""

    type: ValueType
    column: Column | None = None
    """How written text is normalised."""
    time_column: TimeColumn | None = None
    is_float32: bool = False
    """Whether written numbers are rounded as features are, so that 0.1 equals 0.1."""
    folds_case: bool = False
    """Whether columns are put in lower case, since only some of them have lost theirs."""
    is_score: bool = False
    """Whether the score alone is compared with written numbers."""


class Operands:
    """Tells what the nodes of a condition stand for, and which types they have."""

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace

    def referents(self, tree: Node) -> list[Referent]:
        """Look up the names in a condition, from left to right."""
        nodes = tree.dfs(prune=lambda node: syntax.name_in(node) is not None)
        return [referent for node in nodes if (referent := self.referent(node))]

    def referent(self, node: Node) -> Referent | None:
        """Look up what a node names, or give None if it is no name."""
        name = syntax.name_in(node)
        if name is None:
            return None
        try:
            return self._namespace.find(name, is_quoted=syntax.is_quoted(node))
        except ConditionError as error:
            raise mistake(node, error.problem) from None

    def wrong_type(self, node: Node, wanted: ValueType) -> ConditionError:
        """Make the error for a node that lacks the wanted type. It shows no written value."""
        own_type = self.type_of(node)
        if {own_type, wanted} == {ValueType.TIME, ValueType.NUMBER}:
            subject = syntax.name_in(node) or "An expression"
            remedy = f" {_ABOUT_TIMES}"
        elif referent := self.referent(node):
            subject = str(syntax.name_in(node))
            is_column = referent.program_input is None and referent.feature is None
            remedy = " To read it otherwise, give its kind under [columns]." if is_column else ""
        else:
            subject = "A value" if own_type is None else "An expression"
            remedy = ""
            own_type = own_type or (ValueType.TEXT if node.is_string else ValueType.NUMBER)
        described = own_type.value if own_type else "of no known kind"
        if wanted is ValueType.FLAG:
            return mistake(node, f"{subject} is {described}. Compare it with something.")
        return mistake(node, f"{subject} is {described}, where {wanted.value} is needed.{remedy}")

    def text(self, node: Node) -> tuple[Text, Column]:
        """Read a column of text, perhaps within `lower` or `upper`."""
        node = node.unnest()
        if type(node) in _TEXT_FUNCTIONS:
            text, column = self.text(node.this)
            self._namespace.needs_readable(text)
            return text._replace(functions=(*text.functions, _TEXT_FUNCTIONS[type(node)])), column
        referent = self.referent(node)
        if referent is None and self.type_of(node) in (ValueType.TEXT, None):
            raise mistake(node, "A column is needed here, not a value or coalesce.")
        if referent is None or referent.type not in (ValueType.TEXT, None):
            raise self.wrong_type(node, ValueType.TEXT)
        return self._namespace.text(referent)

    def comparison(
        self, operands: Sequence[Node], default: ValueType = ValueType.TEXT
    ) -> Comparison:
        """Work out the type that some operands share: that of the first which has one."""
        leaves = [leaf for operand in operands for leaf in _alternatives(operand)]
        types = [self.type_of(leaf) for leaf in leaves]
        written = [leaf for leaf in leaves if syntax.literal_in(leaf) is not None]
        if written:
            default = ValueType.TEXT if written[0].is_string else ValueType.NUMBER
        shared = ValueType.FLAG if ValueType.FLAG in types else next(filter(None, types), default)

        referents = [referent for leaf in leaves if (referent := self.referent(leaf))]
        if shared is ValueType.TEXT:
            columns = [self.text(leaf)[1] for leaf in leaves if self.referent(leaf)]
            folds_case = len(set(map(has_no_case, columns))) > 1
            return Comparison(shared, next(iter(columns), None), folds_case=folds_case)
        time_columns = [referent.time_column for referent in referents if referent.time_column]
        features = [referent for referent in referents if referent.feature is not None]
        scores = [referent for referent in referents if referent.program_input == ScoreInput()]
        return Comparison(
            shared,
            time_column=next(iter(time_columns), None),
            is_float32=bool(features) and len(features) + len(written) == len(leaves),
            is_score=bool(scores) and len(scores) + len(written) == len(leaves),
        )

    def type_of(self, node: Node) -> ValueType | None:
        """Tell a node's type. Null, written values and some columns have none by themselves."""
        node = node.unnest()
        if referent := self.referent(node):
            return referent.type
        if isinstance(node, exp.Null) or syntax.literal_in(node) is not None:
            return None
        if isinstance(node, exp.Coalesce | exp.Nullif):
            return self.comparison([node]).type
        if isinstance(node, _GIVE_FLAGS):
            return ValueType.FLAG
        if isinstance(node, _GIVE_NUMBERS):
            return ValueType.NUMBER
        if type(node) in _TEXT_FUNCTIONS:
            return ValueType.TEXT
        raise not_allowed(node)


def arguments(node: exp.Coalesce | exp.Nullif) -> list[Node]:
    """List the arguments of `coalesce` or `nullif`."""
    if isinstance(node, exp.Nullif):
        return [node.this, node.expression]
    return [node.this, *node.expressions]


def _alternatives(node: Node) -> Iterator[Node]:
    """Give the node or, for `coalesce` and `nullif`, each argument."""
    node = node.unnest()
    if isinstance(node, exp.Coalesce | exp.Nullif):
        for argument in arguments(node):
            yield from _alternatives(argument)
    else:
        yield node


def has_no_case(column: Column) -> bool:
    """Tell whether reading a column puts its cells in lower case."""
    return column.kind == "category" or column.format is not None


def not_allowed(node: Node) -> ConditionError:
    """Make the error for SQL that conditions do not take."""
    if isinstance(node, exp.Parameter):
        return mistake(node, "A list follows in, as in card_id in @stolen.")
    if isinstance(node, exp.DPipe):
        return mistake(node, "Write or in place of ||.")
    if isinstance(node, exp.Array):
        return mistake(node, "A name goes in double quotation marks, not in square brackets.")
    if isinstance(node, exp.Func) and not isinstance(node, exp.Binary | exp.Case):
        name = node.name if isinstance(node, exp.Anonymous) else node.sql_name()
        problem = f"The functions are {', '.join(FUNCTIONS)}, and not {name[:MAX_NAME].lower()}."
        if _TIME_FUNCTION.search(name):
            return mistake(node, f"{problem} {_ABOUT_TIMES}")
        hint = did_you_mean(name, FUNCTIONS) if isinstance(node, exp.Anonymous) else ""
        return mistake(node, problem + hint)
    return mistake(
        node,
        f"A condition takes no {node.key}, but only comparisons, and, or, not, arithmetic, in, "
        "between, like, is null and a few functions.",
    )
