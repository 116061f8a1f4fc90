"""The miner of `suggest` against Iguanas and imodels, on a model's features.

Each gets the same sample of the earlier payments, and may choose ten rules of three conditions
within the same budget of alerts. All are judged on the later payments. Seconds are of the CPU,
and do not count reading the files or computing the features.
"""

import argparse
import operator
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from iguanas.rule_combination import combine_rules_budgeted
from iguanas.rule_evaluation import apply_rules
from iguanas.rule_generation import rule_grid_search
from imodels import SkopeRulesClassifier
from xgboost import XGBClassifier

import fraudsieve
from fraudsieve.detector import scoring
from fraudsieve.detector.judged_rows import choose_rows
from fraudsieve.detector.mined_rules import RuleFeatures
from fraudsieve.detector.mining_rows import MiningSplit, sample_to_mine
from fraudsieve.features.table import FeatureTable
from fraudsieve.mining.conditions import BinnedExamples, matching_rows
from fraudsieve.mining.covering import mine_rules

RULES = 10
CONDITIONS = 3
BUDGETS = (0.5, 1, 2)  # alerts for each fraud among the earlier payments
LEAST_PRECISIONS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
SYMBOLS = {"<=": operator.le, "<": operator.lt, ">": operator.gt, ">=": operator.ge}


class Task(NamedTuple):
    features: np.ndarray
    fraud: np.ndarray
    weight: np.ndarray
    categories: dict[int, list[float]]
    later_features: np.ndarray
    later_fraud: np.ndarray


class RuleSet(NamedTuple):
    rules: int
    later_alerts: np.ndarray


Miner = Callable[[float], RuleSet]
"""Takes a budget of alerts."""


def read_task(args: argparse.Namespace) -> Task:
    detector = fraudsieve.load(args.model)
    model = detector.fitted_model()
    plan = model.pipeline.plan
    sources = scoring.Sources([args.earlier, args.later], None, args.labels, args.join, None)
    payments = scoring.read_input(model, sources)
    log = payments.log
    read = pl.read_parquet if args.later.suffix == ".parquet" else pl.read_csv
    start = log.time[payments.places[-len(read(args.later, columns=[0])) :]].min()
    rows = choose_rows(log, np.arange(len(log)), labels_complete=True).judged
    is_later = log.time[rows] >= start
    split = MiningSplit(rows[~is_later], rows[is_later], start - 1, [])
    sample = sample_to_mine(log, split, detector.summary_.layout.arrival, seed=0)
    features = RuleFeatures.of(plan, model.schema)
    return Task(
        features=FeatureTable(plan, log, sample.rows).take().take(features.columns, axis=1),
        fraud=sample.fraud,
        weight=sample.weight,
        categories=features.nameable_codes(),
        later_features=FeatureTable(plan, log, split.later).take().take(features.columns, axis=1),
        later_fraud=log.is_fraud[split.later],
    )


def with_fraudsieve(task: Task) -> Miner:
    examples = BinnedExamples.of(task.features, task.fraud, task.weight, task.categories)
    later_rows = np.arange(len(task.later_fraud))

    def mine(budget: float) -> RuleSet:
        rules = mine_rules(examples, budget=budget, max_rules=RULES, max_conditions=CONDITIONS)
        alerts = np.zeros(len(later_rows), bool)
        for rule in rules:
            alerts[matching_rows(rule, task.later_features, later_rows)] = True
        return RuleSet(len(rules), alerts)

    return mine


def with_iguanas(task: Task) -> Miner:
    """Every leaf that favours fraud, of 20 boosted trees at each of five class weights."""
    earlier, later = filled_frames(task)
    trees = XGBClassifier(max_depth=CONDITIONS, n_estimators=20, random_state=0)
    found = rule_grid_search(
        trees, earlier, pl.Series(task.fraud), np.logspace(0, 2, 5), leaf_selection="all_positive"
    )
    rules = found["rule"].unique(maintain_order=True).to_list()
    return chooser(task, apply_rules(earlier, rules), apply_rules(later, rules))


