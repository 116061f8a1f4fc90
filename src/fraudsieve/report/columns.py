"""One true line for each column of a log, and for each row that is no payment."""

from fraudsieve.evaluation.results import ColumnUse, Inspection
from fraudsieve.report.facts import Fact
from fraudsieve.schema.left_out import LeftOut


def lines(inspection: Inspection) -> list[Fact]:
    """Say what becomes of each column."""
    return [
        Fact(column.name or "(unnamed)", _use(column, inspection)) for column in inspection.columns
    ]


def left_out(inspection: Inspection) -> list[Fact]:
    """List each reason once, beside the columns that it keeps from the model altogether."""
    in_use = {c.name for c in inspection.columns if c.role or c.in_entities or c.feeds}
    columns: dict[LeftOut, list[str]] = {}
    for name, reason in inspection.left_out.items():
        if name not in in_use:
            columns.setdefault(reason, []).append(name or "(unnamed)")
    return [Fact(", ".join(names), reason.description) for reason, names in columns.items()]


def row_counts(inspection: Inspection) -> list[Fact]:
    """Account for every row of the files, if some are no payments."""
    if not inspection.set_aside or inspection.rows is None:
        return []
    counts = {"read": inspection.rows, "payments": inspection.log.payments}
    counts |= {
        f"set aside: {reason.description}": rows for reason, rows in inspection.set_aside.items()
    }
    return [Fact(f"{rows:,}", what) for what, rows in counts.items()]


def _use(column: ColumnUse, inspection: Inspection) -> str:
    if column.derived_from and not column.role:
        return f"derived: {'an input' if column.is_input else 'an entity'} if it gains"
    uses = []
    if column.role:
        uses.append(f"the {column.role}")
    if column.is_input and column.role != "amount":
        uses.append(f"an input, as a {column.kind}")
    if column.in_entities:
        uses.append("an entity" if column.name in inspection.entities else "part of an entity")
    if column.feeds:
        uses.append("a source of derived columns")
    text = "; ".join(uses) or _unused(inspection.left_out.get(column.name))
    if column.meaning and not column.role:
        return f"{column.meaning}: {text}"
    return text


def _unused(reason: LeftOut | None) -> str:
    if reason is LeftOut.IDENTIFIER:
        return "an identifier, which training makes an entity if its history gains"
    return f"left out: {reason.description}" if reason else "not read"
