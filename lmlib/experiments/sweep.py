"""Many runs from one grid, on this machine's cores or GPUs, or on a Dask cluster."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import as_completed
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from ..data.corpus import Corpus
from ..data.files import user_path
from ..data.sources import SOURCES
from ..training.launch import corpus_for, train
from ..training.runs import SETTINGS, Run, default_folder, folder_for, open_run
from ..training.settings import Settings
from ..training.storage import read_json, write_json
from .grids import read_grid
from .pool import Submit, local_pool
from .records import Record, make_record

_ONE_AT_A_TIME = threading.Lock()  # runs in one process would share PyTorch's random numbers


def sweep(
    grid: str | Path,
    records: str | Path | None = None,
    runs: str | Path | None = None,
    workers: int | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    report: Callable[[str], None] = print,
) -> dict[str, str]:
    """Run, or resume, each run of `grid` that has no record yet. Returns the error of each that failed, by name."""
    planned = read_grid(grid)
    if workers is not None and (workers < 1 or scheduler):
        raise ValueError("workers must be at least 1, and is for the local pool: a cluster brings its own")
    folder = user_path(grid).parent / "records" if records is None else user_path(records)
    paths = {settings: folder / f"{settings.run_name()}.json" for settings in planned}
    missing = [settings for settings in planned if not _is_recorded(paths[settings], settings, runs)]
    report(f"{len(planned)} runs in the grid, {len(planned) - len(missing)} already recorded in {folder}")
    failures: dict[str, str] = {}
    if not missing:
        return failures
    with _cluster(scheduler, device) if scheduler else local_pool(run_and_record, workers, device) as submit:
        folder.mkdir(parents=True, exist_ok=True)
        futures = {submit(settings, default_folder(settings, runs).resolve()): settings for settings in missing}
        for future in as_completed(futures):
            name = futures[future].run_name()
            try:
                record = future.result()
                write_json(paths[futures[future]], record)
                report(f"done: {name}, validation perplexity {record['scores']['valid']['perplexity']:.2f}")
            except Exception as error:
                failures[name] = str(error) or type(error).__name__
                report(f"failed: {name}: {failures[name]}")
    return failures


def run_and_record(settings: Settings, folder: Path, device: str) -> Record:
    with _ONE_AT_A_TIME:
        options, corpus = asdict(settings), _corpus_of(settings)
        del options["corpus"]
        run = train(corpus, folder_for(corpus, folder), resume=True, device=device, progress=False, **options)
        return make_record(run, corpus, device)


def _corpus_of(settings: Settings) -> Corpus:
    return corpus_for(settings, open_run(settings.start_from).vocab if settings.start_from else None, None)


def _is_recorded(path: Path, settings: Settings, runs: str | Path | None) -> bool:
    if not path.exists():
        return False
    record = None
    with suppress(ValueError):
        record = read_json(path)
    if not isinstance(record, dict) or "scores" not in record:
        raise ValueError(f"{path} is not a whole record: delete it, and the sweep will write it again")
    fingerprint, folder = record.get("corpus_fingerprint"), default_folder(settings, runs)
    if fingerprint is None and (folder / SETTINGS).exists():  # lmlib 0.1 kept it only in the run
        fingerprint = Run(folder).corpus_fingerprint
    is_own = settings.corpus not in SOURCES and Path(settings.corpus).exists()
    if fingerprint and is_own and fingerprint != _corpus_of(settings).fingerprint():
        raise ValueError(
            f"{settings.corpus} has changed since {path} was recorded: to train on the new text, "
            "name another folder with --records, or delete the old records"
        )
    return True


@contextmanager
def _cluster(address: str, device: str) -> Iterator[Submit]:
    """Dask hands a lost worker's run to another, which resumes it from the shared folder."""
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError('a scheduler needs Dask: in the lmlib folder, pip install ".[cluster]"') from error
    with Client(address, timeout=15, set_as_default=False) as client:
        executor = client.get_executor(pure=False)
        yield lambda settings, folder: executor.submit(run_and_record, settings, folder, device)
