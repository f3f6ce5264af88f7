"""`lmlib.study`, as a reader uses it."""

import csv
from functools import partial

import nbformat
import pytest
import torch
import torch.nn.functional as F
from nbclient import NotebookClient
from torch import nn

import lmlib
from lmlib.experiments.records import load_records, perplexity_of
from lmlib.runs import planning
from lmlib.runs.fingerprints import fingerprint
from lmlib.runs.trainer import Trainer


class Nothing(nn.Module):
    def forward(self, h, y):
        return 0 * h.sum()


class NoisyNothing(nn.Module):
    """Its parameters and random numbers must not move the baseline's."""

    def __init__(self, num_classes, dim):
        super().__init__()
        self.centers = nn.Parameter(torch.randn(num_classes, dim))

    def forward(self, h, y):
        return 0 * (h - self.centers[y] + torch.randn_like(h)).sum()


class Noisy(NoisyNothing):
    def forward(self, h, y):
        return (h - self.centers[y] + torch.randn_like(h)).square().mean()


class Detached(nn.Module):
    def forward(self, h, y):
        return h.detach().square().mean()


class Stateful(nn.Module):
    """It makes a buffer when it is first called, and keeps more state in a plain tensor and a number."""

    def __init__(self):
        super().__init__()
        self.total, self.calls = torch.zeros(()), 0

    def forward(self, h, y):
        if not hasattr(self, "mean"):
            self.register_buffer("mean", torch.zeros(h.shape[1]))
        self.mean = 0.9 * self.mean + 0.1 * h.detach().mean(0)
        self.total += h.detach().abs().mean()
        self.calls += 1
        return (h - self.mean).square().mean() * (1 + self.total) * self.calls**0.5


class Broken(nn.Module):
    def forward(self, h, y):
        return h.sum() / 0


@pytest.fixture
def study(tiny_settings, tmp_path):
    def run(penalties=None, weights=(1,), seeds=1, out="study", **options):
        options = tiny_settings | {"device": "cpu", "progress": False} | options
        return lmlib.study(penalties, weights, seeds, tmp_path / out, **options)

    return run


@pytest.fixture
def steps(monkeypatch):
    """The settings of each training step that is taken. A run has 18."""
    taken, advance = [], Trainer.advance
    monkeypatch.setattr(Trainer, "advance", lambda self, *step: taken.append(self.settings) or advance(self, *step))
    return taken


def test_a_readers_file_is_cut_into_tokens_once_for_all_the_runs(study, monkeypatch):
    loads, load_corpus = [], planning.load_corpus
    monkeypatch.setattr(planning, "load_corpus", lambda *args, **cut: loads.append(args) or load_corpus(*args, **cut))
    for calls in (1, 2):  # The second call finds every run recorded, and checks the records against the file.
        study({"mine": Nothing}, seeds=2)
        assert len(loads) == calls


