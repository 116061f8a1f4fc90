"""Each kind of result as the text that the command prints."""

from collections.abc import Sequence

from fraudsieve.evaluation.backtest import Backtest
from fraudsieve.evaluation.drift import Drift
from fraudsieve.evaluation.early import EarlyView
from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.evaluation.reproduction import Reproduction
from fraudsieve.evaluation.results import (
    DriftReport,
    Inspection,
    Leaderboard,
    Part,
    Suggestion,
    Summary,
)
from fraudsieve.messages import Interface, Message, Option
from fraudsieve.report import (
    backtest,
    business,
    columns,
    conclusions,
    drift,
    early,
    facts,
    figures,
    first_frauds,
    formats,
    leaderboard,
    reproduction,
    stretches,
    suggestion,
)
from fraudsieve.report.text_layout import Section, bullets, joined, number_table, paragraph, table


def inspection_text(inspection: Inspection, interface: Interface) -> str:
    """Write how a log was read."""
    sections = [
        table(_counts(inspection), facts.roles(inspection)),
        _rows(inspection),
        table(
            f"Columns ({Option('use').spelled(interface)} brings one back)",
            columns.lines(inspection),
        ),
        _notes(inspection.notes, interface),
    ]
    return joined(sections)


def summary_text(summary: Summary, interface: Interface) -> str:
    """Write how good a detector is. The conclusion stands last, where it stays in view."""
    sections = []
    if summary.command == "train":
        roles = [*facts.roles(summary.layout), facts.inputs(summary.layout)]
        sections.append(table(_counts(summary.layout), roles))
        sections.append(_rows(summary.layout))
        sections.append(_left_out(summary.layout, interface))
    sections.append(_parts(summary.parts))
    sections += _walk(summary)
    sections.append(table("Model", facts.model(summary)))
    sections.append(_notes(summary.notes, interface))
    if summary.drift and summary.drift.found:
        sections.append(_shifts(summary.drift))
    measured_on = summary.parts[-1].name
    sections.append(table(f"Figures on the {measured_on} payments", figures.table(summary)))
    sections.append(_confusion_matrix(summary.metrics))
    if side_by_side := first_frauds.rows(summary):
        sections.append(table(first_frauds.TITLE, side_by_side))
    sections.append(_business_case(summary, interface))
    sections += _early_view(summary.early)
    sections += _backtest(summary.backtest)
    sections.append(_conclusion(summary, interface))
    return joined(sections)


def drift_report_text(report: DriftReport, interface: Interface) -> str:
    """Write the drift and the early view of payments without mature labels."""
    sections = [
        _parts(report.parts),
        _notes(report.notes, interface),
        _shifts(report.drift),
        *_early_view(report.early),
        *_backtest(report.backtest),
        _backtest_verdicts(report.backtest),
        paragraph(drift.verdict(report.drift)) + _early_verdict(report.early),
    ]
    return joined(sections)


def suggestion_text(result: Suggestion, interface: Interface) -> str:
    """Write the mined rules, and their backtest on the later payments."""
    sections = [_parts(result.parts), _notes(result.notes, interface)]
    if result.rules:
        sections.append(table("Conditions", [(rule.name, rule.when) for rule in result.rules]))
        sections += _backtest(result.backtest)
    conclusion = paragraph(suggestion.headline(result))
    return joined([*sections, conclusion + paragraph(suggestion.against_threshold(result))])


def leaderboard_text(board: Leaderboard, interface: Interface) -> str:
    """Write one row for each method."""
    rows = [leaderboard.entry_text(entry, interface) for entry in board.entries]
    sections = [
        _parts(board.parts),
        _notes(leaderboard.notes(board), interface),
        [leaderboard.HEADER, *rows],
    ]
    return joined(sections)


def reproduction_text(result: Reproduction, interface: Interface) -> str:
    """Write a paper's tables in Markdown."""
    heading = [result.paper]
    if result.shortened:
        heading = bullets(result.paper, [f"SHORTER RUN: {result.shortened}."])
    tables = [reproduction.as_markdown(sheet) for sheet in result.sheets]
    return joined([heading, *tables, _notes(result.notes, interface)])


