"""A rule file as it is written. What its names mean is settled when it is bound to a model."""

import difflib
import hashlib
import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from fraudsieve.card_numbers import mask
from fraudsieve.decisions.decisions import ACTION_NAMES, Action
from fraudsieve.decisions.rules.list_files import WrittenList, inline_list, read_file, read_list
from fraudsieve.errors import InputError
from fraudsieve.schema.columns import identifier
from fraudsieve.schema.meanings import Meaning
from fraudsieve.schema.schema import Column

MAX_RULES = 1000
MAX_NAME = 100  # characters

COLUMN_KINDS = {
    "number": Column("number"),
    "text": Column("category"),
    "date": Column("date"),
    "id": identifier(None),
    "email": identifier(Meaning.EMAIL),
    "ip": identifier(Meaning.IP_ADDRESS),
    "phone": identifier(Meaning.PHONE),
}
"""What the table `columns` may call a column, and how it is then read."""

_ABOUT_QUOTES = (
    "Text goes in double quotation marks. If it holds one, or a backslash, put it between three "
    "single ones."
)
_LIST_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_RULE_HEADER = r"\[\[\s*rule\s*\]\]"
_OPENS_LONG_STRING = re.compile(r"""=\s*("{3}|'{3})\s*$""")


class Rule(NamedTuple):
    """A condition, and what to do with a payment of which it is true."""

    name: str
    when: str
    action: Action
    line: int
    """The line of the file on which the condition starts."""


@dataclass(frozen=True)
class RuleFile:
    """The rules in their order, with the lists and the columns that the file declares."""

    name: str
    """What messages call the file."""
    rules: tuple[Rule, ...]
    lists: dict[str, WrittenList]
    columns: dict[str, Column]

    @cached_property
    def version(self) -> str:
        """A digest of all that decides. Comments, notes and line ends do not change it."""
        rules = [(rule.name, rule.when.strip(), rule.action) for rule in self.rules]
        digest = hashlib.sha256(msgspec.json.encode([rules, self.columns], order="sorted"))
        for name, written in sorted(self.lists.items()):
            digest.update(f"{name}\n{written.entries.drop('line').write_csv()}".encode())
        return digest.hexdigest()[:12]


RuleSource = str | os.PathLike[str] | RuleFile
"""A rule file's path, or the file once it has been read."""


def read_rule_file(source: RuleSource) -> RuleFile:
    """Read a rule file and its lists, whose paths count from the file's own folder."""
    if isinstance(source, RuleFile):
        return source
    path = Path(source)
    return parse_rule_file(read_file(path), str(path), path.parent)


def parse_rule_file(text: str, name: str = "rules.toml", folder: Path = Path()) -> RuleFile:
    """Read the text of a rule file.

    >>> text = '''
    ... [[rule]]
    ... name = "large"
    ... when = "amount > 5000"
    ... action = "review"
    ... '''
    >>> parse_rule_file(text).rules
    (Rule(name='large', when='amount > 5000', action=<Action.REVIEW: 1>, line=4),)
    """
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name} is not valid TOML: {error}. {_ABOUT_QUOTES}") from None
    except RecursionError:
        raise InputError(f"{name} is not a rule file: its arrays are nested too deeply.") from None
    lines = _Lines(name, text.split("\n"))
    _check_keys(document, ("rule", "lists", "columns"), lines, after=0)
    return RuleFile(
        name=name,
        rules=_rules(document.get("rule", []), lines),
        lists=_lists(_table(document, "lists", lines), lines, folder),
        columns=_columns(_table(document, "columns", lines), lines),
    )


def quoted(name: str) -> str:
    """Write a column's or a feature's name as a condition takes it.

    >>> print(quoted("card_id.count_1h"), quoted("amount"), quoted("Card Type"), quoted("case"))
    card_id.count_1h amount "Card Type" "case"
    """
    from fraudsieve.decisions.rules.syntax import is_plain_name  # which imports sqlglot

    if is_plain_name(name) and name.lower() != "score":
        return name
    return '"' + name.replace('"', '""') + '"'


