"""Spread work over the processor's cores, and report its progress."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import cv2
from threadpoolctl import threadpool_limits

from device.errors import LipgateError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""Given a step's results as they come, its title and their number, passes the results on."""


def no_progress(results: Iterable[_Result], title: str, total: int) -> Iterable[_Result]:
    return results


@dataclass(frozen=True)
class Workers:
    pool: ProcessPoolExecutor | None = None
    """None does the work in this process."""
    progress: Progress = no_progress

    def map(
        self, title: str, work: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> list[_Result]:
        results = self.pool.map(work, items) if self.pool else map(work, items)
        return list(self.progress(results, title, len(items)))


@contextmanager
def start_workers(jobs: int | None, progress: Progress = no_progress) -> Iterator[Workers]:
    jobs = jobs or min(os.cpu_count() or 1, 8)
    if jobs == 1:
        with threadpool_limits(1):
            yield Workers(None, progress)
        return
    # Forking is unsafe once OpenCV has started its threads.
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _settle_in)
    try:
        yield Workers(pool, progress)
    except BrokenProcessPool as error:
        raise LipgateError("a worker was killed; if memory ran out, try fewer --jobs") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _settle_in() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threadpool_limits(1)
    cv2.setNumThreads(1)
