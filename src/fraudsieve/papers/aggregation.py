"""Spending aggregates with exhaustive selection on PaySim: the paper's Tables 6 and 8."""

import logging
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from fraudsieve.arrays import Floats
from fraudsieve.balance import TomekBCBSMOTE
from fraudsieve.durations import DAY
from fraudsieve.evaluation.reproduction import Figures, PaperRow, PaperTable, Reproduction
from fraudsieve.evaluation.split import split_by_group
from fraudsieve.features.families import FeatureGroup
from fraudsieve.features.plan import Plan
from fraudsieve.io.tables import Table
from fraudsieve.messages import Message
from fraudsieve.models import DeepClassifier
from fraudsieve.papers.protocol import (
    QUICK_TREES,
    DataSet,
    Parts,
    Rows,
    Run,
    encoded,
    honestly,
    measure_subsets,
    some,
    unconverged,
)
from fraudsieve.payments.entities import EntityCodes
from fraudsieve.select import ExhaustiveSelector
from fraudsieve.select.subset_scorer import Subset

TITLE = (
    "Hybrid Feature Engineering Based on Customer Spending Behavior for Credit Card Anomaly and "
    "Fraud Detection"
)
_NAMES = ("nameOrig", "nameDest")
_RAW = (
    "type",
    "amount",
    "oldbalanceOrg",
    "newbalanceOrig",
    "oldbalanceDest",
    "newbalanceDest",
    *_NAMES,
)
_AGGREGATES = ("changeInBalance", "averageAmount")
_PAYSIM = DataSet("PaySim", "isFraud", ("step", *_RAW), 6_362_620, 11)
_FIGURES = ["F1", "accuracy", "precision", "recall", "AUPR of hard labels", "average precision"]
_MODELS = ("forest", "tree", "logistic", "deep")
_QUICK_ROWS, _QUICK_EPOCHS = 1000, 10

# Table 6.
_PUBLISHED: dict[str, dict[str, Figures]] = {
    "raw": {
        "forest": [85.20, 99.95, 81.27, 89.53, 72.77],
        "tree": [86.27, 99.96, 80.81, 93.36, 74.87],
        "logistic": [12.41, 98.43, 6.69, 86.12, 5.78],
        "deep": [75.81, 99.94, 79.74, 72.25, 57.65],
    },
    "aggregated": {
        "forest": [87.74, 99.96, 89.96, 85.63, 77.05],
        "tree": [82.41, 99.95, 79.85, 85.14, 68.01],
        "logistic": [9.72, 97.97, 5.15, 84.29, 4.36],
        "deep": [77.89, 99.94, 76.58, 79.24, 60.71],
    },
    "selected": {
        "forest": [84.90, 99.96, 93.11, 78.03, 72.68],
        "tree": [86.58, 99.96, 77.94, 97.36, 75.90],
        "logistic": [18.14, 99.04, 10.20, 81.83, 8.37],
        "deep": [57.45, 99.88, 53.47, 62.07, 33.24],
    },
    "both": {
        "forest": [87.43, 99.96, 85.00, 90.01, 76.52],
        "tree": [90.21, 99.97, 82.52, 99.48, 82.10],
        "logistic": [10.14, 98.11, 5.40, 82.56, 4.48],
        "deep": [76.06, 99.94, 78.51, 73.77, 57.95],
    },
}
# Table 8: what each model's best subset has besides these four.
_IN_ALL = "type amount oldbalanceOrg newbalanceOrig"
_BEST = {
    "forest": "newbalanceDest nameDest changeInBalance averageAmount",
    "tree": "changeInBalance averageAmount",
    "logistic": "oldbalanceDest newbalanceDest averageAmount",
    "deep": "oldbalanceDest newbalanceDest nameDest changeInBalance",
}

logger = logging.getLogger(__name__)