def did_you_mean(written: str, known: Iterable[str], spell: Callable[[str], str] = str) -> str:
    """Word the known name that is nearest to a mistaken one, as a sentence after a space."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(written.lower(), by_lower_case, n=1, cutoff=0.5)
    return f" Did you mean {spell(by_lower_case[nearest[0]])}?" if nearest else ""


class _Lines(NamedTuple):
    """Finds the lines that messages name, since the TOML parser keeps none."""

    file_name: str
    lines: list[str]

    def starting_with(self, pattern: str, after: int = 0) -> list[int]:
        start = re.compile(rf"\s*{pattern}")
        numbered = enumerate(self.lines[after:], after + 1)
        return [number for number, line in numbered if start.match(line)]

    def of_key(self, key: str, after: int = 0) -> int:
        """Find where a key or a table is first written after a line, else give that line."""
        start = re.compile(rf"""\s*\[*\s*["']?{re.escape(key)}["']?\s*[=\].]""")
        for number in range(after, len(self.lines)):
            if start.match(self.lines[number]):
                return number + 1
        return max(after, 1)

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.file_name}, line {line}: {problem}")


def _check_keys(table: dict[str, Any], known: Collection[str], lines: _Lines, after: int) -> None:
    for key in table:
        if key not in known:
            problem = f"{key[:MAX_NAME]!r} is none of {', '.join(known)}.{did_you_mean(key, known)}"
            raise lines.error(lines.of_key(key, after), problem)


def _table(document: dict[str, Any], key: str, lines: _Lines) -> dict[str, Any]:
    table = document.get(key, {})
    if not isinstance(table, dict):
        raise lines.error(lines.of_key(key), f"Write the {key} under one heading, [{key}].")
    return table


def _rules(tables: Any, lines: _Lines) -> tuple[Rule, ...]:
    headers = lines.starting_with(_RULE_HEADER)
    if not isinstance(tables, list) or len(headers) < len(tables):
        raise lines.error(lines.of_key("rule"), "Start each rule with a heading, [[rule]].")
    if len(tables) > MAX_RULES:
        raise lines.error(headers[MAX_RULES], f"A file takes at most {MAX_RULES:,} rules.")
    rules: dict[str, Rule] = {}
    for table, header in zip(tables, headers, strict=False):
        rule = _rule(table, header, lines)
        if rule.name in rules:
            problem = f"An earlier rule is named {rule.name!r} too. Rename one."
            raise lines.error(lines.of_key("name", header), problem)
        rules[rule.name] = rule
    return tuple(rules.values())


def _rule(table: dict[str, Any], header: int, lines: _Lines) -> Rule:
    _check_keys(table, ("name", "when", "action", "note"), lines, header)
    for key in ("name", "when", "action"):
        if key not in table:
            raise lines.error(header, f"This rule lacks its {key!r}.")
        if not isinstance(table[key], str) or not table[key].strip():
            raise lines.error(lines.of_key(key, header), f"{key!r} takes text in quotation marks.")

    name = table["name"].strip()
    if len(name) > MAX_NAME or not name.isprintable() or mask(name) != name:
        raise lines.error(
            lines.of_key("name", header),
            f"A rule's name stands in every answer, so it takes one line of at most {MAX_NAME} "
            "characters, without a card number or an email.",
        )
    action = table["action"].strip().lower()
    if action not in ACTION_NAMES:
        problem = f"The action is one of {', '.join(ACTION_NAMES)}."
        raise lines.error(
            lines.of_key("action", header), problem + did_you_mean(action, ACTION_NAMES)
        )
    line = lines.of_key("when", header)
    if _OPENS_LONG_STRING.search(lines.lines[line - 1]):
        line += 1
    return Rule(name, table["when"], Action[action.upper()], line)


def _lists(table: dict[str, Any], lines: _Lines, folder: Path) -> dict[str, WrittenList]:
    lists = {}
    for name, source in table.items():
        line = lines.of_key(name, lines.of_key("lists"))
        if not _LIST_NAME.fullmatch(name) or len(name) > MAX_NAME or mask(name) != name:
            raise lines.error(line, "A list's name takes only letters, digits and underscores.")
        if isinstance(source, str):
            lists[name] = read_list(folder / source)
        elif isinstance(source, list):
            lists[name] = inline_list(source, f"{lines.file_name}, line {line}")
        else:
            raise lines.error(line, f"The list {name} takes a file's name, or an array of values.")
    return lists


def _columns(table: dict[str, Any], lines: _Lines, prefix: str = "") -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for key, kind in table.items():
        name = prefix + key
        if isinstance(kind, dict):  # as TOML reads `customers.tier`
            columns |= _columns(kind, lines, f"{name}.")
        elif isinstance(kind, str) and kind in COLUMN_KINDS:
            columns[name] = COLUMN_KINDS[kind]
        else:
            problem = f"A column's kind is one of {', '.join(COLUMN_KINDS)}."
            line = lines.of_key(name, lines.of_key("columns"))
            raise lines.error(line, problem + did_you_mean(str(kind), COLUMN_KINDS))
    return columns
