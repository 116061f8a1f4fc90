"""The commands that start from a log, without a model."""

import logging
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import fraudsieve
from fraudsieve.cli.options import (
    OUTPUT,
    SEED,
    ClusterAddress,
    ColumnOptions,
    DataPaths,
    GoalOptions,
    Joins,
    Json,
    Labels,
    RecipeOptions,
    Report,
    Seed,
    join_paths,
    settings_of,
)
from fraudsieve.cli.output import (
    LiveLeaderboard,
    check_report_path,
    check_table_path,
    log_written,
    show,
    train_line,
    write_rows,
)
from fraudsieve.messages import Interface

logger = logging.getLogger(__name__)


def inspect(
    data: DataPaths,
    /,
    *,
    hints: ColumnOptions = None,
    labels: Labels = None,
    join: Joins = None,
    json: Json = False,
) -> None:
    """Show each column's role, and what would be left out and why."""
    show(fraudsieve.inspect(data, labels=labels, join=join, **settings_of(hints)), json)


def train(
    data: DataPaths,
    /,
    *,
    output: Annotated[Path, OUTPUT],
    hints: ColumnOptions = None,
    goal: GoalOptions = None,
    recipe: RecipeOptions | None = None,
    labels: Labels = None,
    join: Joins = None,
    like: Path | None = None,
    cluster: ClusterAddress = None,
    seed: Annotated[int | None, SEED] = None,
    json: Json = False,
) -> None:
    """Train a detector and measure it on later payments.

    Parameters
    ----------
    output
        The folder for the model and its report.html.
    like
        An earlier model, whose roles, entities, goal and method to keep.
    """
    from fraudsieve.detector import persistence
    from fraudsieve.detector.detector import Detector

    persistence.check_destination(output)
    options = settings_of(hints) | settings_of(goal) | settings_of(recipe) | {"seed": seed}
    settings: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    detector = Detector.like(like, **settings) if like else Detector(**settings)
    with fraudsieve.Cluster(cluster) if cluster else nullcontext() as workers:
        detector.fit(data, labels=labels, join=join, cluster=workers)
        detector.save(output, interface=Interface.COMMAND)
    show(detector.summary_, json)
    logger.info("Saved the model. Its report is %s", output / persistence.REPORT)


def features(
    data: DataPaths,
    /,
    *,
    output: Annotated[Path, OUTPUT],
    hints: ColumnOptions = None,
    labels: Labels = None,
    join: Joins = None,
    cluster: ClusterAddress = None,
) -> None:
    """Write the behaviour features, for use in other tools.

    Parameters
    ----------
    output
        A .csv or .parquet file.
    """
    check_table_path(output, data + (labels or []) + join_paths(join))
    if cluster is None:
        write_rows(
            fraudsieve.build_features(data, labels=labels, join=join, **settings_of(hints)), output
        )
        return
    with fraudsieve.Cluster(cluster) as workers:
        rows = workers.build_features(data, output, labels=labels, join=join, **settings_of(hints))
        log_written(rows, output)


def compare(
    data: DataPaths,
    /,
    *,
    hints: ColumnOptions = None,
    goal: GoalOptions = None,
    labels: Labels = None,
    join: Joins = None,
    report: Report = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Measure every method on one split, and print the command that trains the best."""
    check_report_path(report)
    settings: dict[str, Any] = settings_of(hints) | settings_of(goal)
    settings.update(labels=labels, join=join, seed=seed)
    board = fraudsieve.compare(data, on_entry=LiveLeaderboard().add, **settings)
    show(board, json, report)
    if board.winner and board.winner.recipe:
        line = train_line(data, settings | board.winner.recipe)
        print(f"\nTo train {board.winner.name}:\n  {line}", file=sys.stderr if json else sys.stdout)


def reproduce(
    paper: str,
    data: DataPaths,
    /,
    *,
    quick: bool = False,
    report: Report = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Run a paper's protocol, and set its published figures beside ours.

    Parameters
    ----------
    paper
        recall-rule, genetic or aggregation.
    quick
        A shorter run, with smaller forests and searches. The output says so.
    """
    check_report_path(report)
    show(fraudsieve.reproduce(paper, data, quick=quick, seed=seed), json, report)
