"""The sentences and figures that the terminal and the page both show."""

from fraudsieve.durations import DAY, spell
from fraudsieve.evaluation.drift import Drift, Shift
from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.evaluation.ranking import Interval
from fraudsieve.evaluation.results import Classes, Inspection, ModelComparison, Part, Summary
from fraudsieve.features.feature import number

_SHIFTS_SHOWN = 20


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def rate(count: float) -> str:
    return f"{count:,.0f}" if count >= 100 or count == int(count) else f"{count:.3g}"


def period(part: Part) -> str:
    return f"{part.start} to {part.end}" if part.start else ""


def headline(summary: Summary) -> str:
    metrics, part = summary.metrics, summary.parts[-1]
    kind = "later" if part.start and summary.command == "train" else "unseen"
    text = f"On {metrics.payments:,} {kind} payments the detector caught "
    text += (
        f"{metrics.confusion.true_positives:,} of {metrics.frauds:,} frauds ({metrics.recall:.0%})"
    )
    if metrics.money_caught is not None:
        text += f" and {metrics.money_caught:.0%} of their money"
    if metrics.precision is None:
        return text + ". It raised no alert."
    text += f". It raised {metrics.alerts:,} alerts"
    if metrics.alerts_per_day is not None:
        text += f" ({rate(metrics.alerts_per_day)} a day)"
    return text + f", of which {metrics.precision:.0%} were fraud."


def tiles(summary: Summary) -> list[tuple[str, str, str]]:
    """The figures of the first screen: a value, what it is, and how sure or how much."""

    def likely(interval: Interval | None, form: str = "{:.0%}", whole: float = 1) -> str:
        return (
            "likely " + " to ".join(form.format(end * whole) for end in interval)
            if interval
            else ""
        )

    m, cost = summary.metrics, summary.policy.review_cost
    per, days = (" a day", m.days) if m.days else ("", 1)
    false = f"{rate(m.confusion.false_positives / days)} of them false alarms"
    shown = [(f"{m.recall:.0%}", "of frauds caught", likely(m.recall_interval))]
    if m.fraud_money and m.money_caught is not None:
        stopped = m.fraud_money * m.money_caught
        remark = likely(m.money_caught_interval, "{:,.0f}", m.fraud_money)
        remark += f"; {stopped - cost * m.alerts:,.0f} after the cost of reviews" if cost else ""
        shown.append((f"{stopped:,.0f}", f"saved, of {m.fraud_money:,.0f} in fraud", remark))
    shown.append((rate(m.alerts / days), f"alerts{per}", false))
    if m.precision is not None:
        shown.append((f"{m.precision:.0%}", "of alerts were fraud", likely(m.precision_interval)))
    return shown


def certainty(metrics: Metrics) -> str:
    text = '"Likely" is a 95% interval, while fraud patterns stay as they are.'
    return text + " Money is saved if each alerted fraud is stopped." * bool(metrics.fraud_money)


def comparison(result: ModelComparison) -> str:
    low, high = result.gain_interval
    standing = "better" if low > 0 else "worse" if high < 0 else "not clearly different"
    return (
        f"{'Promote this model' if result.promote else 'Keep the old model'}: this one is "
        f"{standing}. Its average precision is {result.new:.3f} against {result.old:.3f}, a gain "
        f"of {result.new - result.old:+.3f} (95% interval {low:+.3f} to {high:+.3f})."
    )


def drift_verdict(drift: Drift) -> str:
    if not drift.found:
        return f"No drift: these {drift.payments:,} payments look like those of training."
    what, before, after, _ = _shift(drift.shifts[0])
    moved = f" went from {before} to {after}" if before != after else " has changed"
    others = sum(shift.size >= 1 for shift in drift.shifts) - 1
    more = f", and {others} more {'checks fail' if others > 1 else 'check fails'}" * (others > 0)
    return f"Drift: {what}{moved}{more}. Check the data's source, or retrain."


def shifts(drift: Drift) -> list[tuple[str, str, str, str]]:
    """The worst: what, its value in training and now, and the size."""
    return list(map(_shift, drift.shifts[:_SHIFTS_SHOWN]))


def _shift(shift: Shift) -> tuple[str, str, str, str]:
    what = {
        "score": "the mean score",
        "alert rate": shift.subject,
        "values": f"the mix of {shift.subject}"
        if shift.before is None
        else f"{shift.subject} (median)",
        "blanks": f"the share of blanks in {shift.subject}",
        "unseen": f"the share of rare or unseen values in {shift.subject}",
    }[shift.kind]
    show = number if shift.kind == "values" else "{:.2%}".format
    before, after = ("" if value is None else show(value) for value in (shift.before, shift.after))
    return what, before, after, f"{shift.size:.2f}"


