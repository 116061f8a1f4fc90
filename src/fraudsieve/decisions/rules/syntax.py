"""Parsing a condition's text, within limits on its size."""

import fnmatch
import re
from collections.abc import Iterator

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import TokenType

MAX_LENGTH = 20_000  # characters
MAX_DEPTH = 25

Node = exp.Expr

_WILDCARDS = {"%": "*", "_": "?"}
_OPERATOR_HINTS = {
    "&&": "Write and.",
    ",": "Write numbers without commas, and join conditions with and.",
    "`": "A name with spaces goes in double quotation marks.",
    "=>": "Write >=.",
}
_USUAL_HINT = "Text goes in single quotation marks, and a name with spaces or signs in double ones."
_CURLY_QUOTES = "\u2018\u2019\u201c\u201d"


class ConditionError(Exception):
    """A condition cannot be used. `line` counts from the condition's first."""

    def __init__(self, problem: str, line: int = 1) -> None:
        super().__init__(problem)
        self.problem = problem
        self.line = line


def parse(condition: str) -> Node:
    """Parse one SQL expression. No message quotes the text, which may hold personal values."""
    if len(condition) > MAX_LENGTH:
        raise ConditionError(
            f"A condition takes at most {MAX_LENGTH:,} characters. Put many values in a list."
        )
    try:
        _check_tokens(condition)
        tree = sqlglot.parse_one(condition, into=exp.Condition)
    except TokenError:
        raise ConditionError("A quotation mark or a comment is never closed.") from None
    except ParseError as error:
        is_too_deep = isinstance(error.__cause__, RecursionError)
        raise (_too_deep() if is_too_deep else _not_sql(error)) from None
    except RecursionError:
        raise _too_deep() from None
    if max(_depths(tree)) > MAX_DEPTH:
        raise _too_deep()
    return tree.transform(_without_time_type, copy=False)


def mistake(node: Node, problem: str) -> ConditionError:
    """Make an error at the line of the condition on which a node starts."""
    lines = (part.meta["line"] for part in node.walk() if "line" in part.meta)
    return ConditionError(problem, min(lines, default=1))


def name_in(node: Node) -> str | None:
    """Get the whole of a name with dots, or None if the node is no name."""
    if isinstance(node, exp.Identifier):
        return node.name
    if isinstance(node, exp.Column):
        parts = [name_in(part) for part in node.parts]
    elif isinstance(node, exp.Dot):
        parts = [name_in(node.this), name_in(node.expression)]
    else:
        return None
    return None if None in parts else ".".join(map(str, parts))


def is_plain_name(name: str) -> bool:
    """Tell whether a name may be written without quotation marks."""
    if not name.replace(".", "_").isidentifier():
        return False
    try:
        return name_in(parse(f"{name} > 0").this) == name
    except ConditionError:
        return False


def is_quoted(node: Node) -> bool:
    """Tell whether some part of a name stands in double quotation marks."""
    return any(part.quoted for part in node.find_all(exp.Identifier))


def literal_in(node: Node) -> str | None:
    """Get a number or a text as it is written, or None if the node is neither."""
    if isinstance(node, exp.Neg) and isinstance(node.this, exp.Literal) and node.this.is_number:
        return f"-{node.this.name}"
    return node.name if isinstance(node, exp.Literal) else None


def chained(node: Node) -> list[Node]:
    """List the parts of `a and b and c`, or of the same with `or`."""
    parts = []
    link = node
    while type(link) is type(node):
        parts.append(link.expression)
        link = link.this
    return [link, *reversed(parts)]


def like_pattern(written: str, escape: str | None, *, any_case: bool) -> re.Pattern[str]:
    """Translate a pattern of `like`. That of `fnmatch` is never slow, however many `%` it has.

    >>> bool(like_pattern("a%[_]", None, any_case=True).match("Ann[1]"))
    True
    """
    pieces = []
    characters = iter(written)
    for character in characters:
        if character in _WILDCARDS and character != escape:
            pieces.append(_WILDCARDS[character])
            continue
        plain = next(characters, character) if character == escape else character
        pieces.append(f"[{plain}]" if plain in "*?[" else plain)
    return re.compile(fnmatch.translate("".join(pieces)), re.IGNORECASE if any_case else 0)


def _without_time_type(node: Node) -> Node:
    """Read `date '2025-01-01'` as its text, which is a time wherever it is compared with one."""
    is_typed_text = isinstance(node, exp.Cast) and node.this.is_string
    if is_typed_text and node.is_type("date", "datetime", "timestamp", "timestamptz"):
        text: Node = node.this
        return text
    return node


def _check_tokens(condition: str) -> None:
    """Refuse what the parser would pass over, and brackets that would exhaust its stack."""
    tokens = sqlglot.tokenize(condition)
    if not tokens:
        raise ConditionError("The condition is empty.")
    depth = 0
    for token in tokens:
        if token.token_type is TokenType.SEMICOLON:
            raise ConditionError("A rule has one condition, without a semicolon.", token.line)
        if token.token_type in (TokenType.SELECT, TokenType.WHERE):
            raise ConditionError("Write only the condition, as it follows where.", token.line)
        if token.token_type is TokenType.VAR and token.text[0] in _CURLY_QUOTES:
            raise ConditionError("Write straight quotation marks, not curly ones.", token.line)
        depth += token.token_type is TokenType.L_PAREN
        depth -= token.token_type is TokenType.R_PAREN
        if depth > MAX_DEPTH:
            raise _too_deep()
    if depth:
        raise ConditionError("The brackets do not pair up.")


def _depths(tree: Node) -> Iterator[int]:
    """Give each node's depth. A chain of `and`, or of `or`, is one level, and so is a name."""
    waiting = [(tree, 0)]
    while waiting:
        node, depth = waiting.pop()
        yield depth
        if isinstance(node, exp.And | exp.Or):
            waiting += [(part, depth + 1) for part in chained(node)]
        elif not isinstance(node, exp.Column):
            waiting += [(part, depth + 1) for part in node.iter_expressions()]


def _too_deep() -> ConditionError:
    return ConditionError(f"A condition is nested at most {MAX_DEPTH} deep.")


def _not_sql(error: ParseError) -> ConditionError:
    place = error.errors[0] if error.errors else {}
    token = place.get("highlight") or ""
    problem = "This is not an SQL condition."
    if token:
        character = place["col"] - len(token) + 1
        problem = f"SQL cannot be read at character {max(character, 1)} of the condition."
    hint = _OPERATOR_HINTS.get(token, _USUAL_HINT)
    return ConditionError(f"{problem} {hint}", place.get("line") or 1)
