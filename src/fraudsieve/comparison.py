"""Every method on one split, with the same features, goal and test rows."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from fraudsieve.balance import SAMPLERS
from fraudsieve.card_numbers import mask
from fraudsieve.decisions.policy import Policy
from fraudsieve.detector import training
from fraudsieve.detector.fitting import Learner
from fraudsieve.detector.walk_forward import Walk
from fraudsieve.errors import InputError, interrupt_behind
from fraudsieve.evaluation import summaries
from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.evaluation.performance import decide_table, metrics_alone
from fraudsieve.evaluation.results import Entry
from fraudsieve.features.table import FeatureTable
from fraudsieve.io.read import Data
from fraudsieve.messages import Message
from fraudsieve.models import baselines
from fraudsieve.models.methods import METHODS, Method
from fraudsieve.payments.side_tables import JoinData
from fraudsieve.report.printable import PrintableLeaderboard
from fraudsieve.settings import Costs, Goal, Hints, Recipe, check_seed

_BASELINES = ("extra trees", "AdaBoost", "gradient boosting", "QDA", "naive Bayes")
_PAPERS = {
    "genetic paper": Recipe(method="forest", balance="smote", select="genetic"),
    "aggregation paper": Recipe(method="tree", balance="tomek-bcb-smote", select="exhaustive"),
}


@dataclass(kw_only=True)
class _HintsAndGoal(Hints, Goal):
    pass


class _Entrant(NamedTuple):
    name: str
    method: Method
    recipe: Recipe | None
    """None for a baseline, which `train` does not offer."""


def compare(
    data: Data,
    *,
    labels: Data | None = None,
    join: JoinData | None = None,
    seed: int = 0,
    on_entry: Callable[[Entry], None] = lambda _: None,
    **settings: Any,
) -> PrintableLeaderboard:
    """Fit and measure each method as `Detector.fit` would.

    Parameters
    ----------
    data, labels, join
        As in `Detector.fit`.
    seed
        The same seed gives the same result.
    on_entry
        Is called with each entry as it finishes. A method that fails gets an entry that says why.
    **settings
        The settings of `Hints` and `Goal`.
    """
    check_seed(seed)
    chosen = _HintsAndGoal(**settings)
    loaded = training.read(data, labels, join, chosen, chosen)
    course = training.lay_course(loaded, seed)
    test = course.test.table
    share_of_period = course.share_of_period(test.rows)

    def measure(method: Method, recipe: Recipe) -> Metrics:
        training.check_recipe(recipe, chosen)
        pipeline = Walk(course, Learner(recipe, method, test.plan, seed), chosen).measured
        return metrics_alone(decide_table(pipeline, test), test, chosen, share_of_period)

    entries = [_flag_nothing(test)]
    on_entry(entries[0])
    for entrant in _entrants():
        entries.append(_enter(entrant, measure))
        on_entry(entries[-1])
    entries.sort(
        key=lambda entry: -entry.metrics.average_precision_range[0] if entry.metrics else 0
    )
    return PrintableLeaderboard(
        entries=entries,
        parts=course.parts(with_early=False),
        layout=summaries.inspection(course.log, loaded),
        notes=loaded.notes + course.origins.notes,
    )


def _flag_nothing(test: FeatureTable) -> Entry:
    policy = Policy(goal="flag nothing", threshold=1)
    decisions = policy.decide(np.zeros(len(test.rows)), test.log.amount[test.rows])
    return Entry("flag nothing", None, metrics_alone(decisions, test, Costs()), seconds=0)


def _enter(entrant: _Entrant, measure: Callable[[Method, Recipe], Metrics]) -> Entry:
    start = time.perf_counter()
    metrics = failure = None
    try:
        metrics = measure(entrant.method, entrant.recipe or Recipe())
    except InputError as error:
        failure = error.message
    except Exception as error:  # whatever a library raises, the other entries are still of use
        if interrupt_behind(error):
            raise
        failure = Message(mask(str(error).partition("\n")[0] or type(error).__name__))
    recipe = asdict(entrant.recipe) if entrant.recipe else None
    return Entry(entrant.name, recipe, metrics, time.perf_counter() - start, failure)


def _entrants() -> Iterator[_Entrant]:
    """List the methods, the quick ones first."""
    plain = [Recipe(method=method) for method in METHODS]
    for recipe in (*plain, Recipe(method="recall-rule", reading="pseudocode")):
        yield _Entrant(recipe.name, METHODS[recipe.method], recipe)
    for name in _BASELINES:
        yield _Entrant(name, baselines.as_method(name), None)
    balanced = {f"boosted + {name}": Recipe(balance=name) for name in SAMPLERS}
    selected = {f"boosted + {name}": Recipe(select=name) for name in ("genetic", "exhaustive")}
    for name, recipe in (balanced | selected | _PAPERS).items():
        yield _Entrant(name, METHODS[recipe.method], recipe)
