"""The whole loop on simulated months: serve, block, let some through, label, evaluate and retrain.

Disputes take a month at the median, and a blocked payment gets none. A new attack begins in the
second round. The simulator's labels are the truth, which no detector in the loop sees.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

import fraudsieve
from fraudsieve.evaluation.early import EarlyView
from fraudsieve.evaluation.results import Summary

WEEK = timedelta(weeks=1)
MONTH = timedelta(days=30)
ROUND = 13 * WEEK
ROUNDS = 3
START = datetime(2025, 1, 1)
LAUNCH = START + 2 * ROUND
ATTACK = LAUNCH + ROUND + 3 * WEEK
LAST_SWAP = LAUNCH + ROUNDS * ROUND
END = LAST_SWAP + 8 * WEEK

ATTACKED_CATEGORY = "fuel"
ATTACKED_SHARE = 0.08  # of that category's payments
GENUINE_KEPT = 0.25  # to save time: it is the frauds that a figure rests on
BLOCK_SCORE = 0.7
LARGEST_GAP = 0.03  # in average precision
BATCH = 1000


class Estimate(NamedTuple):
    """A figure's 95% interval, beside its true value."""

    low: float
    high: float
    truth: float

    @property
    def holds(self) -> bool:
        return self.low <= self.truth <= self.high

    def __str__(self) -> str:
        verdict = "in" if self.holds else "OUTSIDE"
        return f"{self.truth:.2f} {verdict} {self.low:.2f} to {self.high:.2f}"


class Round(NamedTuple):
    """What `evaluate` said of a model, just before it was replaced."""

    precision: Estimate
    recall: Estimate
    let_through: int
    alarm: bool


class LastModel(NamedTuple):
    """How the last model served."""

    average_precision: float
    with_every_label: float
    remembered: float
    """The share that raised an alert, of the frauds that the first model would have blocked."""


class Trial(NamedTuple):
    """What one seed gave."""

    rounds: list[Round]
    last_model: LastModel
    unchanged: EarlyView
    attacked: EarlyView

    @property
    def has_false_alarm(self) -> bool:
        return self.unchanged.alarm or self.rounds[0].alarm

    @property
    def names_attack(self) -> bool:
        named = {(segment.column, segment.value) for segment in self.attacked.disputes.segments}
        return ("category", ATTACKED_CATEGORY) in named


def simulate_world(seed: int, per_day: int) -> pl.DataFrame:
    """Make the payments, with their true labels and the times at which disputes would come."""
    days = (END - START).days
    log = fraudsieve.simulate(per_day * days, days=days, seed=seed)
    rng = np.random.default_rng(seed)
    # The attack draws no more than a full tank does, so that the first models let it pass.
    is_attack = (
        (pl.col("time") >= ATTACK)
        & (pl.col("category") == ATTACKED_CATEGORY)
        & pl.lit(pl.Series(rng.random(len(log)) < ATTACKED_SHARE))
    )
    tank = pl.Series(rng.uniform(74, 75, len(log)).round(2))
    lag_days = pl.Series(rng.lognormal(np.log(30), 0.5, len(log)).clip(7, 120))
    disputed_at = pl.col("time") + pl.duration(seconds=(lag_days * 86_400).cast(pl.Int64))
    log = log.with_columns(
        is_attack=is_attack,
        amount=pl.when(is_attack).then(tank).otherwise("amount"),
        is_fraud=pl.when(is_attack).then(1).otherwise("is_fraud"),
    )
    is_kept = (log["is_fraud"] == 1) | pl.Series(rng.random(len(log)) < GENUINE_KEPT)
    return log.with_columns(reported_at=pl.when(is_fraud=1).then(disputed_at)).filter(is_kept)


def between(payments: pl.DataFrame, start: datetime, end: datetime) -> pl.DataFrame:
    return payments.filter(pl.col("time").is_between(start, end, closed="left"))


