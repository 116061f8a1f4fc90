"""Every method on one split, with the same features, goal and test rows."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fraudsieve.arrays import Floats
from fraudsieve.balance import SAMPLERS
from fraudsieve.card_numbers import mask
from fraudsieve.decisions.policy import Policy
from fraudsieve.detector import training
from fraudsieve.detector.fitting import Learner
from fraudsieve.detector.measuring import figures, held_out
from fraudsieve.evaluation import summaries
from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.evaluation.results import Entry
from fraudsieve.io.read import Data
from fraudsieve.messages import Message
from fraudsieve.models import baselines
from fraudsieve.models.methods import METHODS, Method
from fraudsieve.report.printable import PrintableLeaderboard
from fraudsieve.settings import Goal, Hints, Recipe, check_seed

_BASELINES = ("extra trees", "AdaBoost", "gradient boosting", "QDA", "naive Bayes")
_PAPERS = {
    "genetic paper": Recipe(method="forest", balance="smote", select="genetic"),
    "aggregation paper": Recipe(method="tree", balance="tomek-bcb-smote", select="exhaustive"),
}


@dataclass(kw_only=True)
class _Settings(Hints, Goal):
    pass


def compare(
    data: Data,
    *,
    labels: Data | None = None,
    seed: int = 0,
    on_entry: Callable[[Entry], None] = lambda _: None,
    **settings: Any,
) -> PrintableLeaderboard:
    """Fit and measure each method as `Detector.fit` would. Takes the `Hints` and a `Goal`.

    `on_entry` gets each entry as it finishes. A method that fails gets an entry that says why.
    """
    check_seed(seed)
    given = _Settings(**settings)
    found = training.read(data, labels, given, given)
    split = training.split_rows(found, seed)
    features = training.build_features(found, split, seed)
    rows = features.to_learn_from()

    def judged(score: Floats, policy: Policy) -> Metrics:
        held = held_out(features.source, split.test, score)
        return figures(features.source, split.test, held, policy)

    def measure(recipe: Recipe, method: Method) -> Metrics:
        training.check_recipe(recipe, given)
        fitted, _ = Learner(recipe, method, features.plan, seed).learn(*rows)
        pipeline, _ = training.tune(features, fitted, given)
        scored = pipeline.score(features.test)
        return judged(scored.score, pipeline.policy)

    never = Policy(goal="flag nothing", threshold=1)
    nothing = judged(np.zeros(len(split.test)), never)
    entries = [Entry("flag nothing", None, nothing, seconds=0)]
    on_entry(entries[0])
    for name, recipe, method in _entrants():
        start = time.perf_counter()
        options = None if recipe is None else asdict(recipe)
        try:
            metrics, failure = measure(recipe or Recipe(), method), None
        except Exception as error:  # whatever a library raises, the other rows are still of use
            metrics, failure = (
                None,
                Message(mask(str(error).partition("\n")[0] or type(error).__name__)),
            )
        entries.append(Entry(name, options, metrics, time.perf_counter() - start, failure))
        on_entry(entries[-1])
    entries.sort(key=lambda entry: -entry.metrics.average_precision if entry.metrics else 0)
    layout = summaries.layout(found._replace(schema=features.source.schema))
    return PrintableLeaderboard(
        entries,
        summaries.parts(found.log, split),
        layout,
        [*map(Message, found.notes + split.notes)],
    )


def _entrants() -> Iterator[tuple[str, Recipe | None, Method]]:
    """The quick ones first. A baseline has no recipe, since `train` does not offer it."""
    recipes = [Recipe(method=method) for method in METHODS]
    recipes.append(Recipe(method="recall-rule", reading="pseudocode"))
    yield from ((recipe.name, recipe, METHODS[recipe.method]) for recipe in recipes)
    yield from ((name, None, baselines.as_method(name)) for name in _BASELINES)
    extras = {f"boosted + {name}": Recipe(balance=name) for name in SAMPLERS}
    extras |= {f"boosted + {name}": Recipe(select=name) for name in ("genetic", "exhaustive")}
    yield from (
        (name, recipe, METHODS[recipe.method]) for name, recipe in (extras | _PAPERS).items()
    )
