"""The commands, each a thin call into the Python API. Heavy imports wait until one runs."""

import logging
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

import fraudsieve
from fraudsieve.cli.options import (
    OUTPUT,
    SEED,
    ClusterAddress,
    ColumnOptions,
    CostOptions,
    DataPaths,
    GoalOptions,
    HistoryOptions,
    Joins,
    Json,
    Labels,
    LetThroughShare,
    MiningOptions,
    ModelFolder,
    RecipeOptions,
    Report,
    RuleFileOption,
    Seed,
    join_paths,
    settings_of,
)
from fraudsieve.cli.output import (
    LiveLeaderboard,
    check_report_path,
    check_rules_path,
    check_table_path,
    log_written,
    show,
    train_line,
    write_rows,
    write_text,
)
from fraudsieve.cli.status import ExitStatus
from fraudsieve.messages import Interface

logger = logging.getLogger(__name__)
app = App(
    name="fraudsieve",
    help="Turn a log of card payments into a fraud detector, and say truthfully how good it is.",
    help_format="plaintext",
    suppress_keyboard_interrupt=False,
    default_parameter=Parameter(negative=(), show_default=False),
)
app.register_install_completion_command()


@app.command(sort_key=0)
def demo(
    *,
    output: Annotated[Path, OUTPUT] = Path("fraudsieve-demo"),
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Simulate a log, train on it, score its last week and write a report.

    Parameters
    ----------
    output
        The folder to work in. Default: fraudsieve-demo.
    """
    from fraudsieve.cli.demo import run_demo

    summary, next_steps = run_demo(output, seed)
    show(summary, json)
    print(next_steps, file=sys.stderr)


@app.command(sort_key=1)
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


@app.command(sort_key=2)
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


@app.command(sort_key=3)
def score(
    model: ModelFolder,
    data: DataPaths,
    /,
    *,
    output: Annotated[Path | None, OUTPUT] = None,
    past: HistoryOptions | None = None,
    keep: list[str] | None = None,
    alerts_only: bool = False,
    rules: RuleFileOption = None,
    let_through: LetThroughShare = None,
    cluster: ClusterAddress = None,
) -> None:
    """Give each payment a score, a decision and, for an alert, its reasons.

    Parameters
    ----------
    output
        A .csv or .parquet file. Default: CSV on standard output.
    keep
        A column to copy through, with card numbers masked. Repeatable.
    alerts_only
        Write only the alerts, by falling expected loss.
    """
    check_table_path(output, data + (past.files if past else []))
    options: dict[str, Any] = settings_of(past) | {
        "keep": keep or (),
        "alerts_only": alerts_only,
        "rules": rules,
        "let_through": let_through,
    }
    if cluster is None:
        write_rows(fraudsieve.load(model).score(data, **options), output)
        return
    with fraudsieve.Cluster(cluster) as workers:
        options.pop("sheet", None)  # a cluster reads no workbook
        rows = workers.score(model, data, output or "", **options)
        log_written(rows, output)


@app.command(sort_key=4)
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


@app.command(sort_key=5)
def threshold(model: ModelFolder, /, *, goal: GoalOptions = None, json: Json = False) -> None:
    """Move a model's threshold to another goal without retraining, and rewrite its report.

    Costs and blocking stay as they are unless they are given. --block-score 0 ends blocking.
    """
    detector = fraudsieve.load(model).set_goal(**settings_of(goal))
    detector.save(model, interface=Interface.COMMAND)
    show(detector.summary_, json)


@app.command(sort_key=6)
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


@app.command(sort_key=7)
def serve(
    model: ModelFolder,
    /,
    *,
    state: Path,
    past: HistoryOptions | None = None,
    rules: RuleFileOption = None,
    let_through: LetThroughShare = None,
    host: str = "127.0.0.1",
    port: int = 8000,
) -> None:
    """Decide on payments over HTTP, and remember them. On SIGHUP, load MODEL and the rules again.

    Parameters
    ----------
    state
        The folder for the payments, labels and decisions. It is all that a restart needs.
    host
        Default: 127.0.0.1. An address that others can reach needs a token in FRAUDSIEVE_TOKEN.
    port
        Default: 8000. With 0, any free one.
    """
    from fraudsieve.serve import process

    options = settings_of(past) | {"rules": rules, "let_through": let_through}
    process.serve(model, state, host=host, port=port, **options)


@app.command(sort_key=8)
def export(state: Path, /, *, output: Annotated[Path, OUTPUT]) -> None:
    """Write a service's payments as a log to train on. The service may be running.

    Parameters
    ----------
    state
        The folder that serve was given.
    output
        A .csv or .parquet file.
    """
    check_table_path(output, [])
    write_rows(fraudsieve.export(state), output)


@app.command(sort_key=9)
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


@app.command(sort_key=10)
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


@app.command(sort_key=11)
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


@app.command(sort_key=12)
def simulate(
    *,
    output: Annotated[Path, OUTPUT],
    kind: Literal["cards", "checkout"] = "cards",
    rows: int = 200_000,
    days: int | None = None,
    seed: Seed = 0,
) -> None:
    """Write a simulated log of payments, with several kinds of attack.

    Parameters
    ----------
    output
        For cards, a .csv or .parquet file. For checkout, a folder.
    kind
        cards (the default): a labelled card log. checkout: a processor's raw export, as
        payments.csv, disputes.csv and customers.csv.
    rows
        How many payments. Default: 200000.
    days
        Over how many days. Default: 150 for cards, and 365 for checkout.
    """
    span = {} if days is None else {"days": days}
    if kind == "cards":
        check_table_path(output, [])
        write_rows(fraudsieve.simulate(rows, seed=seed, **span), output)
        return
    export = fraudsieve.simulate_checkout(rows, seed=seed, **span)
    for name in ("payments", "disputes", "customers"):
        write_rows(getattr(export, name), output / f"{name}.csv")