def conditions(summary: Summary) -> list[str]:
    """What must stand beside the headline: the goal, and an assumed delay."""
    policy = summary.policy
    goal = f"Goal: {policy.goal}."
    if summary.refitted and (policy.promised is not None or policy.block_threshold is not None):
        goal += (
            " This is an estimate, since the saved model was fitted again after it was measured."
            " For a promise, give the goal to train."
        )
    elif policy.promised:
        goal += " This is promised with 90% confidence, while fraud patterns stay as they are."
    elif policy.promised is False:
        goal += (
            " There are too few separate frauds to promise this: the threshold just reached it on"
            " the validation rows, so later recall is as likely to fall short. Give a longer log."
        )
    return [goal, *assumptions(summary.layout)]


def assumptions(layout: Inspection) -> list[str]:
    assumed = "Labels were assumed to take 7 days to arrive. If they do not, pass --label-delay."
    return [assumed] if layout.label_delay_source == "assumed" else []


def figures(summary: Summary) -> list[tuple[str, str, str]]:
    """Each figure's name, its value, and a remark."""
    m = summary.metrics
    low, high = m.average_precision_interval
    chance = m.frauds / m.payments
    rows = [
        (
            "Average precision",
            f"{m.average_precision:.3f}",
            f"95% interval {low:.3f} to {high:.3f}; chance gives {chance:.3f}",
        ),
        ("ROC AUC", f"{m.roc_auc:.3f}", "chance gives 0.500"),
        ("Recall", percent(m.recall), "of frauds raised an alert"),
        ("Precision", percent(m.precision), "of alerts were fraud"),
        ("F1", f"{m.f1:.3f}", ""),
        ("Accuracy", f"{m.accuracy:.2%}", f"flagging nothing gives {1 - chance:.2%}"),
    ]
    if m.fraud_money:
        rows.append(("Fraud money caught", percent(m.money_caught), f"of {m.fraud_money:,.0f}"))
    if m.savings is not None:
        rows.append(("Savings", percent(m.savings), "against the cheaper of no and all alerts"))
    if cards := m.card_precision:
        best = f"a perfect ranking gives {cards.best_possible:.3f}"
        rows.append((f"Card precision@{cards.k}", f"{cards.value:.3f}", best))
    if summary.policy.block_threshold is not None:
        rows.append(("Blocked", f"{m.blocked:,}", "of the alerts"))
    return rows


def model_facts(summary: Summary) -> list[tuple[str, str]]:
    policy = summary.policy
    rule = (
        policy.goal
        if policy.threshold is None
        else f"review from a score of {policy.threshold:.4g}"
    )
    if policy.threshold is not None and policy.block_threshold is not None:
        rule += f", block from {policy.block_threshold:.4g}"
    history = spell(summary.look_back_days * DAY) if summary.look_back_days else "none"
    facts = [*_learning_facts(summary), ("decision", rule), ("history needed", history)]
    if summary.command == "train":
        again = "fitted again on all parts; the figures are from before that"
        facts.append(("saved model", again if summary.refitted else "the one that was measured"))
    return facts


def _learning_facts(summary: Summary) -> list[tuple[str, str]]:
    def counts(classes: Classes) -> str:
        return f"{classes.frauds:,} frauds and {classes.genuine:,} genuine"

    learnt = summary.learnt
    facts = [
        ("method", f"{learnt.method}, on {summary.features} features"),
        ("fitted on", counts(learnt.before)),
    ]
    if learnt.balance != "none":
        facts.append((f"after {learnt.balance}", counts(learnt.after)))
    if found := learnt.selection:
        among = (
            ", ".join(found.searched)
            if found.search == "exhaustive"
            else f"{len(found.searched)} features"
        )
        facts.append((f"{found.search} search", f"{found.subsets:,} subsets of {among}"))
        facts.append(("selected", _some(found.chosen)))
    return facts


def _some(names: list[str]) -> str:
    return (", ".join(names[:12]) or "none") + f" and {len(names) - 12} more" * (len(names) > 12)


def role_facts(layout: Inspection) -> list[tuple[str, str]]:
    roles = dict(layout.roles)
    if form := layout.time_read_as:
        roles["time"] = f"{roles['time']} ({'dates as' if '%' in form else 'in'} {form})"
    facts = [(role.replace("_", " "), column or "none") for role, column in roles.items()]
    if layout.label_delay_days is not None:
        facts.append(
            ("label delay", f"{spell(layout.label_delay_days * DAY)} ({layout.label_delay_source})")
        )
    return [
        *facts,
        ("entities", ", ".join(layout.entities) or "none"),
        ("inputs", _some(layout.inputs)),
    ]


def left_out(layout: Inspection) -> list[tuple[str, str]]:
    """Each reason once, after the columns that it applies to."""
    columns: dict[str, list[str]] = {}
    for name, reason in layout.left_out.items():
        columns.setdefault(reason.description, []).append(name or "(unnamed)")
    return [(", ".join(names), reason) for reason, names in columns.items()]
