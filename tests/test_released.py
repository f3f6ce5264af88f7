"""What release 0.1 offered, and the runs that it saved. fixtures/make_released.py wrote both down."""

import json
import shutil
from pathlib import Path

import pytest
import torch

import lmlib

FIXTURES = Path(__file__).parent / "fixtures"
RELEASED = json.loads((FIXTURES / "released.json").read_bytes())


class Deeper(lmlib.LSTMLanguageModel):
    def __init__(self, vocab, width, dropout, layers=3):
        super().__init__(vocab, width, dropout, layers)


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "format-1", tmp_path / "saved"))


@pytest.mark.parametrize("name", RELEASED["runs"])
def test_a_format_1_run_opens_under_its_name_and_scores_as_it_did(saved, name):
    run, expected = lmlib.Run(name), RELEASED["runs"][name]
    model = run.load_model(architecture=Deeper) if name == "own-class" else lmlib.load_model(name)
    assert run.settings.run_name() == expected["name"]
    assert lmlib.evaluate(model, run.load_corpus().test).perplexity == pytest.approx(expected["perplexity"], rel=1e-6)


@pytest.mark.parametrize("name", ["cut-off", "finished", "afresh"])
def test_training_ends_where_the_release_did(saved, name):
    """To within what another processor's rounding may add."""
    finished = lmlib.Run(FIXTURES / "format-1" / "finished")
    options = finished.settings.changes() if name == "afresh" else {}
    run = lmlib.train(out=name, resume=True, progress=False, **options)
    assert run.history.finished
    for ours, theirs in zip(run.history.epochs()[::2], finished.history.epochs()[::2], strict=True):
        assert ours == pytest.approx(theirs, rel=1e-4)
    torch.testing.assert_close(run.load_model().state_dict(), finished.load_model().state_dict(), rtol=0, atol=1e-4)


def test_a_format_1_run_of_a_readers_class_resumes(saved):
    run = lmlib.train(out="own-class", resume=True, architecture=Deeper, progress=False)
    assert run.history.finished and len(run.load_model(architecture=Deeper).layers) == 3
