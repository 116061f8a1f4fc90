"""Running tasks on Dask, on workers that are there and that compute as the client does."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from importlib import import_module, metadata
from typing import Any, TypeVar

from fraudsieve.errors import InputError, missing_extra

T = TypeVar("T")

SECONDS_WITHOUT_WORKERS = 30
_SECONDS_TO_CONNECT = 10
_SECONDS_TO_FETCH = 10
_LIBRARIES = ("polars", "numpy", "numba")

logger = logging.getLogger(__name__)


class Workers:
    """A scheduler's workers. A task whose worker dies is run again by another."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise missing_extra("A cluster needs Dask", "cluster") from None
        self._address = address
        self._lost_task = (distributed.KilledWorker, distributed.client.FutureCancelledError)
        try:
            self.client: Any = distributed.Client(
                address, timeout=_SECONDS_TO_CONNECT, set_as_default=False
            )
        except (OSError, ValueError):
            cause = f"No Dask scheduler answers at {address}."
            raise InputError(f"{cause} Start one: dask scheduler") from None
        try:
            self._wait_for_a_worker()
            self._check_every_worker()
        except BaseException:
            self.client.close()
            raise
        self.count = max(len(self.client.nthreads()), 1)

    def run(self, work: Callable[..., T], *arguments: Any) -> T:
        """Call a function on one worker."""
        return next(self._results([partial(work, *arguments)]))

    def map(self, work: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
        """Call a function on each item, and give the results in order as they come."""
        return self._results([partial(work, item) for item in items])

    def _results(self, tasks: list[Callable[[], T]]) -> Iterator[T]:
        # Dask warns of large tasks, and a model is one.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            waiting = [
                self.client.submit(partial(_run_task, versions(), task), pure=False)
                for task in tasks
            ]
        try:
            while waiting:
                result = self._fetch(waiting[0])
                del waiting[0]
                yield result
        except self._lost_task:
            cause = "The cluster lost a task for good."
            raise InputError(f"{cause} Check its workers' logs and memory.") from None
        finally:
            for future in waiting:
                future.release()

    def _fetch(self, future: Any) -> Any:
        """Get a task's result, although its worker may die between finishing and sending it."""
        seconds = _SECONDS_TO_FETCH
        while True:
            self._wait_for(future)
            try:
                return future.result(timeout=seconds)
            except TimeoutError:
                if future.status == "error":  # the task itself raised it
                    raise
                self._wait_for_a_worker()
                seconds *= 2  # a large result may just be slow

    def _wait_for(self, future: Any) -> None:
        while not future.done():
            try:
                future.exception(timeout=1)
            except TimeoutError:
                self._wait_for_a_worker()

    def _wait_for_a_worker(self) -> None:
        deadline = time.monotonic() + SECONDS_WITHOUT_WORKERS
        if not self.client.nthreads():
            logger.warning(
                "The cluster has no worker. Waiting %d s for one", SECONDS_WITHOUT_WORKERS
            )
        while not self.client.nthreads():
            if time.monotonic() > deadline:
                raise InputError(
                    f"The cluster has no worker. Start one: dask worker {self._address}"
                )
            time.sleep(0.1)

    def _check_every_worker(self) -> None:
        try:
            on_workers = self.client.run(versions)
        except (ImportError, AttributeError, RuntimeError):
            cause = "A worker cannot run this version of fraudsieve."
            raise InputError(f"{cause} Install the same one on every machine.") from None
        for on_worker in on_workers.values():
            _check_versions(versions(), on_worker)


@cache
def versions() -> dict[str, str]:
    """Get the versions of the code that decides what this process computes."""
    libraries = {name: import_module(name).__version__ for name in _LIBRARIES}
    return {"fraudsieve": metadata.version("fraudsieve"), **libraries}


def _check_versions(on_client: dict[str, str], on_worker: dict[str, str]) -> None:
    for name, version in on_client.items():
        if on_worker.get(name) != version:
            raise InputError(
                f"A worker has {name} {on_worker.get(name)} and this machine has {version}, so "
                "their results could differ. Install the same version on every machine."
            )


def _run_task(on_client: dict[str, str], task: Callable[[], T]) -> T:
    _check_versions(on_client, versions())  # the worker may have joined since the first check
    return task()
