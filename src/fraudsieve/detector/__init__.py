"""The detector: fit, score, evaluate, save and load."""

import logging
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from fraudsieve.decisions.policy import choose_policy
from fraudsieve.detector import evaluating, output_columns, persistence, scoring, training
from fraudsieve.detector.fitting import Learner
from fraudsieve.detector.measuring import judge, judge_again
from fraudsieve.detector.model import Model
from fraudsieve.errors import InputError
from fraudsieve.evaluation import summaries
from fraudsieve.evaluation.results import Summary
from fraudsieve.io.read import ROW, Data, read_tables
from fraudsieve.messages import Interface
from fraudsieve.models.methods import METHODS
from fraudsieve.payments.loading import LogLoader
from fraudsieve.report.printable import PrintableDriftReport, PrintableSummary
from fraudsieve.schema.roles import Schema
from fraudsieve.settings import Goal, Hints, Recipe, as_list, check_seed

Folder = str | os.PathLike[str]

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

    @classmethod
    def like(cls, earlier: "Detector | Folder", **settings: Any) -> Self:
        """A detector to fit with an earlier one's roles, entities, goal and method.

        The `settings` change those, or add to its entities and columns.
        """
        earlier = opened(earlier)
        given = {name: value for name, value in settings.items() if value not in (None, (), [])}
        wishes = {field.name: given.pop(field.name, None) for field in fields(Goal)}
        schema = earlier.fitted().schema
        kept: dict[str, Any] = asdict(earlier) | schema.as_hints() | {"entity": (), "ignore": ()}
        given["use"] = [*as_list(earlier.use), *as_list(given.get("use", ()))]
        given["use"] = [n for n in given["use"] if n not in as_list(given.get("ignore", ()))]
        kept |= {"reading": "prose"} if given.get("method", "recall-rule") != "recall-rule" else {}
        detector = cls(**(kept | asdict(earlier.changed(**wishes)) | given))
        vars(detector)["_like"] = schema
        return detector

    def fit(
        self, data: Data, *, labels: Data | None = None, cluster: LogLoader | None = None
    ) -> Self:
        """Learn from a labelled log. `labels` holds chargebacks that stand apart from it.

        With a `fraudsieve.Cluster`, its workers read the log and build the features.
        """
        check_seed(self.seed)
        training.check_recipe(self, self)
        like: Schema | None = getattr(self, "_like", None)
        found = training.read(data, labels, self, self, like, cluster)
        split = training.split_rows(found, self.seed)
        features = training.build_features(found, split, self.seed, search=like is None)
        source = features.source

        logger.info("Fitting %s", self.name)
        learner = Learner(self, METHODS[self.method], features.plan, self.seed)
        fitted, learnt = learner.learn(*features.to_learn_from())  # balance, select, fit
        pipeline, validation = training.tune(features, fitted, self)  # calibrate, set the threshold

        logger.info("Measuring on %s held-out payments", f"{len(split.test):,}")
        tested = pipeline.score(features.test)
        verdict, test, examples = judge(source, pipeline, tested)

        seen = split.known
        if not self.is_promise:
            pipeline, seen = training.refit(features, learner, pipeline), found.usable
        self.model_: Model = training.package(features, pipeline, seen, validation, test, examples)
        summary = summaries.training(
            found._replace(schema=source.schema),
            split,
            pipeline.plan,
            learnt,
            pipeline.policy,
            verdict,
            training.profile_data(found, features, verdict.importance),
            self,
        )
        self.summary_ = PrintableSummary.of(summary)
        return self

    def set_goal(self, *, best_f1: bool = False, **goal: float | None) -> Self:
        """Move the threshold to another `Goal`, without training again.

        Blocking stays as it is unless `block_precision` is given, and 0 ends it.
        """
        model, is_given = self.fitted(), any(value is not None for value in goal.values())
        if not (is_given or best_f1):
            raise InputError("Give a goal, such as --recall 0.8, --alerts-per-day 50 or --best-f1.")
        if best_f1 and Goal().changed(**goal).changed(block_precision=0) != Goal():
            raise InputError("--best-f1 and another goal each set the threshold. Give only one.")
        wanted = (Goal(block_precision=self.block_precision) if best_f1 else self).changed(**goal)
        wanted.check(has_time=bool(model.schema.time), has_amount=bool(model.schema.amount))
        policy = choose_policy(wanted, model.validation)
        if (
            self.summary_.refitted and policy.promised
        ):  # a promise is for the model that was measured
            policy = msgspec.structs.replace(policy, promised=False)
        self.model_ = replace(model, pipeline=replace(model.pipeline, policy=policy))
        vars(self).update(asdict(wanted))
        return self._judged_again()

    def _judged_again(self) -> Self:
        model, policy = self.model_, self.model_.pipeline.policy
        verdict = judge_again(self.summary_, model.test, model.examples, policy)
        self.summary_ = PrintableSummary.of(summaries.revised(self.summary_, policy, verdict))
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
        model = self.fitted()
        tables = read_tables(data, like=model.schema.names)
        ids = output_columns.ids(
            tables, model.schema, np.arange(sum(len(table.frame) for table in tables))
        )
        copies = output_columns.kept(tables, as_list(keep), model.schema)
        decided = scoring.decisions(
            model, *model.read(tables, history, labels), cold_start, alerts_only
        )
        frame = ids.with_columns(*decided, *copies)
        if not alerts_only:
            return output_columns.like_input(frame, data)
        alerts = scoring.alerts(frame.with_row_index(ROW))
        queue = scoring.review_queue(alerts, has_amount=bool(model.schema.amount))
        return output_columns.like_input(queue.drop(ROW), data, queue[ROW].to_numpy())

    def evaluate(
        self,
        data: Data,
        *,
        history: Data | None = None,
        labels: Data | None = None,
        cold_start: bool = False,
        against: "Detector | Folder | None" = None,
        labels_complete: bool = False,
    ) -> PrintableSummary | PrintableDriftReport:
        """The scores of `score`, held against the labels of rows that it was not fitted on.

        Its `drift` holds them against training, and is all there is until labels arrive. With
        `against`, the result's `against` says whether to promote this model over that one.
        `labels_complete` says that no chargeback is still to come for the last days.
        """
        given = data, history, labels, cold_start
        old = evaluating.Trial.of(opened(against).fitted(), *given) if against else None
        result = evaluating.evaluate(
            evaluating.Trial.of(self.fitted(), *given), self.summary_, old, labels_complete
        )
        return (PrintableSummary if isinstance(result, Summary) else PrintableDriftReport).of(
            result
        )

    def save(self, folder: Folder, *, interface: Interface = Interface.PYTHON) -> None:
        """Write the model and its `report.html`. An earlier model stays whole until it is done."""
        persistence.save(
            Path(folder),
            self.fitted(),
            self.summary_,
            asdict(self),
            self.summary_.to_html(interface),
        )

    def fitted(self) -> Model:
        """The trained model, which `fit` or `load` has made."""
        if not hasattr(self, "model_"):
            raise InputError("This detector is not fitted yet. Call fit, or use fraudsieve.load.")
        return self.model_

    def _repr_html_(self) -> str | None:
        return self.summary_._repr_html_() if hasattr(self, "summary_") else None


def load(folder: Folder) -> Detector:
    """Open a saved detector. No code is run from the folder."""
    model, summary, settings = persistence.load(Path(folder))
    detector = Detector(**settings)
    detector.model_, detector.summary_ = model, PrintableSummary.of(summary)
    # The first models were saved without the figures that only the page shows.
    return detector if summary.sweep else detector._judged_again()


def opened(model: Detector | Folder) -> Detector:
    return model if isinstance(model, Detector) else load(model)
