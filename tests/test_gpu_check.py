"""`make gpu-check` tells a fault when there is one. Only a GPU can run it in earnest."""

import pytest
import torch

import lmlib
from lmlib.cli import build_parser
from scripts import check_gpu

PARTS = {
    "Sound": ["-c", "print('all is well')"],
    "Broken": ["-c", "raise RuntimeError('no kernel image')"],
    "Hung": ["-c", "import time; time.sleep(600)"],
}


def test_the_report_goes_on_after_a_part_that_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(check_gpu, "commands", lambda device: {name: PARTS[name] for name in ("Broken", "Sound")})
    assert not check_gpu.check(torch.device("cpu"), tmp_path / "new/report.txt")
    report = (tmp_path / "new/report.txt").read_text(encoding="utf-8")
    for words in (torch.__version__, "Broken: FAILED", "no kernel image", "Sound: passed", "all is well", "1 of 2"):
        assert words in report


def test_a_part_that_hangs_is_stopped():
    assert check_gpu.run(PARTS["Hung"], 0.5) == ("OUT OF TIME", "")


def test_the_commands_that_a_gpu_would_get_exist():
    commands = check_gpu.commands("cuda")
    assert all((check_gpu.ROOT / word).is_file() for word in commands["Tests"] if word.endswith(".py"))
    for size in ("small", "large"):
        options = build_parser().parse_args(commands[f"Benchmark, {size}"][2:])
        assert (options.device, options.preset) == ("cuda", size)


def test_scores_that_differ_by_more_than_rounding_fail(monkeypatch):
    answers = iter([torch.full([9], -4.0), torch.full([9], -4.000001), torch.full([9], -4.0), torch.full([9], -4.001)])
    monkeypatch.setattr(lmlib, "log_probs", lambda model, tokens: next(answers))
    check_gpu.compare_scores("cpu")
    with pytest.raises(AssertionError, match="rounding"):
        check_gpu.compare_scores("cpu")


def test_the_runs_that_are_compared_take_gentle_steps(tiny_folder, monkeypatch):
    """With large ones, a GPU's rounding would fail the check."""
    train, runs = lmlib.train, []

    def train_tiny(**options):
        runs.append(train(**options, corpus=str(tiny_folder), width=8, columns=2, num_steps=4))
        return runs[-1]

    monkeypatch.setattr(lmlib, "train", train_tiny)
    check_gpu.compare_resumed("cpu")
    usual = lmlib.Settings(preset=runs[0].settings.preset)
    assert runs[0].settings.learning_rate < usual.learning_rate / 10


def test_a_resumed_run_passes_unless_it_lost_its_random_numbers(tiny_folder, monkeypatch):
    train = lmlib.train
    sizes = {"corpus": str(tiny_folder), "width": 8, "columns": 2, "num_steps": 4}
    monkeypatch.setattr(lmlib, "train", lambda **options: train(**options, **sizes))
    check_gpu.compare_resumed("cpu")
    monkeypatch.setattr(torch, "set_rng_state", lambda state: None)
    with pytest.raises(AssertionError, match="its own way"):
        check_gpu.compare_resumed("cpu")
