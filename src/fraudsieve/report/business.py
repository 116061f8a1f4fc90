"""The business case in words: the net against doing nothing, and the good customers blocked."""

from typing import NamedTuple

from fraudsieve.evaluation.business import BusinessCase, Ledger, Month, WrongBlocks
from fraudsieve.evaluation.results import Summary
from fraudsieve.messages import Message, Option
from fraudsieve.report import formats
from fraudsieve.report.figures import Figure


class Row(NamedTuple):
    """One line of the table by month."""

    period: str
    reviews: str
    blocks: str
    loss_avoided: str
    costs: str
    net: str


_HEADER = Row("", "Reviews", "Blocks", "Loss avoided", "Costs", "Net")


def has_money(summary: Summary) -> bool:
    """Tell whether a fraud has a price, without which there is no net."""
    return bool(summary.overall.fraud_money or _case(summary).costs.dispute_cost)


def title(summary: Summary) -> str:
    """Write the title of the table by month."""
    return "Net against doing nothing" + formats.unit(summary.layout.currency)


def rows(summary: Summary) -> list[Row]:
    """List the months and their sum, under a header."""
    case = _case(summary)
    lines = [_HEADER, *(_row(_month_name(month), month.ledger) for month in case.months)]
    if len(case.months) != 1:
        lines.append(_row("In all", case.total))
    return lines


def _month_name(month: Month) -> str:
    return f"{month.name} (part)" if month.is_part else month.name


def _row(period: str, ledger: Ledger) -> Row:
    return Row(
        period=period,
        reviews=f"{ledger.reviews:,.0f}",
        blocks=f"{ledger.blocks:,.0f}",
        loss_avoided=formats.money(ledger.loss_avoided, None),
        costs=formats.money(ledger.cost_of_reviews + ledger.cost_of_wrong_blocks, None),
        net=formats.money(ledger.net, None),
    )


def premises(summary: Summary) -> Message:
    """Say which costs the net counts, and how to give those that it lacks."""
    case = _case(summary)
    costs = case.costs
    unit = f" {summary.layout.currency}" if summary.layout.currency else ""
    block_costs = []
    if costs.block_cost:
        block_costs.append(f"{costs.block_cost:,g}{unit}")
    if costs.lost_margin:
        block_costs.append(f"{100 * costs.lost_margin:g}% of its amount")
    stated = []
    if costs.review_cost:
        stated.append(f"a review costs {costs.review_cost:,g}{unit}")
    if costs.dispute_cost:
        stated.append(f"a fraud costs {costs.dispute_cost:,g}{unit} on top of its amount")
    if block_costs:
        stated.append(f"a wrong block costs {' plus '.join(block_costs)}")

    lacking = [
        Option(name) for name in ("review_cost", "dispute_cost") if name not in costs.stated_costs()
    ]
    if case.total.blocks and costs.block_cost is None and costs.lost_margin is None:
        lacking += [Option("block_cost"), Option("lost_margin")]
    parts: list[str] = ["; ".join(["Every alerted fraud counts as stopped", *stated]) + "."]
    if lacking:
        parts.append(
            Message("Not given, and so counted as 0: ", Message.joined(", ", lacking), ".")
        )
    if case.ranges:
        parts.append("A block without a label counts as a fraud with the chance of its score.")
    return Message.joined(" ", parts)


def tiles(summary: Summary) -> list[Figure]:
    """Make the first screen's tiles: the net, once a cost is given, and the wrong blocks."""
    case = _case(summary)
    figures = []
    if has_money(summary) and case.costs.stated_costs():
        figures.append(Figure("net", _net(summary), f"against doing nothing{_period(summary)}"))
    remark = _extent(summary) if case.total.blocks else "nothing is blocked"
    figures.append(Figure(f"{whom(case)}s blocked", wrongly_blocked_count(case), remark))
    return figures


def sentences(summary: Summary) -> list[str]:
    """Sum up what the tiles show, as far as there is something to say."""
    case = _case(summary)
    lines = []
    if has_money(summary) and case.costs.stated_costs():
        lines.append(f"Against doing nothing, the net is {_net(summary)}{_period(summary)}.")
    count = wrongly_blocked_count(case)
    if not case.total.blocks:
        lines.append(f"Nothing is blocked, so no {whom(case)} is turned away.")
    elif sample := summary.overall.let_through:
        genuine = sample.payments - sample.frauds
        lines.append(
            f"Of the {formats.counted(sample.payments, 'would-be block')} let through, {genuine:,}"
            f" proved genuine, which puts the {whom(case)}s blocked at about {count}."
        )
    elif count == "0":
        lines.append(f"No {whom(case)} was blocked.")
    else:
        subject = f"{whom(case)} was" if count == "1" else f"{whom(case)}s were"
        lines.append(f"{count} {subject} blocked: {_extent(summary)}.")
    return lines


def wrongly_blocked(wrong_blocks: WrongBlocks) -> str:
    """Count the good customers blocked or, where the log names none, the genuine payments."""
    count = wrong_blocks.payments if wrong_blocks.customers is None else wrong_blocks.customers
    return f"{count:,.0f}"


def wrongly_blocked_name(summary: Summary) -> str:
    """Say what `wrongly_blocked` counts."""
    return f"{whom(_case(summary))}s blocked"


def _case(summary: Summary) -> BusinessCase:
    assert summary.business is not None
    return summary.business


def whom(case: BusinessCase) -> str:
    """Name what is counted as wrongly blocked."""
    return "genuine payment" if case.wrong_blocks.customers is None else "good customer"


def _net(summary: Summary) -> str:
    case = _case(summary)
    currency = summary.layout.currency
    if case.ranges is None:
        return formats.money(case.total.net, currency)
    lowest, highest = case.ranges.net
    return f"{formats.money(lowest, None)} to {formats.money(highest, currency)}"


def _period(summary: Summary) -> str:
    days = summary.overall.days
    return f" over {formats.counted(max(round(days), 1), 'day')}" if days else ""


def wrongly_blocked_count(case: BusinessCase) -> str:
    """Write how many are wrongly blocked: a range, where blocks have no label."""
    if case.ranges is None:
        return wrongly_blocked(case.wrong_blocks)
    return " to ".join(dict.fromkeys(map(wrongly_blocked, case.ranges.wrong_blocks)))


def _extent(summary: Summary) -> str:
    """Give the share of good customers who are blocked, and their money."""
    case = _case(summary)
    wrong_blocks = case.ranges.wrong_blocks[1] if case.ranges else case.wrong_blocks
    parts = []
    if wrong_blocks.share_of_customers is not None:
        parts.append(f"{100 * wrong_blocks.share_of_customers:.3g}% of all")
    if summary.overall.fraud_money:
        money = formats.money(wrong_blocks.money, summary.layout.currency)
        parts.append(f"{money} in lost sales")
    text = ", with ".join(parts) or f"of {formats.counted(round(case.total.blocks), 'block')}"
    return f"at most {text}" if case.ranges else text