def reproduce(tables: Sequence[Table], run: Run) -> Reproduction:
    frame = _PAYSIM.require(tables)
    found, places, by_time = honestly(
        frame.select(*_PAYSIM.marks, _PAYSIM.label), _PAYSIM.label, run.seed
    )
    log = found.log
    rows = frame[np.argsort(places)]
    columns: dict[str, Floats] = {name: encoded(rows[name]) for name in _RAW}
    columns["changeInBalance"] = np.abs(columns["newbalanceOrig"] - columns["oldbalanceOrg"])
    customers = pl.DataFrame(columns).select(pl.mean("amount").over("nameOrig"))
    past = Plan([], [FeatureGroup("velocity", ("nameOrig",), (31 * DAY,))]).compute_in_log(
        log, np.arange(len(log))
    )
    by_customer = split_by_group(
        log, found.usable, {"nameOrig": EntityCodes(log.frame, log.schema)(("nameOrig",))}, run.seed
    )

    paper = columns | {"averageAmount": customers["amount"].to_numpy()}
    closed = {n: c for n, c in columns.items() if n not in _NAMES} | {"averageAmount": past[:, 1]}
    ours = [
        _grid(
            Parts(np.column_stack(list(c.values())), log.label == 1, *split[:3]).filled(),
            list(c),
            run,
        )
        for c, split in ((paper, by_customer), (closed, by_time))
    ]
    lines = [
        PaperRow(
            f"{model}, {setting}",
            [*_PUBLISHED[setting][model], None],
            *(grid[setting, model] for grid, _ in ours),
        )
        for setting, model in product(_PUBLISHED, _MODELS)
    ]
    best = [
        PaperRow(m, f"{_IN_ALL} {_BEST[m]}", *(chosen[m] for _, chosen in ours)) for m in _MODELS
    ]
    sheets = [
        PaperTable("Table 6", _FIGURES, lines),
        PaperTable("Table 8: the best subsets", [], best),
    ]

    emptied = columns["amount"] == columns["oldbalanceOrg"]
    notes = [
        "The paper's protocol is a stratified 60/20/20 split by customer, with both names as "
        "inputs and each payment inside its customer's average.",
        "With the leaks closed, the split follows time, the names are left out, and the average "
        "is of earlier payments only.",
        "The new balances stay in both, although they exist only after a payment.",
        f"amount == oldbalanceOrg by itself finds {emptied[log.label == 1].mean():.1%} of these "
        f"frauds, with {emptied[log.label == 0].sum():,} false alarms.",
        *_PAYSIM.notes(frame),
    ]
    searches = f"fit on {2 * _QUICK_ROWS:,} rows and judge on {11 * _QUICK_ROWS:,}"
    shortened = f"the network's searches train for two epochs at a rate of 0.1, {searches}"
    if run.quick:
        shortened += f", as do the others; forests of {QUICK_TREES} trees; {_QUICK_EPOCHS} epochs "
        shortened += "at ten times the learning rate"
    return Reproduction(TITLE, shortened, sheets, [*map(Message, notes)])


def _classifier(model: str, run: Run) -> Any:
    if model != "deep":
        return run._replace(seed=42).classifier(model, max_depth=60)
    quick: dict[str, Any] = {"learning_rate": 0.01, "epochs": _QUICK_EPOCHS} if run.quick else {}
    return DeepClassifier(random_state=run.seed, **quick)


def _grid(
    parts: Parts, names: list[str], run: Run
) -> tuple[dict[tuple[str, str], Figures], dict[str, str]]:
    """The figures of each setting and model, and each model's best subset of all the columns."""
    logger.info("Balancing")
    sampler = TomekBCBSMOTE(categorical_features=[names.index("type")], random_state=run.seed)
    fit, choose = sampler.fit_resample(*parts.take(parts.fit)), parts.take(parts.choose)
    widths = len(names) - len(_AGGREGATES), len(names)
    figures: dict[tuple[str, str], Figures] = {}
    best = {}
    with unconverged():
        for model in _MODELS:
            logger.info("Searching subsets for the %s model", model)
            subsets = [tuple(range(width)) for width in widths]
            subsets += [_best_subset(model, fit, choose, width, run) for width in widths]
            logger.info("Fitting the %s model", model)
            test = parts.take(parts.test)
            found = measure_subsets(_classifier(model, run), fit, test, subsets, _FIGURES)
            figures |= dict(zip(product(_PUBLISHED, [model]), found, strict=True))
            best[model] = " ".join(names[i] for i in subsets[-1])
    return figures, best


def _best_subset(model: str, fit: Rows, choose: Rows, width: int, run: Run) -> Subset:
    """Among the first `width` columns."""
    classifier = _classifier(model, run)
    if model == "deep":
        classifier.set_params(learning_rate=0.1, epochs=2)
    if run.quick or model == "deep":
        few = some(np.arange(len(fit[1])), fit[1], _QUICK_ROWS, _QUICK_ROWS, run.seed)
        judges = np.random.default_rng(run.seed).permutation(len(choose[1]))[: 11 * _QUICK_ROWS]
        fit, choose = (fit[0][few], fit[1][few]), (choose[0][judges], choose[1][judges])
    matrix, fraud = (np.concatenate(pair) for pair in zip(fit, choose, strict=True))
    folds = [np.split(np.arange(len(fraud)), [len(fit[1])])]
    return ExhaustiveSelector(classifier, cv=folds).fit(matrix[:, :width], fraud).best_subsets_[0]
