"""`lmlib.train_together`: a few runs side by side, each on a core of its own."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..runs.folders import HISTORY, Job, Run, holds_run
from ..runs.history import History
from ..runs.launch import Progress, prepare_job, run_job
from ..runs.progress import describe_validation, progress_stream
from ..runs.stopping import advising
from .pool import best_pool, worker_devices


class NamedJob(NamedTuple):
    name: str
    job: Job
    folder: Path


def train_together(
    runs: Mapping[str, Mapping[str, Any]],
    *,
    device: str = "auto",
    progress: bool | Callable[[str, History], object] = True,
    **options: Any,
) -> dict[str, Run]:
    """Start or resume each run, with its own options for `lmlib.train` laid over the shared `options`.

    One small run gains little from a second thread, so this is quicker than training one run after another.
    `progress` is a line for each validation, nothing, or your own function of a run's name and its `History`.
    """
    if not isinstance(runs, Mapping) or not runs or not all(isinstance(each, Mapping) for each in runs.values()):
        raise ValueError('name each run and its options, as in {"baseline": {}, "center loss": {"penalty": "center"}}')
    jobs: list[NamedJob] = []
    for name, changes in runs.items():
        arguments = {**options, **changes}
        out = arguments.pop("out", None)
        job, folder = prepare_job(arguments, out, resume=True)
        if folder.resolve() in [other.folder for other in jobs]:
            raise ValueError(f"{name!r} would be saved in another run's folder: give it other options, or its own out")
        jobs.append(NamedJob(name, job, folder.resolve()))

    show = ValidationPrinter() if progress is True else progress
    last_written: dict[str, int] = {}

    def show_news() -> None:
        """A run writes its history whenever it saves, and that is how we hear from it."""
        for name, _, folder in jobs:
            written = (folder / HISTORY).stat().st_mtime_ns if (folder / HISTORY).exists() else None
            if callable(show) and written is not None and written != last_written.get(name):
                last_written[name] = written
                show(name, Run(folder).history)

    unfinished = [each for each in jobs if not (holds_run(each.folder) and Run(each.folder).is_finished)]
    devices = worker_devices(device, max(each.job.settings.width for each in jobs))[: len(unfinished)]
    advice = "Interrupted. The runs are saved: to go on, run this again."
    with advising(advice), best_pool(devices, device, [each.job.own for each in jobs]) as pool:
        for _, outcome in pool(resume_job, jobs, show_news):
            if isinstance(outcome, Exception):
                raise outcome
            show_news()
    return {name: Run(folder) for name, _, folder in jobs}


def resume_job(named: NamedJob, device: str, progress: Progress = False) -> None:
    run_job(named.job, named.folder, True, device, progress)


class ValidationPrinter:
    def __init__(self) -> None:
        self.printed: dict[str, int] = {}

    def __call__(self, name: str, history: History) -> None:
        for entry in history.validations[self.printed.get(name, 0) :]:
            print(f"{name} | {describe_validation(entry)}", file=progress_stream())
        self.printed[name] = len(history.validations)