def as_csv(findings, folder):
    findings.to_csv(folder / "found.csv")
    with (folder / "found.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_it_chooses_on_validation_and_pairs_fresh_seeds(study, train_tiny, tiny_corpus, tmp_path):
    def score(split, **options):
        return lmlib.evaluate(train_tiny(resume=True, **options).load_model("cpu"), split).perplexity

    best = min([0.1, 1, 30], key=lambda weight: score(tiny_corpus.valid, penalty="shrinkage", weight=weight))
    after = {seed: score(tiny_corpus.test, penalty="shrinkage", weight=best, seed=seed) for seed in (2, 3, 4)}
    changes = {seed: 100 * (after[seed] / score(tiny_corpus.test, seed=seed) - 1) for seed in after}

    findings = study({"by name": "shrinkage", "by class": lmlib.ShrinkageLoss}, weights=[30, 1, 0.1], seeds=3)
    header, *rows = as_csv(findings, tmp_path)
    assert header == ["penalty", "weight", "seeds", "change", "low", "high"]
    for row, (_, *cells) in zip(findings.rows, rows, strict=True):
        assert row.change.by_seed == pytest.approx(changes)
        assert list(map(float, cells)) == [best, 3, row.change.mean, *row.change.interval]


@pytest.mark.parametrize("preset", ["small", "quick"])
def test_a_penalty_that_does_nothing_gets_exactly_zero(study, tmp_path, preset):
    options = {"preset": preset, "dropout": 0.3, "learning_rate": None}
    findings = study({"plain": Nothing(), "noisy": NoisyNothing}, seeds=2, **options)
    assert [row[2:] for row in as_csv(findings, tmp_path)[1:]] == [["2", "0.0", "0.0", "0.0"]] * 2
    assert "cannot tell" in repr(findings)


def test_an_arm_is_any_set_of_options_and_needs_no_search(study, steps, train_tiny, tiny_corpus, tmp_path):
    arms = {"gru": {"architecture": "gru"}, "rmsprop": {"optimizer": partial(torch.optim.RMSprop, lr=0.01)}}
    arms["center"] = {"penalty": "center", "weight": 2}
    findings = study(arms=arms, seeds=3, learning_rate=None)
    assert len(steps) == 4 * 3 * 18

    def score(**options):
        model = train_tiny(resume=True, learning_rate=None, **options).load_model()
        return lmlib.evaluate(model, tiny_corpus.test).perplexity

    for row, arm in zip(findings.rows, arms.values(), strict=True):
        changes = {seed: 100 * (score(seed=seed, **arm) / score(seed=seed) - 1) for seed in (2, 3, 4)}
        assert row.change.by_seed == pytest.approx(changes)
    cells = [row[:3] for row in as_csv(findings, tmp_path)[1:]]
    assert cells == [["gru", "", "3"], ["rmsprop", "", "3"], ["center", "2.0", "3"]]


def test_an_own_loss_is_compared_with_a_baseline_that_also_has_the_exact_softmax(study):
    arms = {"same": {"loss": F.cross_entropy}, "smooth": {"loss": partial(F.cross_entropy, label_smoothing=0.3)}}
    same, smooth = study(arms=arms, seeds=2, preset="quick", learning_rate=None, precision="auto").rows
    assert same.change.interval == (0, 0) != smooth.change.interval


def test_the_baseline_may_have_a_penalty(study):
    arms = {"without": {"penalty": "none"}, "same": {}}
    without, same = study(arms=arms, penalty="center", weight=3, alpha=0.2).rows
    assert same.change.mean == 0 != without.change.mean


@pytest.mark.parametrize("weight", [1, 1e39])
def test_an_edit_to_one_of_lmlibs_own_penalties_is_trained_again(study, steps, monkeypatch, tmp_path, weight):
    before = study({"a": "shrinkage"}, [weight])
    monkeypatch.setattr(lmlib.ShrinkageLoss, "forward", lambda self, h, y: h.new_zeros(()))
    steps.clear()
    study({"a": "shrinkage"}, [weight])
    assert {settings.penalty for settings in steps} == {"shrinkage"}
    assert len(list((tmp_path / "study" / "records" / "outdated").iterdir())) == 1
    monkeypatch.undo()
    assert study({"a": "shrinkage"}, [weight]) == before


def test_a_source_that_was_trained_further_makes_new_runs(study, train_tiny, tmp_path):
    def baseline_after(steps):
        source = train_tiny(tmp_path / "source", max_steps=steps, resume=True)
        study({"a": "shrinkage"}, start_from=source, epochs=1, learning_rate=1e-3)
        return perplexity_of(load_records(tmp_path / "study" / "records")[0], "test")

    assert baseline_after(1) != baseline_after(18)


def test_the_rest_of_a_study_keeps_to_the_precision_that_it_began_in(study, monkeypatch, tmp_path):
    for native, seeds in ((False, 1), (True, 2)):
        monkeypatch.setattr("lmlib.runs.precision.has_native_bfloat16", lambda native=native: native)
        study({"a": "shrinkage"}, seeds=seeds, precision="auto")
    assert [record["precision"] for record in load_records(tmp_path / "study" / "records")] == ["float32"] * 4


def test_each_run_gets_a_fresh_penalty_and_the_readers_is_left_alone(study, tiny_corpus):
    mine = Noisy(len(tiny_corpus.vocab), 8)
    before = fingerprint(mine)
    (alone,) = study({"mine": mine}, seeds=3, out="alone").rows
    (later,) = study({"mine": mine}, weights=[1, 1e3], seeds=3, out="later").rows
    assert alone.change == later.change and fingerprint(mine) == before


@pytest.mark.parametrize(("stop", "penalty"), [(1, Noisy), (25, Noisy), (36, Noisy), (25, Stateful), (60, Stateful())])
def test_it_goes_on_after_an_interrupt_and_takes_no_step_twice(study, steps, monkeypatch, stop, penalty):
    undisturbed = study({"mine": penalty}, seeds=2, out="undisturbed")
    steps.clear()
    is_due = Trainer.validation_is_due

    def interrupt(trainer):
        if len(steps) == stop:
            raise KeyboardInterrupt
        return is_due(trainer)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match=r"to go on, run this again\.$"):
        patch.setattr(Trainer, "validation_is_due", interrupt)
        study({"mine": penalty}, seeds=2)
    assert study({"mine": penalty}, seeds=2) == undisturbed == study({"mine": penalty}, seeds=2)
    assert len(steps) == 4 * 18


def test_a_diverged_arm_is_shown_and_the_others_finish(study, steps, tmp_path):
    arguments = {"broken": Broken, "center": "center"}, {"broken": [1, 2], "center": [1, 1e39]}, 2
    findings = study(*arguments)
    assert [(row.weight, row.remark.split(";")[0]) for row in findings.rows] == [
        (None, "diverged at weight 1, 2"),
        (1, "diverged at weight 1e+39"),
    ]
    broken, center = as_csv(findings, tmp_path)[1:]
    assert broken == ["broken", "", "0", "", "", ""] and all(center)
    assert "<td" in (html := findings.table()._repr_html_()) and ">diverged<" in html
    steps.clear()
    assert study(*arguments) == findings and not steps


