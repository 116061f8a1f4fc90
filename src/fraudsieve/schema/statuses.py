"""Reading labels and statuses in their owner's words."""

from collections.abc import Callable, Iterable
from enum import Enum
from functools import lru_cache, partial

import polars as pl

from fraudsieve.io import cell_rules, cells
from fraudsieve.io.cell_rules import Problem, RuleError
from fraudsieve.messages import Message, Option
from fraudsieve.schema import names, vocabulary
from fraudsieve.schema.dispute_reasons import is_about_fraud
from fraudsieve.schema.schema import Schema

_MOST_STATUSES = 60
_NOT_A_LABEL = Message(
    "is not a label. Use 1/0, yes/no or fraud/legit, and blank for unknown; or name each value "
    "that means fraud with ",
    Option("fraud_value"),
    ".",
)


class Term(Enum):
    """What a label or a status says. The first whose entry in `cells.toml` fits counts."""

    YES = "yes"
    NO = "no"
    GENUINE = "genuine"
    FAILED = "failed"
    CHARGEBACK = "chargeback"
    FRAUD = "fraud"
    PENDING = "pending"
    SUCCEEDED = "succeeded"


STATUS_TERMS = (Term.SUCCEEDED, Term.FAILED, Term.PENDING, Term.CHARGEBACK)
_FRAUD_TERMS = (Term.YES, Term.FRAUD, Term.CHARGEBACK)


@lru_cache(maxsize=10_000)
def term_of(cell: str) -> Term | None:
    """Tell what a filled cell says, if the vocabulary knows.

    >>> term_of("Não").name, term_of("SentForSettle").name, term_of("gateway_rejected").name
    ('NO', 'SUCCEEDED', 'FAILED')
    """
    whole_number = cell.removesuffix(".0")
    if not any(map(str.isalpha, cell)) and whole_number not in ("0", "1"):
        return None
    return next((term for term in Term if vocabulary.says(whole_number, term.value)), None)


def is_among(cell: str, values: Iterable[str]) -> bool:
    """Tell whether a cell is one of the values that the user named, in any letter case."""
    return cell_rules.category(cell) in map(cell_rules.category, values)


def label_of(cell: str, schema: Schema) -> int | None:
    """Read one label as 1 for fraud, 0 for genuine or failed, and None for unknown."""
    written = cell_rules.text(cell)
    if written is None:
        return 0 if _is_dispute_reason(schema) else None
    if is_among(written, schema.fraud_values):
        return 1
    if schema.status in (None, schema.label) and is_among(written, schema.failed_values):
        return 0
    term = term_of(written)
    if _is_dispute_reason(schema) and term is not Term.YES:
        return int(bool(is_about_fraud(written)))
    if term is Term.PENDING:
        return None
    if term is None and not schema.fraud_values:
        raise RuleError(Problem.NOT_A_LABEL)
    return int(term in _FRAUD_TERMS)


def is_failed(cell: str, schema: Schema) -> bool:
    """Tell whether one cell of the schema's status says that the payment did not go through."""
    written = cell_rules.text(cell)
    if written is None:
        return False
    term = term_of(written)
    if term is Term.FAILED or is_among(written, schema.failed_values):
        return True
    if schema.failed_values or schema.status is None or schema.status == schema.label:
        return False
    if term in (Term.SUCCEEDED, Term.GENUINE, Term.PENDING, Term.CHARGEBACK):
        return False
    code = written.removesuffix(".0").lstrip("0") or "0"
    if names.matches(schema.status, "decline_code"):
        return term is not Term.NO and code != "0"
    if names.matches(schema.status, "response_code"):
        return not vocabulary.says(code, "approval_code")
    return term is Term.NO


def read_labels(column: pl.Series, schema: Schema) -> pl.Series:
    """Read 1 for fraud, 0 for a genuine or failed payment, and null for unknown."""
    if _is_dispute_reason(schema):
        column = column.cast(pl.String).fill_null("")
    if column.dtype.is_integer() and not schema.fraud_values and column.is_between(0, 1).all():
        return column.cast(pl.Int8)
    return read_by_rule(partial(label_of, schema=schema), column, pl.Int8)


def read_failed(column: pl.Series, schema: Schema) -> pl.Series:
    """Read which payments did not go through. A blank or unknown status is not a failure."""
    return read_by_rule(partial(is_failed, schema=schema), column, pl.Boolean).fill_null(False)


def read_by_rule(
    rule: Callable[[str], object], column: pl.Series, dtype: type[pl.DataType]
) -> pl.Series:
    """Apply a rule for labels or statuses to each distinct cell."""
    unread = cells.blanks(len(column), dtype)
    wording = {Problem.NOT_A_LABEL: _NOT_A_LABEL}
    return cells.apply_rule(rule, column.cast(pl.String), unread, wording)


def few_values(column: pl.Series, most: int = _MOST_STATUSES) -> dict[str, int]:
    """Count the filled cells by value. A column with over `most` values gives none."""
    if column.head(2000).n_unique() > most:
        return {}
    counts = column.alias("value").value_counts()
    if len(counts) > most:
        return {}
    by_text = counts.with_columns(cells.text(counts["value"])).drop_nulls()
    return dict(by_text.group_by("value").sum().sort("value").iter_rows())


def share_of(counts: dict[str, int], *terms: Term | None) -> float:
    """Work out the share of counted cells that say one of these terms."""
    saying = sum(count for value, count in counts.items() if term_of(value) in terms)
    return saying / max(sum(counts.values()), 1)


def _is_dispute_reason(schema: Schema) -> bool:
    """Tell whether the label is the reason of a dispute, and so blank where there was none."""
    return schema.label is not None and names.matches(schema.label, "disputed_for")
