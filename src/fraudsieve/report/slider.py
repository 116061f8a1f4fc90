"""What the page shows at each position of its sliders for reviews and for blocks."""

import shlex
from typing import NamedTuple, TypedDict

from fraudsieve.evaluation.business import BusinessCase, Ledger, WrongBlocks
from fraudsieve.evaluation.results import Summary
from fraudsieve.evaluation.sweep import Sweep, Tally
from fraudsieve.messages import Interface, Option
from fraudsieve.report import business, formats
from fraudsieve.report.geometry import Chart


class Position(NamedTuple):
    """The text of each element of the page, by its `data-figure`, and the chart's marker."""

    recall: str
    precision: str
    reviews: str
    blocks: str
    money: str
    net: str
    customers: str
    caught: str
    missed: str
    false_alarms: str
    allowed: str
    marker_x: float
    marker_y: float


class Stop(TypedDict):
    """One position of one slider."""

    label: str
    instruction: str
    """Its part of what the user types."""


class Sliders(TypedDict):
    """All that `slider.js` reads."""

    review_stops: list[Stop]
    block_stops: list[Stop]
    start: tuple[int, int]
    names: tuple[str, ...]
    """Of the fields of a position."""
    positions: list[list[Position]]
    """For each review stop and, within it, each block stop."""


def sliders(summary: Summary, chart: Chart, interface: Interface, model_folder: str) -> Sliders:
    """Work out every position. A command names the model by `model_folder`."""
    sweep = summary.sweep
    case = summary.business
    assert sweep is not None
    assert case is not None
    positions: list[list[Position]] = []
    for row in sweep.alerts():
        positions.append([])
        for alerts, stop in zip(row, sweep.block_stops, strict=True):
            ledger = Ledger.of(
                case.costs,
                alerts=alerts.payments,
                blocks=stop.payments,
                caught=alerts.frauds,
                money_caught=alerts.money,
                wrong_blocks=stop.wrong_blocks.payments,
                money_wrongly_blocked=stop.wrong_blocks.money,
            )
            positions[-1].append(_position(alerts, ledger, stop.wrong_blocks, summary, chart))
    review, block = sweep.start
    positions[review][block] = _position(
        sweep.at_start, case.total, case.wrong_blocks, summary, chart
    )
    wording = _Wording(summary, case, interface, model_folder)
    return Sliders(
        review_stops=[wording.review_stop(sweep, setting) for setting in sweep.review_stops],
        block_stops=[wording.block_stop(stop.score) for stop in sweep.block_stops],
        start=sweep.start,
        names=Position._fields,
        positions=positions,
    )


def _position(
    alerts: Tally, ledger: Ledger, wrong_blocks: WrongBlocks, summary: Summary, chart: Chart
) -> Position:
    metrics = summary.overall
    frauds = round(metrics.expected_frauds)
    caught = round(alerts.frauds)
    false_alarms = round(alerts.payments - alerts.frauds)
    recall = min(alerts.frauds / metrics.expected_frauds, 1)
    precision = alerts.frauds / alerts.payments if round(alerts.payments) else None
    marker_x, marker_y = chart.at(recall, precision or 0)
    return Position(
        recall=formats.percent(recall),
        precision=formats.percent(precision),
        reviews=formats.rate(round(ledger.reviews) / (metrics.days or 1)),
        blocks=formats.rate(round(ledger.blocks) / (metrics.days or 1)),
        money=f"{alerts.money:,.0f}",
        net=formats.money(ledger.net, None),
        customers=business.wrongly_blocked(wrong_blocks),
        caught=f"{caught:,}",
        missed=f"{max(frauds - caught, 0):,}",
        false_alarms=f"{false_alarms:,}",
        allowed=f"{metrics.payments - frauds - false_alarms:,}",
        marker_x=marker_x,
        marker_y=marker_y,
    )


class _Wording(NamedTuple):
    """Words the stops. A review stop's instruction and a block stop's make one whole together."""

    summary: Summary
    case: BusinessCase
    interface: Interface
    model_folder: str

    def review_stop(self, sweep: Sweep, setting: float) -> Stop:
        if sweep.by_expected_loss:
            option = Option("min_expected_loss", setting)
            currency = self.summary.layout.currency or ""
            label = f"where score x amount exceeds {setting:,g} {currency}".rstrip()
        else:
            option = Option("min_score", setting)
            label = f"from a score of {setting:.4g}"
        if self.interface is Interface.COMMAND:
            opening = f"fraudsieve threshold {shlex.quote(self.model_folder)} "
        else:
            opening = "detector.set_goal("
        return Stop(label=label, instruction=opening + option.spelled(self.interface))

    def block_stop(self, score: float | None) -> Stop:
        options = [Option("block_score", score or 0)]
        if self.summary.command == "evaluate":  # which may have been given costs of its own
            options += [Option(*cost) for cost in self.case.costs.stated_costs().items()]
        settings = [option.spelled(self.interface) for option in options]
        if self.interface is Interface.COMMAND:
            instruction = "".join(f" {setting}" for setting in settings)
        else:
            instruction = "".join(f", {setting}" for setting in settings) + ")"
        nothing = "only what the rules block" if self.summary.backtest else "nothing"
        label = f"from a score of {score:.4g}" if score else nothing
        return Stop(label=label, instruction=instruction)
