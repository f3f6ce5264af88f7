"""Run by test_devices.py, in a process of its own, which names the device in TESTED_DEVICE."""

import os

import pytest
import torch

import lmlib
from lmlib.experiments.records import make_record

if os.environ["TESTED_DEVICE"] == "pretend":
    from pretend_device import DEVICE
else:
    DEVICE = torch.device(os.environ["TESTED_DEVICE"], 0)


@pytest.fixture(autouse=True)
def auto_is_the_device(monkeypatch):
    for module in ("launch", "runs"):
        monkeypatch.setattr(
            f"lmlib.training.{module}.choose_device", lambda name: torch.device(name.replace("auto", str(DEVICE)))
        )


def test_the_device_refuses_a_mixture():
    with pytest.raises(RuntimeError, match="two devices"):
        torch.ones(2).to(DEVICE) + torch.ones(2)


@pytest.mark.parametrize(
    ("architecture", "penalty", "preset"),
    [
        ("lstm", "center", "small"),
        ("lstm", "angle", "quick"),
        ("gru", "plain-center", "quick"),
        ("transformer", "shrinkage", "small"),
        ("transformer", "center", "quick"),
    ],
)
def test_training_resuming_scoring_and_sampling(train_tiny, tiny_corpus, tmp_path, architecture, penalty, preset):
    options = {"architecture": architecture, "penalty": penalty, "preset": preset, "dropout": 0, "epochs": 2}
    options |= {"learning_rate": 0.02, "samples": 4} if preset == "quick" else {"learning_rate": 1}
    train_tiny(tmp_path, device="auto", max_steps=3, **options)
    run, on_cpu = train_tiny(tmp_path, device="auto", resume=True, **options), train_tiny(**options)
    assert [entry["device"] for entry in run.history.environments] == [DEVICE.type]
    model = run.load_model()
    assert model.decoder_bias.device == DEVICE
    ours, theirs = make_record(run, tiny_corpus), make_record(on_cpu, tiny_corpus, "cpu")
    assert ours["scores"]["test"] == pytest.approx(theirs["scores"]["test"], rel=1e-3)
    assert len(lmlib.generate(model, "w1", words=3).split()) == 4
    assert lmlib.evaluate(lmlib.SlidingWindow(model, 4), tiny_corpus.test).tokens == len(tiny_corpus.test)


def test_a_run_moves_between_devices_and_starts_another(train_tiny, tmp_path):
    options = {"preset": "quick", "learning_rate": None, "penalty": "center", "resume": True}
    for device, steps in (("cpu", 2), ("auto", 4), ("cpu", 7)):
        run = train_tiny(tmp_path, device=device, max_steps=steps, **options)
    assert [entry["device"] for entry in run.history.environments] == ["cpu", DEVICE.type, "cpu"]
    assert train_tiny(start_from=run, device="auto", epochs=1).history.finished


def test_a_command_recorded_in_bfloat16_runs_in_float32(train_tiny):
    with pytest.warns(UserWarning, match=f"on {DEVICE.type} in float32"):
        run = train_tiny(precision="bfloat16", device="auto", max_steps=1)
    assert (run.settings.precision, run.history.environments[0]["precision"]) == ("bfloat16", "float32")
