"""The commands that judge a trained model, and tune the thresholds and rules around it."""

import logging
from pathlib import Path
from typing import Annotated

import fraudsieve
from fraudsieve.cli.options import (
    OUTPUT,
    CostOptions,
    DataPaths,
    GoalOptions,
    HistoryOptions,
    Json,
    MiningOptions,
    ModelFolder,
    Report,
    RuleFileOption,
    settings_of,
)
from fraudsieve.cli.output import (
    check_report_path,
    check_rules_path,
    show,
    write_text,
)
from fraudsieve.cli.status import ExitStatus
from fraudsieve.messages import Interface

logger = logging.getLogger(__name__)


def evaluate(
    model: ModelFolder,
    data: DataPaths,
    /,
    *,
    past: HistoryOptions | None = None,
    costs: CostOptions = None,
    against: Path | None = None,
    rules: RuleFileOption = None,
    against_rules: Path | None = None,
    fail_on_drift: bool = False,
    labels_complete: bool = False,
    report: Report = None,
    json: Json = False,
) -> ExitStatus:
    """Hold a model's scores against later payments' labels, and their features against training.

    Parameters
    ----------
    against
        An older model to compare with. The exit status is 0 to promote MODEL, and 1 not to.
    against_rules
        An older rule file, to compare --rules with by the decisions that change.
    fail_on_drift
        Exit with status 3 if drift is found, or early disputes run high.
    labels_complete
        Judge the last days too, although they look as if chargebacks were still to come.
    """
    check_report_path(report)
    result = fraudsieve.load(model).evaluate(
        data,
        **settings_of(past),
        **settings_of(costs),
        against=against,
        rules=rules,
        against_rules=against_rules,
        labels_complete=labels_complete,
    )
    show(result, json, report, model)
    if result.against and not result.against.promote:
        return ExitStatus.KEEP_OLD_MODEL
    has_drifted = result.drift is not None and result.drift.found
    has_early_alarm = result.early is not None and result.early.alarm
    if fail_on_drift and (has_drifted or has_early_alarm):
        return ExitStatus.DRIFT
    return ExitStatus.SUCCESS


def threshold(model: ModelFolder, /, *, goal: GoalOptions = None, json: Json = False) -> None:
    """Move a model's threshold to another goal without retraining, and rewrite its report.

    Costs and blocking stay as they are unless they are given. --block-score 0 ends blocking.
    """
    detector = fraudsieve.load(model).set_goal(**settings_of(goal))
    detector.save(model, interface=Interface.COMMAND)
    show(detector.summary_, json)


def suggest(
    model: ModelFolder,
    data: DataPaths,
    /,
    *,
    output: Annotated[Path, OUTPUT],
    mining: MiningOptions = None,
    past: HistoryOptions | None = None,
    labels_complete: bool = False,
    report: Report = None,
    json: Json = False,
) -> None:
    """Mine a few short rules from labelled payments, and judge them on the last quarter.

    Parameters
    ----------
    output
        The .toml file for the rules.
    labels_complete
        Judge the last days too, although they look as if chargebacks were still to come.
    """
    check_rules_path(output)
    check_report_path(report)
    settings = settings_of(past) | settings_of(mining)
    result = fraudsieve.load(model).suggest(data, labels_complete=labels_complete, **settings)
    write_text(result.to_toml(), output)
    show(result, json, report)
    logger.info("Wrote the rules to %s", output)
