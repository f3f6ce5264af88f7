"""Where runs are trained: in this process, in worker processes on this machine, or on a Dask cluster.

A pool is a function of some work, a list of tasks, and a function to call while it waits. It calls `work(task, device)`
for each task, and yields each task with its result, or with the exception that it raised, as soon as it has ended.
"""

import math
import multiprocessing
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

import torch
from tqdm import tqdm

from ..runs.devices import find_device
from ..runs.memory import keep_freed_memory
from ..runs.stopping import Stopper

Work = Callable[..., Any]
Pool = Callable[[Work, Sequence[Any], Callable[[], object]], Iterator[tuple[Any, Any]]]
WAIT_SECONDS = 0.25
ONE_AT_A_TIME = threading.Lock()  # Runs in the threads of one process would share PyTorch's random numbers.


def worker_devices(device: str, width: int, workers: int | None = None) -> list[str]:
    """The device of each worker. By default there is a worker for each GPU, or for each core if there is no GPU."""
    found = find_device(device, width=width)
    devices = [device]
    if str(found) == "cuda" and torch.cuda.device_count() > 1:
        devices = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if workers is None:
        workers = torch.get_num_threads() if found.type == "cpu" else len(devices)
    return [devices[worker % len(devices)] for worker in range(workers)]


def best_pool(devices: list[str], device: str, to_send: object) -> AbstractContextManager[Pool]:
    """Workers, unless there would be only one, or the reader's objects in `to_send` cannot be sent to them."""
    import cloudpickle

    if len(devices) > 1:
        with suppress(pickle.PicklingError, TypeError, RuntimeError):
            cloudpickle.dumps(to_send)
            return local_pool(devices)
    return nullcontext(partial(run_here, device))


def run_here(device: str, work: Work, tasks: Sequence[Any], waiting: Callable[[], object]) -> Iterator[tuple[Any, Any]]:
    last_call = -math.inf

    def after_step(_trainer: object) -> None:
        nonlocal last_call
        if time.monotonic() - last_call >= WAIT_SECONDS:
            last_call = time.monotonic()
            waiting()

    for task in tasks:
        try:
            outcome = work(task, device, progress=after_step)
        except Exception as error:
            outcome = error
        yield task, outcome


def run_elsewhere(
    submit: Callable[[Work, Any], Future], work: Work, tasks: Sequence[Any], waiting: Callable[[], object]
) -> Iterator[tuple[Any, Any]]:
    pending = {submit(work, task): task for task in tasks}
    while pending:
        done, _ = wait(pending, WAIT_SECONDS, FIRST_COMPLETED)
        waiting()
        for future in done:
            yield pending.pop(future), future.exception() or future.result()


class Worker:
    """A process that trains one run after another. If it is killed, the next run gets a new process.

    It is loky's and not the standard library's, because loky can send it a class that was defined in a notebook.
    """

    def __init__(self, device: str, threads: int, lifeline: Connection) -> None:
        self.device = device
        self.preparation = lifeline, threads
        self.process: Any = None

    def run(self, work: Work, task: Any) -> Any:
        from loky import ProcessPoolExecutor

        if self.process is None:
            no_limit = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # loky would mistake a larger run's memory for a leak.
            self.process = ProcessPoolExecutor(1, initializer=prepare_worker, initargs=self.preparation, env=no_limit)
        if sys.platform != "win32":  # A new process inherits this, so that Ctrl-C cannot break into its imports.
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return self.process.submit(work, task, self.device).result()
        except BrokenProcessPool:
            self.close()
            raise RuntimeError("its process ended before the run did; run this again to resume it") from None

    def close(self) -> None:
        if self.process is not None:
            self.process.shutdown()
        self.process = None


@contextmanager
def local_pool(devices: list[str]) -> Iterator[Pool]:
    """A worker on each of `devices`. If this process is interrupted or killed, the workers save their runs and end."""
    lifeline, our_end = multiprocessing.Pipe(duplex=False)
    threads_each = max(torch.get_num_threads() // len(devices), 1)
    workers = [Worker(device, threads_each, lifeline) for device in devices]
    free: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        free.put(worker)

    def run_on_free_worker(work: Work, task: Any) -> Any:
        worker = free.get()
        try:
            return worker.run(work, task)
        finally:
            free.put(worker)

    with Stopper() as stopper, lifeline, our_end, ThreadPoolExecutor(len(workers)) as threads:
        try:
            stopper.release()  # `kill` now waits for the workers to save, as Ctrl-C does.
            yield partial(run_elsewhere, lambda work, task: threads.submit(run_on_free_worker, work, task))
        except BaseException:
            threads.shutdown(wait=False, cancel_futures=True)
            our_end.close()
            raise
        finally:
            threads.shutdown()
            for worker in workers:
                worker.close()
            # This call forgets the ended processes. A `kill` would otherwise report their semaphores as leaked.
            multiprocessing.active_children()


def prepare_worker(lifeline: Connection, threads: int) -> None:
    """A worker ignores Ctrl-C. When its parent's end of the lifeline closes, it gets a `kill`, on which it saves."""

    def end_with_parent() -> None:
        with suppress(OSError):
            lifeline.poll(None)
        signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    torch.set_num_threads(threads)
    keep_freed_memory()
    tqdm.set_lock(threading.RLock())  # Its own lock is a semaphore, which Python reports as leaked after a `kill`.
    threading.Thread(target=end_with_parent, daemon=True).start()


@contextmanager
def cluster_pool(address: str, device: str) -> Iterator[Pool]:
    """Dask hands a lost worker's run to another worker, which resumes it from the shared folder."""
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError('a scheduler needs Dask: install the extra "cluster", as docs/install.md says') from error
    with Client(address, timeout=15, set_as_default=False) as client:
        executor = client.get_executor(pure=False)
        yield partial(run_elsewhere, lambda work, task: executor.submit(run_on_dask_worker, work, task, device))


def run_on_dask_worker(work: Work, task: Any, device: str) -> Any:
    keep_freed_memory()
    with ONE_AT_A_TIME:
        return work(task, device)