def _counts(inspection: Inspection) -> str:
    log = inspection.log
    title = f"{log.payments:,} payments, {log.frauds:,} frauds"
    if inspection.failed:
        title += f", {inspection.failed:,} failed"
    if inspection.unlabelled:
        title += f", {inspection.unlabelled:,} without a label"
    if log.start:
        title += f", {formats.period(log)}"
    return title


def _rows(inspection: Inspection) -> Section:
    counts = columns.row_counts(inspection)
    return table("Rows", counts) if counts else []


def _left_out(inspection: Inspection, interface: Interface) -> Section:
    title = f"Left out ({Option('use').spelled(interface)} overrides)"
    items = [f"{names}: {reason}" for names, reason in columns.left_out(inspection)]
    return bullets(title, items)


def _notes(notes: Sequence[Message], interface: Interface) -> Section:
    return bullets("Notes", [note.spelled(interface) for note in notes])


def _parts(parts: Sequence[Part]) -> Section:
    rows = [
        (part.name, f"{part.payments:,} payments", f"{part.frauds:,} frauds", formats.period(part))
        for part in parts
    ]
    return table("Payments", rows)


def _walk(summary: Summary) -> list[Section]:
    return [
        number_table(title, rows, text_columns=1) + paragraph(caption, "  ")
        for title, rows, caption in stretches.tables(summary)
    ]


def _shifts(result: Drift) -> Section:
    header = ("size", "then", "now", "")
    rows = [(f"{row.size:.2f}", row.before, row.after, row.subject) for row in drift.rows(result)]
    return table("Against training (a size from 1 up is drift)", [header, *rows])


def _early_view(view: EarlyView | None) -> list[Section]:
    if view is None:
        return []
    return [
        table(early.title(view), early.figures(view)),
        table(early.days_title(view), early.day_rows(view)),
    ]


def _early_verdict(view: EarlyView | None) -> Section:
    return paragraph(early.verdict(view)) if view else []


def _backtest(result: Backtest | None) -> list[Section]:
    if result is None:
        return []
    tables = [
        number_table(grid.title, grid.rows, grid.text_columns) + paragraph(grid.caption, "  ")
        for grid in backtest.grids(result)
    ]
    return [tables[0], bullets("Worth a look", backtest.findings(result)), *tables[1:]]


def _backtest_verdicts(result: Backtest | None) -> Section:
    return paragraph(" ".join(backtest.verdicts(result))) if result else []


def _confusion_matrix(metrics: Metrics) -> Section:
    counts = metrics.confusion
    rows = [
        ("", "alert", "no alert"),
        ("fraud", f"{counts.true_positives:,}", f"{counts.false_negatives:,}"),
        ("genuine", f"{counts.false_positives:,}", f"{counts.true_negatives:,}"),
    ]
    if metrics.ranges:
        alerts = metrics.alerts - counts.true_positives - counts.false_positives
        rows.append(("unknown", f"{alerts:,}", f"{metrics.ranges.blocks - alerts:,}"))
    return table("Confusion matrix, estimated" if metrics.let_through else "Confusion matrix", rows)


def _business_case(summary: Summary, interface: Interface) -> Section:
    if not business.has_money(summary):
        return []
    premises = paragraph(business.premises(summary).spelled(interface), "  ")
    return table(business.title(summary), business.rows(summary)) + premises


def _conclusion(summary: Summary, interface: Interface) -> Section:
    lines = paragraph(conclusions.headline(summary))
    lines += paragraph(" ".join(business.sentences(summary)))
    lines += _backtest_verdicts(summary.backtest)
    for condition in conclusions.conditions(summary):
        lines += paragraph(condition.spelled(interface))
    if summary.drift:
        lines += paragraph(drift.verdict(summary.drift))
    lines += _early_verdict(summary.early)
    if summary.against:
        lines += paragraph(conclusions.promotion(summary.against))
    return lines
