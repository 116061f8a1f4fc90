"""Two-column tables that say how a log was read and how a model was made."""

from typing import NamedTuple

from fraudsieve.decisions.policy import Policy
from fraudsieve.durations import DAY, spell
from fraudsieve.evaluation.results import Classes, Inspection, Selection, Summary
from fraudsieve.report import formats
from fraudsieve.schema.left_out import LeftOut


class Fact(NamedTuple):
    """One row of a two-column table."""

    name: str
    value: str


def roles(inspection: Inspection) -> list[Fact]:
    """List the column that has each role, then the label delay, the entities and the inputs."""
    columns = dict(inspection.roles)
    if inspection.time_read_as:
        is_date_format = "%" in inspection.time_read_as
        lead_in = "dates as" if is_date_format else "in"
        columns["time"] = f"{columns['time']} ({lead_in} {inspection.time_read_as})"
    facts = [Fact(role.replace("_", " "), column or "none") for role, column in columns.items()]
    if inspection.label_delay_days is not None:
        delay = spell(inspection.label_delay_days * DAY)
        facts.append(Fact("label delay", f"{delay} ({inspection.label_delay_source})"))
    facts.append(Fact("entities", ", ".join(inspection.entities) or "none"))
    facts.append(Fact("inputs", formats.first_names(inspection.inputs)))
    return facts


def left_out(inspection: Inspection) -> list[Fact]:
    """List each reason for leaving columns out once, beside the columns that it applies to."""
    columns: dict[LeftOut, list[str]] = {}
    for name, reason in inspection.left_out.items():
        columns.setdefault(reason, []).append(name or "(unnamed)")
    return [Fact(", ".join(names), reason.description) for reason, names in columns.items()]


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
    if summary.refitted:
        return "fitted again on all parts; the figures are from before that"
    return "the one that was measured"
