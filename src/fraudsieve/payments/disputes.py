"""Finding the columns of a file of labels or disputes, and reading the verdicts in it.

Each row's verdict follows from that row alone, so a later file reads as an earlier one did.
"""

from collections.abc import Sequence
from functools import partial

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.io import cells, times
from fraudsieve.io.tables import Table
from fraudsieve.messages import Option
from fraudsieve.payments.labels import FRAUD
from fraudsieve.schema import names, statuses, vocabulary
from fraudsieve.schema.dispute_reasons import are_reasons, is_about_fraud
from fraudsieve.schema.schema import Schema
from fraudsieve.schema.statuses import Term, few_values, share_of

_VERDICT_TERMS = (Term.YES, Term.NO, Term.FRAUD, Term.GENUINE)
_BY_REASON = 2  # in place of a label: the row is a dispute, and its reason decides
_VALUES_TRIED = 100


def find_id(table: Table, schema: Schema, payment_ids: pl.Series, payments: Sequence[Table]) -> str:
    """Find the column of the payments' ids. A dispute may have an id of its own beside it."""
    frame = table.frame
    candidates = [name for name in frame.columns if name == schema.id or _could_be_id(name)]
    matches = {name: _count_matches(frame[name], payment_ids) for name in candidates}
    most = max(matches.values(), default=0)
    named = [
        n for n in candidates if n == schema.id or names.matches(n, "payment_id", "identifier")
    ]
    if most == 0:
        _refuse_other_key(table, schema, payments)
    # Small whole numbers match by chance, so among the columns that match well the name decides.
    candidates = [name for name in candidates if 2 * matches[name] > most] or named
    if not candidates:
        raise InputError(f"{table.name} needs a header row with the column {schema.id!r}.")

    def fitness(name: str) -> tuple[bool, bool, int, bool, bool]:
        is_disputes_own = names.matches(name, "dispute") and name != schema.id
        return not is_disputes_own, name in named, matches[name], name != "id", name == schema.id

    return max(candidates, key=fitness)


def find_verdict(frame: pl.DataFrame, schema: Schema) -> str | None:
    """Find the column that may say whether a row is a fraud."""
    stages = names.not_matching(names.matching(frame.columns, "verdict"), "moment")
    columns = names.not_matching(frame.columns, "dispute_reason")
    if schema.label in columns and schema.label not in stages:
        return schema.label
    labels = [name for name in names.matching(columns, "label") if name not in stages]
    for name in labels:
        counts = few_values(frame[name])
        has_named_value = any(statuses.is_among(value, schema.fraud_values) for value in counts)
        if counts and (has_named_value or share_of(counts, None) <= 0.5):
            return name
    for name in stages + columns:
        counts = few_values(frame[name])
        if share_of(counts, Term.GENUINE) > 0 and share_of(counts, *_VERDICT_TERMS) > 0.5:
            return name
    return next(iter(stages), None)


def find_reasons(frame: pl.DataFrame) -> list[str]:
    """Find the columns that say what each dispute is about."""
    if named := names.matching(frame.columns, "dispute_reason"):
        return named
    reasons = []
    for name in names.not_matching(frame.columns, "verdict", "loose_amount", "identifier", "fee"):
        values = cells.text(frame[name].unique(maintain_order=True)).drop_nulls()
        if are_reasons(values.head(_VALUES_TRIED)):
            reasons.append(name)
    return reasons


def find_dates(frame: pl.DataFrame, schema: Schema) -> list[str]:
    """Find the dates whose names are likeliest to mean when the dispute was opened."""
    if schema.time is None:
        return []

    def fitness(name: str) -> tuple[bool, ...]:
        return (
            not names.matches(name, "deadline", "later_event"),
            not names.matches(name, "of_the_payment"),
            name not in schema.time_columns,
            names.matches(name, "dispute_opened"),
            names.matches(name, "label_time"),
        )

    dated = [
        column.name
        for column in frame
        if times.looks_like_dates(column)
        or (column.count() > 0 and names.matches(column.name, "time", "label_time"))
    ]
    best = max(map(fitness, dated), default=None)
    return [name for name in dated if fitness(name) == best]


def refuse_possible_verdicts(file: str, frame: pl.DataFrame) -> None:
    """Refuse a column of yes and no in a file whose rows would otherwise all count as frauds."""
    for column in frame:
        counts = few_values(column)
        if len(counts) > 1 and share_of(counts, *_VERDICT_TERMS) == 1:
            raise InputError(
                f"{file}: cannot tell whether {column.name!r} says which rows are frauds. "
                "If so, rename it to verdict. If not, remove it."
            )