def test_one_seed_that_diverges_is_not_averaged_away(study):
    class Unlucky(nn.Module):
        def __init__(self):
            super().__init__()
            self.divisor = float(torch.initial_seed() != 3)

        def forward(self, h, y):
            return h.square().mean() / self.divisor

    (row,) = study({"mine": Unlucky}, seeds=3).rows
    assert (row.change, row.remark) == (None, "diverged on seed 3")


def test_a_diverged_baseline_is_an_error(study):
    with pytest.raises(FloatingPointError, match="the baseline diverged"):
        study({"mine": Nothing}, learning_rate=1e6)


def test_names_stay_text(study, tmp_path):
    names = ["=1+1", "+a", "-a", "@a", "\t=a", 'λ, "b"\n<b>$x^$']
    findings = study(dict.fromkeys(names, "shrinkage"))
    assert [row[0] for row in as_csv(findings, tmp_path)[1:]] == [*(f"'{name}" for name in names[:-1]), names[-1]]
    assert "<b>" not in findings.table()._repr_html_()
    assert "image/png" in findings.figure()._repr_mimebundle_()[0]


def test_progress_counts_only_the_runs_that_are_left(study, capsys):
    study({"a": "shrinkage"}, weights=[1, 2], seeds=3, progress=True)
    first = "".join(capsys.readouterr())
    assert "0 of 9 runs" in first and " left" in first
    study({"a": "shrinkage", "b": "center"}, weights=[1, 2], seeds=3, progress=True)
    second = "".join(capsys.readouterr())
    assert "0 of 5 runs" in second and second.endswith("Runs trained now: 5. Saved from before: 9.\n")


def test_other_settings_make_other_runs_and_another_text_is_refused(study, tiny_corpus, tmp_path):
    class Network(lmlib.LSTMLanguageModel):
        pass

    penalties = {"fixed centers": partial(lmlib.NormalizedCenterLoss, alpha=0)}
    for options in ({}, {"corpus": tiny_corpus}, {"dropout": 0.5}, {"architecture": Network, "epochs": 1}):
        study(penalties, **options)
    assert len({perplexity_of(record, "test") for record in load_records(tmp_path / "study" / "records")}) == 6
    swapped = lmlib.Corpus(tiny_corpus.name, tiny_corpus.vocab, tiny_corpus.train, tiny_corpus.test, tiny_corpus.valid)
    with pytest.raises(ValueError, match="has changed since"):
        study(penalties, corpus=swapped)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalties": [Nothing]}, "name each thing"),
        ({"penalties": {"a": "centre"}}, "penalty must be one of"),
        ({"penalties": {"a": "none"}}, "Every study has a baseline"),
        ({"penalties": {"a": lambda h, y: h.mean()}}, "torch.nn.Module"),
        ({"penalties": {"a": 3}}, "penalty must be one of"),
        ({"arms": {"a": "gru"}}, "a dict such as"),
        ({"arms": {"mine": {}}}, "a name of its own"),
        ({"arms": {"a": {"seed": 2}}}, "sets each run's seed itself"),
        ({"arms": {"a": {"max_vocabulary": 9}}}, "another vocabulary or test text"),
        ({"arms": {"a": {"alpha": 0.1}}}, "has no use for alpha"),
        ({"penalties": {"a": Detached}}, "has no gradient"),
        *(({"weights": weights}, "list of (weights|numbers)") for weights in (3, [], [0, 1], {"other": [1]})),
        ({"weights": [-1]}, "at least 0"),
        *(({"seeds": seeds}, "seeds is how many") for seeds in (0, [1, 2], 2.5)),
        ({"seed": 2}, "sets each run's seed itself"),
        ({"epoch": 2}, "did you mean 'epochs'"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_trained(study, tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        study(**{"penalties": {"mine": Nothing}} | options)
    assert not (tmp_path / "study").exists()


CELL = """
import torch
torch.set_num_threads(2)  # The study then has two workers, which must be sent the class.
POWER = 2

class Mine(torch.nn.Module):
    def forward(self, h, y):
        return (h.abs() ** POWER).mean()
"""


def test_a_class_in_a_cell_outlives_its_kernel_and_an_edit_is_trained_again(tiny_settings, tmp_path):
    call = f"import lmlib\nlmlib.study({{'mine': Mine}}, [0.1], 1, 'study', **{tiny_settings!r})"

    def in_a_new_kernel(*sources):
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
        NotebookClient(notebook, coalesce_streams=True).execute(cwd=tmp_path)
        return [cell.outputs for cell in notebook.cells if cell.outputs]

    (first,) = in_a_new_kernel(CELL, call)
    again, edited = in_a_new_kernel("other = 1", CELL, call, "POWER = 1", call)
    for (text, table, figure), trained in zip((first, again, edited), (2, 0, 1), strict=True):
        assert text.text == f"Runs trained now: {trained}. Saved from before: {2 - trained}.\n"
        assert "mine" in table.data["text/html"] and "image/png" in figure.data
    assert first[1:] == again[1:] != edited[1:]
