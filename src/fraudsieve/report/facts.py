"""Two-column tables that say how a log was read and how a model was made."""

import re
from typing import NamedTuple

from fraudsieve.decisions.policy import Policy
from fraudsieve.durations import DAY, spell
from fraudsieve.evaluation.results import Classes, Inspection, Selection, Summary
from fraudsieve.report import formats

_DATE_PARTS = {
    "Y": "year",
    "y": "year",
    "m": "month",
    "b": "month",
    "B": "month",
    "d": "day",
    "e": "day",
}


class Fact(NamedTuple):
    """One row of a two-column table."""

    name: str
    value: str


def roles(inspection: Inspection) -> list[Fact]:
    """List the column that has each role, then the label delay, the joins and the entities."""
    columns = dict(inspection.roles)
    if inspection.time_read_as:
        is_date_format = "%" in inspection.time_read_as
        form = (
            _date_order(inspection.time_read_as)
            if is_date_format
            else f"in {inspection.time_read_as}"
        )
        columns["time"] = f"{columns['time']} ({form})"
    if inspection.currency:
        columns["amount"] = f"{columns['amount']} (as {inspection.currency})"
    if columns["label"] is None and inspection.unlabelled < inspection.log.payments:
        columns["label"] = "from the file of labels"
    if inspection.dated_labels and columns.get("label_time") is None:
        columns["label_time"] = "from the file of labels"
    facts = [Fact(role.replace("_", " "), column or "none") for role, column in columns.items()]
    if inspection.label_delay_days is not None:
        delay = spell(inspection.label_delay_days * DAY)
        facts.append(Fact("label delay", f"{delay} ({inspection.label_delay_source})"))
    for join in inspection.joins:
        versions = f", as of {join.valid_from.name}" if join.valid_from else ""
        facts.append(Fact("join", f"{join.table}, by {join.column} = {join.key}{versions}"))
    facts.append(Fact("entities", ", ".join(inspection.entities) or "none"))
    return facts


def inputs(inspection: Inspection) -> Fact:
    """Name the first of the columns that the model is fed."""
    return Fact("inputs", formats.first_names(inspection.inputs))


def _date_order(date_format: str) -> str:
    """Say in which order a format has the parts of a date, whatever time of day follows."""
    codes = re.findall("%-?([YymbBde])", date_format)
    return ", ".join(_DATE_PARTS[code] for code in codes) or date_format


def model(summary: Summary) -> list[Fact]:
    """List how the model was fitted, how it decides and what history it needs."""
    fit = summary.learnt
    facts = [
        Fact("method", f"{fit.method}, on {summary.features} features"),
        Fact("fitted on", _class_counts(fit.before)),
    ]
    if fit.balance != "none":
        facts.append(Fact(f"after {fit.balance}", _class_counts(fit.after)))
    if fit.selection:
        facts += _selection_facts(fit.selection)
    facts.append(Fact("decision", _decision_rule(summary.policy)))
    look_back = spell(summary.look_back_days * DAY) if summary.look_back_days else "none"
    facts.append(Fact("history needed", look_back))
    if summary.command == "train":
        facts.append(Fact("saved model", _saved_model(summary)))
    return facts


def _class_counts(classes: Classes) -> str:
    return f"{classes.frauds:,} frauds and {classes.genuine:,} genuine"


def _selection_facts(selection: Selection) -> list[Fact]:
    if selection.search == "exhaustive":
        candidates = ", ".join(selection.searched)
    else:
        candidates = f"{len(selection.searched)} features"
    return [
        Fact(f"{selection.search} search", f"{selection.subsets:,} subsets of {candidates}"),
        Fact("selected", formats.first_names(selection.chosen)),
    ]


def _decision_rule(policy: Policy) -> str:
    if policy.threshold is None:
        return policy.goal
    text = f"review from a score of {policy.threshold:.4g}"
    if policy.block_threshold is not None:
        text += f", block from {policy.block_threshold:.4g}"
    return text


def _saved_model(summary: Summary) -> str:
    if not summary.refitted:
        return "the one that was measured"
    rows = "all parts"
    if summary.saved and summary.saved.end:
        rows = f"all payments up to {summary.saved.end}"
    if summary.young_payments:
        rows += f", allowing for the disputes that the last {summary.young_payments:,} still await"
    return f"fitted again on {rows}; the figures are from before that"