def is_stage(column: pl.Series) -> bool:
    """Tell whether a column only says how far each dispute has come, such as won or lost."""
    has_verdicts = share_of(few_values(column), *_VERDICT_TERMS) > 0
    return names.matches(column.name, "verdict") and not has_verdicts


def read_verdicts(
    frame: pl.DataFrame, verdict: str | None, reasons: list[str], schema: Schema
) -> tuple[pl.Series, pl.Series]:
    """Read each row's label, and whether it is a dispute that is not about fraud, and has none."""
    label = pl.repeat(_BY_REASON, len(frame), dtype=pl.Int8, eager=True)
    if verdict:
        words = Schema(fraud_values=schema.fraud_values)
        rule = partial(_verdict, name=verdict, has_reason=bool(reasons), schema=words)
        label = statuses.read_by_rule(rule, frame[verdict].cast(pl.String).fill_null(""), pl.Int8)
    is_other = (label == _BY_REASON).fill_null(False) & ~_is_about_fraud(frame, reasons, schema)
    return cells.where(~is_other, label.replace(_BY_REASON, FRAUD)), is_other


def _verdict(cell: str, name: str, has_reason: bool, schema: Schema) -> int | None:
    is_status = names.matches(name, "verdict")
    is_verdict = statuses.term_of(cell) in _VERDICT_TERMS
    if is_status and not is_verdict and not statuses.is_among(cell, schema.fraud_values):
        is_dispute = vocabulary.says(cell, "dispute_stage") and not schema.fraud_values
        if has_reason or is_dispute:
            return _BY_REASON
    label = statuses.label_of(cell, schema)
    return _BY_REASON if label == FRAUD and names.matches(name, "dispute") else label


def _is_about_fraud(frame: pl.DataFrame, reasons: list[str], schema: Schema) -> pl.Series:
    """Tell for each row whether any of its reasons is fraud, or it gives none."""

    def is_fraud(reason: str) -> bool:
        return statuses.is_among(reason, schema.fraud_values) or bool(is_about_fraud(reason))

    if not reasons:
        return pl.repeat(True, len(frame), eager=True)
    answers = [statuses.read_by_rule(is_fraud, cells.text(frame[n]), pl.Boolean) for n in reasons]
    return pl.DataFrame(answers).max_horizontal().fill_null(True)


def _could_be_id(name: str) -> bool:
    is_other = names.matches(name, "loose_amount", "fee", "dispute_reason", "verdict", "label")
    return names.matches(name, "payment_id") or not (is_other or names.entity_meaning(name))


def _count_matches(column: pl.Series, keys: pl.Series) -> int:
    written = cells.text(column.unique()).str.strip_suffix(".0")
    return int(written.is_in(keys.implode()).sum())


def _refuse_other_key(table: Table, schema: Schema, payments: Sequence[Table]) -> None:
    """Refuse a file that is keyed by customers, cards, or a reference other than the id."""
    frame = table.frame
    has_payment_key = any(
        names.matches(name, "payment_id") and name != "id" for name in frame.columns
    )
    if schema.id in frame.columns and schema.id != "id":
        return
    entities = [name for name in frame.columns if names.entity_meaning(name)]
    log = max((payment.frame for payment in payments), key=len)
    for name in sorted({*schema.ids, *names.matching(log.columns, "payment_id", "identifier")}):
        if name not in log or name == schema.id:
            continue
        keys = cells.text(log[name].unique())
        sharing = [c.name for c in frame if 2 * _count_matches(c, keys) > len(frame)]
        if sharing and len(keys) > 0.9 * len(log):
            cause = f"The ids in {table.name} match {name!r}, and not {schema.id!r}. Pass "
            raise InputError(cause, Option("id", name), ".")
        if sharing and names.matches(name, "payment_id"):
            raise InputError(
                f"The ids in {table.name} match {name!r}, which repeats among the payments. If "
                "rows are steps such as an authorisation and its capture, keep only the first of "
                "each payment. If each is a payment, pass ",
                Option("id", name),
                ".",
            )
        entities += sharing
    if entities and not has_payment_key:
        raise InputError(
            f"The rows of {table.name} name a {entities[0]!r}, and no payment. "
            "Give a table of labels for customers or cards with ",
            Option("join"),
            ".",
        )
