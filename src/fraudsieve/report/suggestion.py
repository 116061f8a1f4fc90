"""Suggested rules in a sentence, and as a rule file."""

import json
import textwrap
from collections.abc import Sequence

from fraudsieve.evaluation.backtest import PaymentCount, SuggestedRule
from fraudsieve.evaluation.results import Suggestion
from fraudsieve.report import formats
from fraudsieve.report.backtest import unknown_blocks

_WIDTH = 96


def headline(suggestion: Suggestion) -> str:
    """Say what the rules catch among the payments that the mining never saw."""
    if not suggestion.rules:
        return "No rule catches enough frauds within the budget of alerts."
    backtest = suggestion.backtest
    judged = suggestion.parts[-1]
    kind = "later" if judged.start else "unseen"
    text = f"On {judged.payments:,} {kind} payments, {formats.counted(len(backtest.rules), 'rule')}"
    if suggestion.misses:
        assert backtest.model_alone is not None
        missed = (backtest.total.frauds or 0) - (backtest.model_alone.alerts.frauds or 0)
        caught = sum(rule.added.frauds or 0 for rule in backtest.rules)
        alerts = sum(rule.added.payments for rule in backtest.rules)
        text += f" caught {caught:,} of the model's {formats.counted(missed, 'missed fraud')}"
        text += f", with {formats.counted(alerts, 'more alert')}"
    else:
        alerts = backtest.rules_alone.alerts.payments
        frauds = formats.counted(backtest.total.frauds or 0, "fraud")
        text += f" caught {backtest.rules_alone.alerts.frauds:,} of {frauds}"
        text += f", with {formats.counted(alerts, 'alert')}"
    if suggestion.days and suggestion.alerts_per_day:
        a_day = formats.rate(alerts / suggestion.days)
        text += f" ({a_day} a day, on a budget of {formats.rate(suggestion.alerts_per_day)})"
    return f"{text}. {unknown_blocks(backtest)}".rstrip()


def against_threshold(suggestion: Suggestion) -> str:
    """Say what the same number of alerts would catch without any rule."""
    if not suggestion.rules or suggestion.caught_by_threshold is None:
        return ""
    caught = f"{suggestion.caught_by_threshold:,} of those frauds"
    return f"Lowering the model's threshold for as many alerts would have caught {caught}."


def first_line(version: str) -> str:
    """Write the line that tells a suggested file, and whether its rules have been edited."""
    return f"# Suggested by fraudsieve, as version {version}."


def rule_file(suggestion: Suggestion) -> str:
    """Write the rules, each under a comment with its meaning and its figures."""
    judged = suggestion.parts[-1]
    opening = [first_line(suggestion.backtest.version), *_comment(headline(suggestion))]
    if judged.start:
        opening += _comment(f"All figures are from {formats.period(judged)}.")
    blocks = ["\n".join(opening) + "\n"]
    for rule, figures in zip(suggestion.rules, suggestion.backtest.rules, strict=True):
        sentence = f"It decided {_catch(figures.decided)}"
        if suggestion.misses:
            sentence += f", of which the model allows {_catch(figures.added)}"
        comments = [*_comment(rule.meaning), *_comment(f"{sentence}.")]
        blocks.append("\n".join([*comments, bare_file([rule])]))
    return "\n".join(blocks)


def bare_file(rules: Sequence[SuggestedRule]) -> str:
    """Write the rules without comments."""
    return "".join(
        f'[[rule]]\nname = {_string(rule.name)}\nwhen = {_string(rule.when)}\naction = "review"\n'
        for rule in rules
    )


def _catch(count: PaymentCount) -> str:
    frauds = formats.counted(count.frauds or 0, "fraud")
    return f"{formats.counted(count.payments, 'payment')} ({frauds})"


def _comment(text: str) -> list[str]:
    printable = "".join(filter(str.isprintable, text))
    return textwrap.wrap(printable, _WIDTH, initial_indent="# ", subsequent_indent="# ")


def _string(text: str) -> str:
    """Write a TOML string, with as few escapes as it takes."""
    if '"' in text and "'" not in text and text.isprintable():
        return f"'{text}'"
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")
