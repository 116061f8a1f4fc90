"""The detector: fit, score, evaluate, save and load."""

import logging
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from fraudsieve.data.read import Data, read_tables
from fraudsieve.detector import results, store, training
from fraudsieve.detector.judging import judge, rows_to_judge
from fraudsieve.detector.learning import Learner
from fraudsieve.detector.model import Model
from fraudsieve.errors import InputError
from fraudsieve.models.methods import METHODS
from fraudsieve.report import describe
from fraudsieve.report.summary import Summary
from fraudsieve.settings import Goal, Hints, Recipe, as_list, check_seed

logger = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Detector(Hints, Goal, Recipe):
    """A fraud detector. Its settings are those of `Hints`, `Goal` and `Recipe`, and a `seed`.

    Data is a pandas or Polars frame, a path to a file or folder, or a list of them. After `fit`,
    `summary_` holds the roles that were found and the figures on later payments.

    >>> import fraudsieve
    >>> log = fraudsieve.simulate(20_000)
    >>> detector = fraudsieve.Detector().fit(log[:18_000])
    >>> detector.score(log[18_000:], history=log[:18_000]).columns
    ['payment_id', 'score', 'decision', 'reasons']
    """

    seed: int = 0

    def fit(self, data: Data, *, labels: Data | None = None) -> Self:
        """Learn from a labelled log. `labels` holds chargebacks that stand apart from it."""
        check_seed(self.seed)
        training.check_recipe(self, self)
        found = training.read(data, labels, self, self)
        split = training.split_rows(found, self.seed)
        features = training.build_features(found, split, self.seed)
        source = features.source

        logger.info("Fitting %s", self.name)
        learner = Learner(self, METHODS[self.method], features.plan, self.seed)
        fitted, learnt = learner.learn(features.fit, features.stop)  # balance, select, fit
        scorer, validation = training.tune(features, fitted, self)  # calibrate, set the threshold

        logger.info("Measuring on %s held-out payments", f"{len(split.test):,}")
        tested = scorer.decide(source, split.test, features.test)
        verdict = judge(source, scorer, tested)

        seen = split.known
        if not self.is_promise:
            scorer, seen = training.refit(features, learner, scorer), found.usable
        self.model_: Model = training.package(source, scorer, seen, validation, tested)
        self.summary_: Summary = describe.training(
            found._replace(roles=source.roles),
            split,
            scorer.plan,
            learnt,
            scorer.policy,
            verdict,
            self,
        )
        return self

    def score(
        self,
        data: Data,
        *,
        history: Data | None = None,
        labels: Data | None = None,
        cold_start: bool = False,
        keep: Sequence[str] = (),
        alerts_only: bool = False,
    ) -> Any:
        """The id, `score`, `decision` and `reasons` of each row, in the order of the input.

        `history` holds the earlier payments; `cold_start` scores without enough of them. `keep`
        copies columns through. With `alerts_only` the result is a review queue, by expected loss.
        A pandas frame gives a pandas frame, and all else a Polars frame.
        """
        model, tables = self.fitted(), read_tables(data)
        copies = results.kept(tables, as_list(keep), model.roles)
        source, places = model.read(tables, history, labels, cold_start)
        rows, picks = np.unique(places, return_inverse=True)
        scored = model.scorer.score(source, rows)
        verdicts = results.verdicts(model.scorer, scored)[picks]
        frame = results.ids(tables, model.roles).with_columns(*verdicts, *copies)
        if alerts_only:
            queue, alerts = results.review_queue(frame, source, scored, picks)
            return results.like_input(queue, data, alerts)
        return results.like_input(frame, data)

    def evaluate(
        self,
        data: Data,
        *,
        history: Data | None = None,
        labels: Data | None = None,
        cold_start: bool = False,
    ) -> Summary:
        """The scores of `score`, held against the labels of rows that it was not fitted on."""
        model = self.fitted()
        source, places = model.read(read_tables(data), history, labels, cold_start)
        rows, notes = rows_to_judge(model, source, np.unique(places))
        verdict = judge(source, model.scorer, model.scorer.score(source, rows))
        return describe.evaluation(self.summary_, source.log, rows, verdict, notes)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model and its `report.html`. An earlier model stays whole until it is done."""
        store.save(Path(folder), self.fitted(), self.summary_, asdict(self))

    def fitted(self) -> Model:
        """The trained model, which `fit` or `load` has made."""
        if not hasattr(self, "model_"):
            raise InputError("This detector is not fitted yet. Call fit, or use fraudsieve.load.")
        return self.model_


def load(folder: str | os.PathLike[str]) -> Detector:
    """Open a saved detector. No code is run from the folder."""
    model, summary, settings = store.load(Path(folder))
    detector = Detector(**settings)
    detector.model_, detector.summary_ = model, summary
    return detector
