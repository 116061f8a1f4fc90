"""A summary as plain text."""

import textwrap
from collections.abc import Sequence

from fraudsieve.evaluation.drift import Drift
from fraudsieve.evaluation.results import DriftReport, Inspection, Part, Summary
from fraudsieve.report import wording

_WIDTH = 96


def layout_text(layout: Inspection) -> str:
    return joined([*_layout_sections(layout), bullets("Notes", layout.notes)])


def summary_text(summary: Summary) -> str:
    """The result stands last, where a terminal leaves it in view."""
    counts = summary.metrics.confusion
    confusion = [
        ("", "alert", "no alert"),
        ("fraud", f"{counts.true_positives:,}", f"{counts.false_negatives:,}"),
        ("genuine", f"{counts.false_positives:,}", f"{counts.true_negatives:,}"),
    ]
    verdict = [wording.headline(summary), *wording.conditions(summary)]
    verdict += [wording.drift_verdict(summary.drift)] if summary.drift else []
    verdict += [wording.comparison(summary.against)] if summary.against else []
    return joined([
        *(_layout_sections(summary.layout) if summary.command == "train" else ()),
        parts_table(summary.parts),
        _table("Model", wording.model_facts(summary)),
        bullets("Notes", summary.notes),
        _drift_table(summary.drift) if summary.drift and summary.drift.found else [],
        _table(f"Figures on the {summary.parts[-1].name} payments", wording.figures(summary)),
        _table("Confusion matrix", confusion),
        [line for sentence in verdict for line in _wrapped(sentence, "", "")],
    ])  # fmt: skip


def drift_report_text(drift_report: DriftReport) -> str:
    verdict = _wrapped(wording.drift_verdict(drift_report.drift), "", "")
    notes = bullets("Notes", drift_report.notes)
    return joined(
        [parts_table(drift_report.parts), notes, _drift_table(drift_report.drift), verdict]
    )


def _drift_table(drift: Drift) -> list[str]:
    rows = [(size, before, after, what) for what, before, after, size in wording.shifts(drift)]
    return _table(
        "Against training (a size from 1 up is drift)", [("size", "then", "now", ""), *rows]
    )


def parts_table(parts: Sequence[Part]) -> list[str]:
    rows = [
        (p.name, f"{p.payments:,} payments", f"{p.frauds:,} frauds", wording.period(p))
        for p in parts
    ]
    return _table("Payments", rows)


def _layout_sections(layout: Inspection) -> list[list[str]]:
    log = layout.log
    counts = [f"{log.payments:,} payments", f"{log.frauds:,} frauds"]
    counts += [f"{layout.unlabelled:,} without a label"] * (layout.unlabelled > 0)
    return [
        _table(", ".join(filter(None, [*counts, wording.period(log)])), wording.role_facts(layout)),
        bullets("Left out (--use overrides)", [": ".join(row) for row in wording.left_out(layout)]),
    ]


def _table(title: str, rows: Sequence[Sequence[str]]) -> list[str]:
    """Aligned columns, of which the last wraps."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [title]
    for *cells, last in rows:
        start = "  " + "".join(
            cell.ljust(width + 2) for cell, width in zip(cells, widths, strict=False)
        )
        lines += _wrapped(last, start, " " * len(start)) or [start.rstrip()]
    return lines


def bullets(title: str, items: Sequence[str]) -> list[str]:
    lines = [line for item in items for line in _wrapped(item, "  - ", "    ")]
    return [title, *lines] if lines else []


def _wrapped(text: str, first: str, rest: str) -> list[str]:
    return textwrap.wrap(
        text,
        _WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_on_hyphens=False,
        break_long_words=False,
    )


def joined(sections: Sequence[Sequence[str]]) -> str:
    """Control characters from a file's header would be commands to the terminal, so they go."""
    shown = (["".join(filter(str.isprintable, line)) for line in lines] for lines in sections)
    return "\n\n".join("\n".join(lines) for lines in shown if lines)
