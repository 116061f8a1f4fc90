"""The commands that decide on payments, in files or live, and give the decisions back."""

from pathlib import Path
from typing import Annotated, Any

import fraudsieve
from fraudsieve.cli.options import (
    OUTPUT,
    ClusterAddress,
    DataPaths,
    HistoryOptions,
    LetThroughShare,
    ModelFolder,
    RuleFileOption,
    settings_of,
)
from fraudsieve.cli.output import (
    check_table_path,
    log_written,
    write_rows,
)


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