def as_known_at(payments: pl.DataFrame, now: datetime) -> pl.DataFrame:
    """Write the earlier payments as a log that marks the disputes which have come."""
    has_come = (pl.col("reported_at") < now).fill_null(False)
    return between(payments, START, now).with_columns(
        is_fraud=has_come.cast(pl.Int8), reported_at=pl.when(has_come).then("reported_at")
    )


class Checkout:
    """Sends a service its payments week by week, and the disputes of those that went through."""

    def __init__(self, service: fraudsieve.Service, payments: pl.DataFrame) -> None:
        self.service = service
        self.payments = payments
        self.now = LAUNCH
        self.blocked: list[str] = []

    def run_until(self, end: datetime) -> None:
        while self.now < end:
            self._post_disputes()
            self._post_payments()
            self.now += WEEK

    def _post_disputes(self) -> None:
        disputes = self.payments.filter(
            pl.col("reported_at").is_between(self.now, self.now + WEEK, closed="left"),
            ~pl.col("payment_id").is_in(self.blocked),
        )
        labels = disputes.select(id="payment_id", fraud=True, time="reported_at")
        for batch in labels.iter_slices(BATCH):
            self.service.label(batch.to_dicts())

    def _post_payments(self) -> None:
        week = between(self.payments, self.now, self.now + WEEK)
        for batch in week.drop("is_fraud", "reported_at").iter_slices(BATCH):
            answers = self.service.score(batch.to_dicts())
            self.blocked += [answer["id"] for answer in answers if answer["decision"] == "block"]


def with_truth(export: pl.DataFrame, payments: pl.DataFrame) -> pl.DataFrame:
    """Set what the service recorded beside the true labels. A would-be block is an alert."""
    is_alert = (pl.col("fraudsieve_decision") != "allow") | (pl.col("fraudsieve_chance") < 1)
    recorded = export.select("payment_id", score="fraudsieve_score", is_alert=is_alert)
    return payments.join(recorded, on="payment_id", maintain_order="left")


def check_round(result: Summary, served: pl.DataFrame) -> Round:
    """Hold the intervals against the truth about the payments that were judged."""
    part = result.parts[-1]
    after_last = datetime.fromisoformat(part.end) + timedelta(minutes=1)
    judged = between(served, datetime.fromisoformat(part.start), after_last)
    caught = len(judged.filter("is_alert", is_fraud=1))
    metrics = result.overall
    return Round(
        precision=Estimate(*metrics.precision_interval, caught / len(judged.filter("is_alert"))),
        recall=Estimate(*metrics.recall_interval, caught / len(judged.filter(is_fraud=1))),
        let_through=metrics.let_through.payments if metrics.let_through else 0,
        alarm=result.early.alarm,
    )


def check_last_model(
    first: fraudsieve.Detector, payments: pl.DataFrame, served: pl.DataFrame
) -> LastModel:
    """Compare with a model that had every label: of blocks too, and before the disputes came."""
    every_label = between(payments, START, LAST_SWAP)
    later = between(payments, LAST_SWAP, END)
    served = between(served, LAST_SWAP, END)
    ideal = fraudsieve.Detector.like(first).fit(every_label).score(later, history=every_label)
    was_blocked = first.score(later, history=every_label)["decision"] == "block"
    old_frauds = served.filter(was_blocked, is_fraud=1)
    return LastModel(
        average_precision=average_precision_score(served["is_fraud"], served["score"]),
        with_every_label=average_precision_score(later["is_fraud"], ideal["score"]),
        remembered=len(old_frauds.filter("is_alert")) / len(old_frauds),
    )


