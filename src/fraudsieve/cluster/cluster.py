"""The client's side of a cluster."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import polars as pl

from fraudsieve import explore
from fraudsieve.cluster import tasks
from fraudsieve.cluster.drafts import draft_folder, scan_draft
from fraudsieve.cluster.remote_files import RemoteFiles, absolute_paths, parquet_paths
from fraudsieve.cluster.remote_log import RemoteLog
from fraudsieve.cluster.workers import Workers
from fraudsieve.decisions.rules.rule_file import RuleSource
from fraudsieve.detector.detector import Detector, Folder, as_detector
from fraudsieve.detector.output import in_input_order
from fraudsieve.errors import InputError
from fraudsieve.io.atomic import replacing
from fraudsieve.io.read import Data, scan_tables
from fraudsieve.io.write import check_destination
from fraudsieve.payments.examining import Findings, examine, sample
from fraudsieve.payments.joins import lookups_for
from fraudsieve.payments.loading import LoadedLog, finish_loading
from fraudsieve.payments.side_tables import JoinData, SideTable, read_side_tables
from fraudsieve.schema.schema import Schema
from fraudsieve.settings import Hints, as_list

logger = logging.getLogger(__name__)


class Cluster:
    """A connection to a Dask scheduler, whose workers see the same files under the same paths.

    Pass it to `Detector.fit` as `cluster`, or call `score` and `build_features`.

    Parameters
    ----------
    address
        The scheduler's address, such as ``tcp://10.0.0.1:8786``.
    """

    def __init__(self, address: str) -> None:
        self._workers = Workers(address)

    def close(self) -> None:
        """Disconnect from the scheduler."""
        self._workers.client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def score(
        self,
        model: Detector | Folder,
        data: Data,
        output: Folder,
        *,
        history: Data | None = None,
        labels: Data | None = None,
        join: JoinData | None = None,
        cold_start: bool = False,
        keep: Sequence[str] = (),
        alerts_only: bool = False,
        rules: RuleSource | None = None,
        let_through: float | None = None,
    ) -> int:
        """Write what `Detector.score` gives to a Parquet file, and return its number of rows.

        Parameters
        ----------
        model
            A fitted detector, or its folder.
        output
            The file to write.
        data, history, labels, join, cold_start, keep, alerts_only, rules, let_through
            As in `Detector.score`, but as paths.
        """
        fitted = as_detector(model).fitted_model().with_rules(rules).letting_through(let_through)
        needed_history = history if fitted.coverage else None
        lookups = lookups_for(fitted.schema, join, [*as_list(keep), *fitted.rule_sources])
        files = RemoteFiles.of(self._workers, fitted.schema, data, needed_history, labels, lookups)
        work = partial(
            tasks.score, fitted, cold_start=cold_start, keep=as_list(keep), alerts_only=alerts_only
        )
        if alerts_only:
            return self._write(files, work, partial(tasks.review_queue, fitted.schema), output)
        return self._write(files, work, in_input_order, output)

    def build_features(
        self,
        data: Data,
        output: Folder,
        *,
        labels: Data | None = None,
        join: JoinData | None = None,
        **hints: Any,
    ) -> int:
        """Write what `fraudsieve.build_features` gives to a Parquet file, and return its rows.

        Parameters
        ----------
        output
            The file to write.
        data, labels, join, **hints
            As in `fraudsieve.build_features`, but as paths.
        """
        loaded = self.load_log(data, Hints(**hints), labels, None, join)
        plan = explore.derived_plan(loaded.log, loaded.usable)
        work = partial(tasks.features, plan, loaded.log.schema)
        return self._write(loaded.log.files, work, in_input_order, output)

    def load_log(
        self,
        data: Data,
        hints: Hints,
        labels: Data | None,
        earlier: Schema | None,
        join: JoinData | None,
    ) -> LoadedLog[RemoteLog]:
        """Read a log for `Detector.fit`. Only its times, amounts and labels come to the client."""
        if hints.rates:
            hints = replace(hints, rates=str(Path(hints.rates).absolute()))
        label_paths = None if labels is None else absolute_paths(labels)
        findings = self._workers.run(
            _examine_sample,
            parquet_paths(data),
            hints,
            label_paths,
            earlier,
            read_side_tables(join),
        )
        files = RemoteFiles.of(
            self._workers,
            findings.reading_schema,
            data,
            None,
            labels,
            findings.lookups,
            findings.row_filter,
        )
        findings = findings._replace(label_notes=files.label_file.notes)
        log = RemoteLog.of(files, self._workers)
        return finish_loading(log, files.data_rows, files.set_aside, findings, hints)

    def _write(
        self, files: RemoteFiles, work: tasks.PeriodWork, finish: tasks.Finish, output: Folder
    ) -> int:
        """Let each period be written as a draft, and one worker join them."""
        path = Path(output).absolute()
        if path.suffix.lower() != ".parquet":
            raise InputError(
                "A cluster writes Parquet. Give an output whose name ends in .parquet."
            )
        check_destination(path, [".parquet"], files.paths)
        periods = files.periods(self._workers.count)
        with draft_folder(path) as folder:
            drafts = []
            for draft in self._workers.map(
                partial(tasks.write_period, work, files, folder), periods
            ):
                drafts.append(draft)
                logger.info("  period %d of %d", len(drafts), len(periods))
            joined = self._workers.run(tasks.join_periods, drafts, finish, folder)
            rows: int = scan_draft(joined).select(pl.len()).collect().item()
            with (
                joined.open("rb") as source,
                replacing(path) as target,
            ):  # so that the client owns it
                shutil.copyfileobj(source, target)
        return rows


def _examine_sample(
    paths: list[Path],
    hints: Hints,
    labels: list[Path] | None,
    earlier: Schema | None,
    sides: list[SideTable],
) -> Findings:
    tables, is_whole = sample(scan_tables(paths, like=earlier.names if earlier else ()))
    return examine(tables, hints, labels, earlier, sides, whole=is_whole).findings
