"""Saving all that a trainer is, so that it can go on as if it had never stopped."""

import ast
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from torch import Tensor

from ..models.architectures import map_state
from .randomness import random_state, set_random_state
from .runs import CHECKPOINT, HISTORY, WEIGHTS, History, Run
from .state import TrainingState
from .storage import read_tensors, write_json, write_tensors


def save(trainer: TrainingState, folder: Path) -> None:
    """The checkpoint is one file, written first. Weights and history follow from it, so a kill between them is safe."""
    trainer.check_weights()
    carried: dict[str, Tensor] = {}

    def number(tensor: Tensor) -> int:
        carried[str(len(carried))] = tensor
        return len(carried) - 1

    layout = map_state(number, trainer.state)  # the state's lists and tuples, with a number for each tensor
    moments = trainer.optimizer.state_dict()["state"]
    groups = {
        "model": trainer.model.state_dict(),
        "best": trainer.best_weights,
        "penalty": {} if trainer.penalty is None else trainer.penalty.state_dict(),
        "state": carried,
        "random": random_state(trainer.device) | {"samples": trainer.sampler.get_state()},
        **{f"optimizer/{index}": members for index, members in moments.items()},
    }
    tensors = {f"{group}/{name}": tensor for group, members in groups.items() for name, tensor in members.items()}
    notes = {"history": asdict(trainer.history), "learning_rate": trainer.learning_rate, "recent": trainer.recent}
    with uninterrupted():
        write_tensors(folder / CHECKPOINT, tensors, notes | {"state": repr(layout)})
        publish(trainer, folder)


def publish(trainer: TrainingState, folder: Path) -> None:
    """Write the history, and the best weights: an epoch's, unless the run has just validated better within one."""
    kept = trainer.history.kept()
    use_latest = kept is None or kept["step"] == trainer.history.steps
    write_tensors(folder / WEIGHTS, trainer.model.state_dict() if use_latest else trainer.best_weights)
    write_json(folder / HISTORY, asdict(trainer.history))


def restore(trainer: TrainingState, folder: Path) -> None:
    """Take up the folder's checkpoint, if the run got as far as saving one."""
    if not (folder / CHECKPOINT).exists() and not (folder / WEIGHTS).exists():
        return
    if not (folder / CHECKPOINT).exists() and (history := Run(folder).history).steps >= trainer.last_step:
        trainer.model.load_state_dict(read_tensors(folder / WEIGHTS)[0])
        trainer.history = history  # there is nothing left to train, so nothing else is needed
        return
    tensors, notes = read_tensors(folder / CHECKPOINT)

    def group(prefix: str) -> dict[str, Tensor]:
        return {name.removeprefix(f"{prefix}/"): tensors[name] for name in tensors if name.startswith(f"{prefix}/")}

    try:
        trainer.model.load_state_dict(group("model"))
        if trainer.penalty is not None:
            trainer.penalty.load_state_dict(group("penalty"))
        moments = {index: group(f"optimizer/{index}") for index in range(len(trainer.optimizer.param_groups))}
        trainer.optimizer.load_state_dict(trainer.optimizer.state_dict() | {"state": moments})
        trainer.history = History(**notes["history"])
        trainer.learning_rate, trainer.recent = notes["learning_rate"], notes["recent"]
        trainer.best_weights = group("best")
        carried, random = group("state"), group("random")
        # literal_eval reads numbers and brackets, and runs nothing. Format 1 had no layout: its state was a list.
        layout = ast.literal_eval(notes["state"]) if "state" in notes else list(range(len(carried)))
        trainer.state = map_state(lambda index: carried[str(index)].to(trainer.device), layout)
        set_random_state(random, trainer.device)
        if trainer.is_estimate:
            trainer.sampler.set_state(random["samples"])
    except (KeyError, TypeError, ValueError, SyntaxError, RuntimeError) as error:
        raise ValueError(
            f"{folder / CHECKPOINT} does not fit this run's model and penalty. Nothing was changed"
        ) from error
    publish(trainer, folder)


@contextmanager
def saved_on_interrupt(trainer: TrainingState, folder: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as interrupt:
        save(trainer, folder)
        advice = (
            f"Interrupted at step {trainer.history.steps:,} of {trainer.last_step:,}. "
            f"The run is saved in {folder}: to go on, run this again with resume=True."
        )
        interrupt.add_note(advice)
        interrupt._render_traceback_ = lambda: [advice]  # type: ignore[attr-defined]  # what Jupyter shows instead
        raise


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C, or a kernel's interrupt, until the block ends, so that no half-made update is ever saved."""
    if threading.current_thread() is not threading.main_thread():  # only the main thread gets signals
        yield
        return
    held: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if held:
        signal.raise_signal(signal.SIGINT)
