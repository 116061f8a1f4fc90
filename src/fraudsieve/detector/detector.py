"""The detector: fit, score, evaluate, save and load."""

import logging
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import msgspec

from fraudsieve.decisions.rules.rule_file import RuleSource
from fraudsieve.detector import evaluating, output, persistence, scoring, suggesting, training
from fraudsieve.detector.fitting import Learner
from fraudsieve.detector.manifest import SavedDetector
from fraudsieve.detector.mined_rules import RuleFeatures
from fraudsieve.detector.model import Model, TrainingRecord
from fraudsieve.detector.predecessor import Predecessor
from fraudsieve.detector.trial import Trial
from fraudsieve.detector.walk_forward import Walk
from fraudsieve.errors import InputError
from fraudsieve.evaluation import summaries
from fraudsieve.evaluation.results import Summary
from fraudsieve.evaluation.thresholds import choose_policy
from fraudsieve.io.read import Data
from fraudsieve.messages import Interface, Message, Option
from fraudsieve.models.methods import METHODS
from fraudsieve.payments.loading import LogLoader
from fraudsieve.payments.side_tables import JoinData
from fraudsieve.report.printable import PrintableDriftReport, PrintableSuggestion, PrintableSummary
from fraudsieve.settings import Costs, Goal, Hints, Mining, Recipe, as_list, check_seed

Folder = str | os.PathLike[str]