def trial(seed: int, per_day: int, share: float | None, state: str) -> Trial:
    os.environ["FRAUDSIEVE_KEY"] = f"the key of seed {seed}"  # so that the draws repeat
    world = simulate_world(seed, per_day)
    payments = world.drop("is_attack")
    first_dispute = world.filter("is_attack")["reported_at"].sort()[0]
    early_look = (first_dispute + MONTH - LAUNCH - ROUND) // WEEK * WEEK  # into a round

    history = as_known_at(payments, LAUNCH)
    first = fraudsieve.Detector(block_score=BLOCK_SCORE, seed=seed).fit(history)
    detector = first
    early_views = []
    rounds = []
    with fraudsieve.Service(detector, state, history=history, let_through=share) as service:
        checkout = Checkout(service, payments)
        for start in (LAUNCH + number * ROUND for number in range(ROUNDS)):
            if start <= ATTACK:
                checkout.run_until(start + early_look)
                early_views.append(detector.evaluate(fraudsieve.export(state)).early)
            checkout.run_until(start + ROUND)
            export = fraudsieve.export(state)
            rounds.append(check_round(detector.evaluate(export), with_truth(export, payments)))
            detector = fraudsieve.Detector.like(detector).fit(export)
            service.swap(detector)
        checkout.run_until(END)
    served = with_truth(fraudsieve.export(state), payments)
    return Trial(rounds, check_last_model(first, payments, served), *early_views)


def run_seed(seed: int, per_day: int, share: float | None) -> Trial:
    started = time.process_time()
    with tempfile.TemporaryDirectory() as state:
        result = trial(seed, per_day, share, state)
    print_trial(seed, result, time.process_time() - started)
    return result


def print_trial(seed: int, result: Trial, seconds: float) -> None:
    print(f"seed {seed}, {seconds:.0f} CPU seconds")
    for number, checked in enumerate(result.rounds, start=1):
        print(
            f"  round {number}: precision {checked.precision}; recall {checked.recall};"
            f" {checked.let_through} let through"
        )
    last = result.last_model
    print(
        f"  average precision {last.average_precision:.3f}, and {last.with_every_label:.3f} with"
        f" every label; {last.remembered:.0%} of the first model's frauds raise an alert\n"
        f"  alarm in the new attack: {result.attacked.alarm}, naming it: {result.names_attack};"
        f" before it: {result.has_false_alarm}",
        flush=True,
    )


def coverage(estimates: list[Estimate]) -> str:
    width = np.median([estimate.high - estimate.low for estimate in estimates])
    return f"{sum(estimate.holds for estimate in estimates)} (median width {width:.2f})"


def print_totals(trials: list[Trial]) -> None:
    print(f"Of {len(trials)} seeds:")
    for number in range(ROUNDS):
        rounds = [result.rounds[number] for result in trials]
        print(
            f"  round {number + 1}: intervals hold precision on"
            f" {coverage([checked.precision for checked in rounds])}, and recall on"
            f" {coverage([checked.recall for checked in rounds])}; a median of"
            f" {np.median([checked.let_through for checked in rounds]):.0f} let through"
        )
    ours, ideal, remembered = np.array([result.last_model for result in trials]).T
    print(
        f"  mean average precision {ours.mean():.3f}, and {ideal.mean():.3f} with every label;"
        f" within {LARGEST_GAP} on {(ideal - ours <= LARGEST_GAP).sum()}\n"
        f"  of the first model's frauds, {remembered.mean():.0%} raise an alert"
        f" (at the least {remembered.min():.0%})\n"
        f"  the new attack raises an alarm on {sum(result.attacked.alarm for result in trials)},"
        f" and is named on {sum(result.names_attack for result in trials)}\n"
        f"  the months before raise an alarm on {sum(result.has_false_alarm for result in trials)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 20), metavar=("FROM", "TO"))
    parser.add_argument(
        "--per-day", type=int, default=400, help="payments, before most are dropped"
    )
    parser.add_argument("--let-through", type=float, default=0.05, help="a share, or 0")
    parser.add_argument("--jobs", type=int, default=1, help="seeds at a time")
    args = parser.parse_args()
    run = partial(run_seed, per_day=args.per_day, share=args.let_through or None)
    with multiprocessing.get_context("spawn").Pool(args.jobs) as pool:
        trials = pool.map(run, range(*args.seeds), chunksize=1)
    print_totals(trials)


if __name__ == "__main__":
    main()