def with_imodels(task: Task) -> Miner:
    """SkopeRules with 30 bagged trees, and limits so low that it keeps nearly every rule."""
    earlier, later = filled_frames(task)
    skope = SkopeRulesClassifier(
        precision_min=0.05,
        recall_min=0.001,
        n_estimators=30,
        max_depth=CONDITIONS,
        max_features="sqrt",
        n_jobs=1,
        random_state=0,
    )
    skope.fit(earlier.to_numpy(), task.fraud, feature_names=earlier.columns)
    rules = [
        pl.all_horizontal(
            SYMBOLS[symbol](pl.col(column), float(value))
            for (column, symbol), value in rule.agg_dict.items()
        ).alias(f"rule{number}")
        for number, rule in enumerate(skope.rules_)
    ]
    return chooser(task, earlier.select(rules), later.select(rules))


def filled_frames(task: Task) -> list[pl.DataFrame]:
    """The peers take no blanks, so those get a value below all others."""
    filler = np.nanmin(task.features, axis=0, initial=0) - 1
    names = [f"x{column}" for column in range(len(filler))]
    return [
        pl.from_numpy(np.where(np.isnan(features), filler, features), names, orient="row")
        for features in (task.features, task.later_features)
    ]


def chooser(task: Task, matches: pl.DataFrame, later_matches: pl.DataFrame) -> Miner:
    """Choose among a peer's rules with Iguanas's function for a budget.

    It favours broad rules, so it is tried on the rules above each of several precisions, and the
    choice that catches most of the earlier frauds is kept.
    """
    names = [f"r{number}" for number in range(matches.width)]
    matches.columns = names
    later_matches.columns = names
    precision = {
        rule.name: task.fraud[rule].sum() / max(task.weight[rule].sum(), 1) for rule in matches
    }

    def choose(budget: float) -> RuleSet:
        choices = []
        for least in LEAST_PRECISIONS:
            if precise := [name for name in names if precision[name] >= least]:
                choices += combine_rules_budgeted(
                    matches[precise],
                    pl.Series(task.fraud),
                    max_alert_rate=budget / task.weight.sum(),
                    max_rules=RULES,
                    weights=pl.Series(task.weight),
                ).get_columns()
        if not choices:
            return RuleSet(0, np.zeros(len(task.later_fraud), bool))
        best = max(choices, key=lambda alerts: task.fraud[alerts].sum())
        chosen = [name.strip("()") for name in best.name.split(" | ")]
        return RuleSet(len(chosen), later_matches[chosen].to_numpy().any(axis=1))

    return choose


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="trained on the earlier payments")
    parser.add_argument("earlier", type=Path)
    parser.add_argument("later", type=Path)
    parser.add_argument("--labels", type=Path)
    parser.add_argument("--join")
    task = read_task(parser.parse_args())
    frauds = task.weight[task.fraud].sum()
    print(f"{task.features.shape[1]} features; {task.later_fraud.sum():,} later frauds")
    print("| Miner | Budget | Rules | Alerts | Frauds caught | Seconds to prepare | To choose |")
    miners = {"fraudsieve": with_fraudsieve, "Iguanas": with_iguanas, "imodels": with_imodels}
    for name, prepare in miners.items():
        start = time.process_time()
        mine = prepare(task)
        to_prepare = time.process_time() - start
        for budget in BUDGETS:
            start = time.process_time()
            rules, alerts = mine(budget * frauds)
            seconds = f"{to_prepare:.1f} | {time.process_time() - start:.1f}"
            caught = task.later_fraud[alerts].sum()
            counts = f"{rules} | {alerts.sum():,} | {caught:,}"
            print(f"| {name} | {budget} | {counts} | {seconds} |", flush=True)


if __name__ == "__main__":
    main()