logger = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Detector(Hints, Goal, Recipe):
    """A fraud detector, with the settings of `Hints`, `Goal`, `Costs` and `Recipe`, and a `seed`.

    Wherever it takes data, that is a pandas or Polars frame, a path to a file or folder, or a list
    of them.

    Attributes
    ----------
    summary_
        How the log was read, and the figures on later payments.
    model_
        All that scoring needs.
    record_
        What `set_goal` and `evaluate` need of the training log.

    Examples
    --------
    >>> import fraudsieve
    >>> log = fraudsieve.simulate(20_000)
    >>> detector = fraudsieve.Detector().fit(log[:18_000])
    >>> detector.score(log[18_000:], history=log[:18_000]).columns
    ['payment_id', 'score', 'decision', 'reasons']
    """

    seed: int = 0
    predecessor: Predecessor | None = field(default=None, init=False, repr=False, compare=False)
    """The model whose entities `fit` keeps, and which it compares with. `like` sets it."""

    @classmethod
    def like(cls, earlier: "Detector | Folder", **settings: Any) -> Self:
        """Make a detector to fit with an earlier one's roles, entities, goal and method.

        After `fit`, its `summary_.against` says how it compares with the earlier one.

        Parameters
        ----------
        earlier
            A fitted detector, or its folder.
        **settings
            Settings that change the earlier ones, or add to its entities and columns.
        """
        earlier = as_detector(earlier)
        schema = earlier.fitted_model().schema
        changes = {name: value for name, value in settings.items() if value not in (None, (), [])}
        goal_changes = {goal.name: changes.pop(goal.name, None) for goal in fields(Goal)}
        ignored = as_list(changes.get("ignore", ()))
        used = as_list(earlier.use) + as_list(changes.get("use", ()))
        changes["use"] = [name for name in used if name not in ignored]

        kept = earlier.settings()
        kept |= schema.as_hints() | asdict(earlier.with_changes(**goal_changes))
        for name in (
            "entity",
            "ignore",
            "currency",
            "rates",
            "minor_units",
        ):  # the schema has these
            del kept[name]
        if changes.get("method", earlier.method) != earlier.method:
            del kept["reading"]
        detector = cls(**(kept | changes))
        detector.predecessor = Predecessor(earlier.model_, earlier.record_.fitted_rows)
        return detector

    def fit(
        self,
        data: Data,
        *,
        labels: Data | None = None,
        join: JoinData | None = None,
        cluster: LogLoader | None = None,
    ) -> Self:
        """Learn from a labelled log, and measure the result on its last payments.

        Parameters
        ----------
        data
            The payments.
        labels
            Chargebacks that stand apart from the payments.
        join
            Tables of customers, cards or merchants: paths, which may end in ``:COL=KEY``, or
            frames. A dict gives them their names.
        cluster
            A `fraudsieve.Cluster`, whose workers read the log and build the features.
        """
        check_seed(self.seed)
        training.check_recipe(self, self)
        earlier = self.predecessor.model.schema if self.predecessor else None
        loaded = training.read(data, labels, join, self, self, earlier, cluster)
        course = training.lay_course(loaded, self.seed, search=not earlier)

        # At each origin: select, balance and fit. Then calibrate, and set the thresholds.
        learner = Learner(self, METHODS[self.method], course.test.table.plan, self.seed)
        walk = Walk(course, learner, self)
        test = walk.measure()

        logger.info("Fitting again with the newest payments too")
        rows = course.labels.rows
        saved, fit = walk.fit_fully(rows)
        self.model_: Model = Model.of(saved, course.log)
        self.record_ = TrainingRecord.of(saved, course.test.table, rows, walk.held_out, test)
        summary = training.summarise(loaded, walk, fit, test, self, self.predecessor)
        self.summary_ = PrintableSummary.of(summary)
        return self

    def set_goal(self, **goal: float | bool | None) -> Self:
        """Move the threshold to another goal, or state costs, without training again.

        Parameters
        ----------
        **goal
            The settings of `Goal` and `Costs`. Costs and blocking stay as they are unless they are
            given, and a `block_precision` or `block_score` of 0 ends blocking.
        """
        model = self.fitted_model()
        if all(value is None or value is False for value in goal.values()):
            examples = [
                Option("recall", 0.8),
                Option("alerts_per_day", 50),
                Option("best_f1", True),
            ]
            raise InputError("Give a goal, such as ", Message.joined(" or ", examples), ".")
        wanted = self.with_changes(**goal)
        wanted.check(has_time=bool(model.schema.time), has_amount=bool(model.schema.amount))
        record = self.record_
        policy = choose_policy(wanted, record.validation, model.pipeline.plan.currency)
        if policy.promised and not self.summary_.can_promise:
            policy = msgspec.structs.replace(policy, promised=False)
        self.model_ = replace(model, pipeline=replace(model.pipeline, policy=policy))
        for name, value in asdict(wanted).items():
            setattr(self, name, value)
        self.summary_ = PrintableSummary.of(
            summaries.with_policy(self.summary_, record.validation, record.test, policy, wanted)
        )
        return self

    def score(
        self,
        data: Data,
        *,
        history: Data | None = None,
        labels: Data | None = None,
        join: JoinData | None = None,
        sheet: str | None = None,
        cold_start: bool = False,
        keep: Sequence[str] = (),
        alerts_only: bool = False,
        rules: RuleSource | None = None,
        let_through: float | None = None,
    ) -> Any:
        """Give each payment a score, a decision and, for an alert, its reasons.

        Parameters
        ----------
        data
            The payments to score.
        history
            The earlier payments, with their labels.
        labels
            Chargebacks that stand apart from the payments.
        join
            The tables that the model was trained with, as they stand now.
        sheet
            The sheet to read in a workbook.
        cold_start
            Go on although the history does not cover the model's look-back.
        keep
            Columns to copy through, with card numbers masked.
        alerts_only
            Give only the alerts, by falling expected loss.
        rules
            A rule file. The first rule that is true of a payment decides it, and the result gains
            the columns `rule` and `rules_version`.
        let_through
            The share of would-be blocks to allow at random, so that their labels speak for the
            rest. The column `fraudsieve_chance` then has each payment's chance of going through.

        Returns
        -------
        DataFrame
            The id, `score`, `decision` and `reasons` of each row, in the order of the input. A
            pandas frame gives a pandas frame, and all else a Polars frame.
        """
        model = self.fitted_model().with_rules(rules).letting_through(let_through)
        sources = scoring.Sources(data, history, labels, join, sheet)
        payments = scoring.read_input(model, sources, as_list(keep))
        scores = scoring.score_input(model, payments, cold_start=cold_start)
        if not alerts_only:
            return output.like_input(output.in_input_order(scores.lazy()).collect(), data)
        queue = output.review_queue(output.alerts_once(scores.lazy()), model.schema).collect()
        return output.like_input(
            queue.drop(output.POSITION), data, queue[output.POSITION].to_numpy()
        )

    def evaluate(
        self,
        data: Data,
        *,
        history: Data | None = None,
        labels: Data | None = None,
        join: JoinData | None = None,
        sheet: str | None = None,
        cold_start: bool = False,
        against: "Detector | Folder | None" = None,
        rules: RuleSource | None = None,
        against_rules: RuleSource | None = None,
        labels_complete: bool = False,
        **costs: float | None,
    ) -> PrintableSummary | PrintableDriftReport:
        """Hold new payments' scores against their labels, and their features against training.

        Parameters
        ----------
        data, history, labels, join, sheet, cold_start
            As in `score`. Payments that the model was fitted on are left out.
        against
            An older detector, or its folder, to compare with.
        rules
            A rule file to backtest. The figures of alerts are then those of model and rules.
        against_rules
            An older rule file, to compare with by the decisions that change.
        labels_complete
            Judge the last days too, although they look as if chargebacks were still to come.
        **costs
            The settings of `Costs`, in place of the model's. They change no decision.

        Returns
        -------
        Summary
            With `drift`, and with `against`, which says whether to promote this model. Its `early`
            describes the payments whose labels are not mature. Until some are, `metrics` is None.
            With rules, its `backtest` has the figures of each.
        """
        if against_rules is not None and rules is None:
            raise InputError(Option("against_rules"), " goes with ", Option("rules"), ".")
        prices = replace(self.costs, **Costs(**costs).stated_costs())
        prices.check_costs(has_amount=bool(self.fitted_model().schema.amount))
        sources = scoring.Sources(data, history, labels, join, sheet)

        def trial(detector: Detector, model: Model) -> Trial:
            return Trial.of(model, detector.record_, sources, cold_start=cold_start)

        # A mistake in either rule file is found before any payment is read.
        model = self.fitted_model().with_rules(rules)
        with_old_rules = self.fitted_model().with_rules(against_rules)
        old = as_detector(against) if against else None
        result = evaluating.evaluate(
            trial(self, model),
            self.summary_,
            trial(old, old.fitted_model()) if old else None,
            trial(self, with_old_rules) if against_rules is not None else None,
            prices,
            labels_complete=labels_complete,
        )
        if isinstance(result, Summary):
            return PrintableSummary.of(result)
        return PrintableDriftReport.of(result)

    def suggest(
        self,
        data: Data,
        *,
        history: Data | None = None,
        labels: Data | None = None,
        join: JoinData | None = None,
        sheet: str | None = None,
        cold_start: bool = False,
        labels_complete: bool = False,
        **settings: Any,
    ) -> PrintableSuggestion:
        """Mine a few short rules from labelled payments, and judge them on the last quarter.

        Parameters
        ----------
        data, history, labels, join, sheet, cold_start, labels_complete
            As in `evaluate`. Unless the rules aim at misses, the training log will do.
        **settings
            The settings of `Mining`: `alerts_per_day`, `misses`, `max_rules`, `max_conditions`,
            `feature` and `seed`.

        Returns
        -------
        Suggestion
            The `rules` and their `backtest`. Its `to_toml` gives the rule file.
        """
        model = self.fitted_model()
        mining = Mining(**settings)
        mining.check(has_time=bool(model.schema.time))
        features = RuleFeatures.of(
            model.pipeline.plan, model.schema, as_list(mining.feature), with_score=mining.misses
        )
        sources = scoring.Sources(data, history, labels, join, sheet)
        trial = Trial.of(model, self.record_, sources, cold_start=cold_start)
        result = suggesting.suggest(
            trial, self.summary_, features, mining, self.costs, labels_complete=labels_complete
        )
        return PrintableSuggestion.of(result)

    def save(self, folder: Folder, *, interface: Interface = Interface.PYTHON) -> None:
        """Write the model and its `report.html`. An earlier model stays whole until that is done.

        Parameters
        ----------
        folder
            A new or empty folder, or one that holds a model.
        interface
            Whether the report's advice names Python's keywords or the command's options.
        """
        saved = SavedDetector(self.fitted_model(), self.record_, self.summary_, self.settings())
        page = self.summary_.to_html(interface, model_folder=folder)
        persistence.save(Path(folder), saved, page)

    def settings(self) -> dict[str, Any]:
        """Get the keywords that make a detector like this one."""
        return {item.name: getattr(self, item.name) for item in fields(self) if item.init}

    def fitted_model(self) -> Model:
        """Get the model that `fit` or `load` has made."""
        if not hasattr(self, "model_"):
            raise InputError("This detector is not fitted yet. Call fit, or use fraudsieve.load.")
        return self.model_

    def _repr_html_(self) -> str | None:
        return self.summary_._repr_html_() if hasattr(self, "summary_") else None


def load(folder: Folder) -> Detector:
    """Open a saved detector. No code is run from the folder.

    Parameters
    ----------
    folder
        What `Detector.save` or the command `train` wrote, in this version or an earlier one.
    """
    saved = persistence.load(Path(folder))
    detector = Detector(**saved.settings)
    detector.model_ = saved.model
    detector.record_ = saved.record
    detector.summary_ = PrintableSummary.of(saved.summary)
    return detector


def as_detector(model: Detector | Folder) -> Detector:
    """Take a detector as it is, or load it from its folder."""
    return model if isinstance(model, Detector) else load(model)
