"""The sentences that sum up a detector's performance, and the conditions under which they hold."""

from fraudsieve.durations import DAY, spell
from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.evaluation.results import Inspection, ModelComparison, Summary
from fraudsieve.messages import Message, Option
from fraudsieve.report import figures, first_frauds, formats

_LET_THROUGH_TO_TRUST = 20


def headline(summary: Summary) -> str:
    """Say how many frauds were caught, and at the price of how many alerts."""
    metrics = summary.metrics
    part = summary.parts[-1]
    kind = "later" if summary.is_measured_later else "unseen"
    if part.name == "served":
        kind = "served"
    caught = "would have caught" if part.name == "replayed" else "caught"
    raised = "would have raised" if part.name == "replayed" else "raised"
    whose = " of payers with no known fraud" if summary.all_payments else ""
    who = "the detector with the rules" if summary.backtest else "the detector"
    text = f"On {metrics.payments:,} {kind} payments{whose} {who} {caught} {_catch(metrics)}"
    if metrics.alerts == 0:
        return text + f". It {raised} no alert."
    text += f". It {raised} {metrics.alerts:,} alerts"
    if metrics.alerts_per_day is not None:
        text += f" ({formats.rate(metrics.alerts_per_day)} a day)"
    if metrics.ranges and metrics.ranges.precision:
        text += f", of which {formats.span(metrics.ranges.precision, '.0%')} were fraud."
    else:
        text += f", of which {metrics.precision:.0%} were fraud."
    if column := summary.dominant_column:
        text += (
            f" Most of this ({column.share:.0%}) rests on one column, {column.name}: make sure that"
            " it is known when a payment is decided."
        )
    return text


def _catch(metrics: Metrics) -> str:
    text = figures.frauds_caught(metrics)
    if metrics.ranges and metrics.ranges.money_caught:
        text += f" and {formats.span(metrics.ranges.money_caught, '.0%')} of their money"
    elif metrics.money_caught is not None:
        text += f" and {metrics.money_caught:.0%} of their money"
    return text


def conditions(summary: Summary) -> list[Message]:
    """List what must stand beside the headline: the goal, and what was assumed."""
    sentences = [*first_frauds.explanation(summary), _goal(summary)]
    return [*_blocks(summary), *map(Message, sentences), *assumptions(summary.layout)]


def _blocks(summary: Summary) -> list[Message]:
    """Say how the figures count the payments that were blocked, and so have no label."""
    metrics = summary.overall
    sentences = []
    if sample := metrics.let_through:
        cost = formats.counted(sample.frauds, "fraud")
        if sample.money:
            cost += f", worth {formats.money(sample.money, summary.layout.currency)}"
        text = (
            f"{formats.counted(sample.blocks, 'blocked payment')} had no label, and so the figures"
            f" are estimates from the {sample.payments:,} let through at random. That cost {cost}."
        )
        if metrics.precision_interval and metrics.recall_interval:
            text += (
                f" Recall is likely {formats.span(metrics.recall_interval, '.0%')}, and precision"
                f" {formats.span(metrics.precision_interval, '.0%')}."
            )
        if sample.payments < _LET_THROUGH_TO_TRUST:
            text += " With so few let through, go by those intervals alone."
        sentences.append(Message(text))
    if metrics.ranges:
        text = (
            f"{formats.counted(metrics.ranges.blocks, 'blocked payment')} had no label, and the"
            " ranges hold whatever they were. "
        )
        remedy = Message(
            "Single figures need some of that period to have been let through: see ",
            Option("let_through"),
        )
        if summary.early and any(day.let_through for day in summary.early.days):
            remedy = Message("Those that were let through are still too young to stand for them")
        sentences.append(Message(text, remedy, "."))
    return sentences


def _goal(summary: Summary) -> str:
    policy = summary.policy
    if summary.backtest:
        return (
            f"The rules decide first. The goal ({policy.goal}), average precision and the curves"
            " are those of the model alone."
        )
    text = f"Goal: {policy.goal}."
    if policy.promised is False and summary.layout.unknown_blocks:
        text += (
            " This is an estimate and no promise, since blocked payments without a label were"
            " counted as frauds with the chance of their scores."
        )
    elif policy.promised is False and not summary.can_promise:
        text += " This is an estimate. For a promise, train the model again."
    elif policy.promised:
        text += " This is promised with 90% confidence, while fraud patterns stay as they are."
    elif policy.promised is False:
        text += (
            " There are too few separate frauds to promise this: the threshold just reached it on"
            " the validation rows, so later recall is as likely to fall short. Give a longer log."
        )
    return text


def assumptions(inspection: Inspection) -> list[Message]:
    """List what was assumed about the log, for want of being told."""
    if inspection.label_delay_source != "assumed" or inspection.label_delay_days is None:
        return []
    remedy = Message("If they do not, pass ", Option("label_delay"), ".")
    delay = spell(inspection.label_delay_days * DAY)
    return [Message(f"Labels were assumed to take {delay} to arrive. ", remedy)]


def certainty(metrics: Metrics) -> str:
    """Explain what the page's tiles mean by "likely" and "saved"."""
    text = '"Likely" is a 95% interval, while fraud patterns stay as they are.'
    if metrics.fraud_money:
        text += " Money is saved if each alerted fraud is stopped."
    return text


def promotion(comparison: ModelComparison) -> str:
    """Say whether to promote the new model, and how it stands against the old one."""
    text = _standing(comparison)
    if part := comparison.part:
        text += (
            f" That is on the {part.payments:,} payments from {part.start} on, which the old model"
            " never saw, with this recipe fitted before them. The saved model has learnt from them"
            " too."
        )
    if comparison.is_early:
        text += " Some of their disputes are still to come, so both models' figures are low."
    return text


def _standing(comparison: ModelComparison) -> str:
    advice = "Promote this model" if comparison.promote else "Keep the old model"
    low, high = comparison.gain_interval
    if low > 0:
        standing = "better"
    elif high < 0:
        standing = "worse"
    else:
        standing = "not clearly different"
    if comparison.new is None or comparison.old is None:
        if comparison.turns_on_blocks:
            standing = "as good or not, depending on what the blocked payments were"
        return (
            f"{advice}: this one is {standing}. Its gain in average precision is {low:+.3f} to "
            f"{high:+.3f} (95% interval), whichever model is right about "
            f"{formats.counted(comparison.unknown_blocks, 'blocked payment')} without a label."
        )
    gain = comparison.new - comparison.old
    return (
        f"{advice}: this one is {standing}. "
        f"Its average precision is {comparison.new:.3f} against {comparison.old:.3f}, "
        f"a gain of {gain:+.3f} (95% interval {low:+.3f} to {high:+.3f})."
    )
