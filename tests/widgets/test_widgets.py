"""Every control is moved, and what is shown is held to values computed here."""

import io
import math
import re
from collections import Counter
from html import unescape
from itertools import pairwise

import numpy as np
import pytest
import torch
from PIL import Image

import lmlib
from lmlib import widgets
from lmlib.widgets.explorer import FigureExplorer
from lmlib.widgets.flatness import FAVOURITE, PTB, SHAPES, SIZES, TOP_K, ZIPF
from scripts import measure_sliders as benchmark

WITH_FRAMES = {name for name in widgets.__all__ if not getattr(widgets, name).needs_kernel}


def move(widget, **values):
    """Set controls, and return the numbers as the page has them."""
    for name, value in values.items():
        widget.controls[name].value = value
    texts = [unescape(text) for text in re.findall(r">([^<]+)<", widget.readout.value)]
    return dict(zip(texts[::2], texts[1::2], strict=True))


def read(text):
    return float(text.replace(",", "").removesuffix(" nats").replace("∞", "inf"))


def width(weights):
    probs = np.array(weights, dtype=float) / np.sum(weights)
    return math.exp(-(probs * np.log(probs)).sum())


@pytest.fixture(scope="module")
def ptb():
    return lmlib.load_corpus("ptb")


@pytest.fixture(scope="module")
def examples():
    torch.manual_seed(0)
    return benchmark.examples()


@pytest.fixture(scope="module")
def flatness():
    return widgets.Flatness()


def test_the_examples_cover_every_widget_with_a_slider(examples):
    assert {type(widget).__name__ for widget in examples.values()} == WITH_FRAMES


@pytest.mark.filterwarnings("error::UserWarning")  # a notebook would show it
@pytest.mark.parametrize("name", sorted(WITH_FRAMES))
def test_sliders_change_the_view_but_not_the_axes_and_a_picture_is_kept(examples, name):
    widget = next(widget for widget in examples.values() if type(widget).__name__ == name)
    axes = widget.picture.axes if isinstance(widget, FigureExplorer) else []

    def frame():
        return [(ax.get_xlim(), ax.get_ylim(), ax.get_position().bounds) for ax in axes]

    before, view = frame(), widget.view.value
    data, _ = widget._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in data
    assert all(value in data["text/plain"] for value in widget.numbers.values())
    assert np.asarray(Image.open(io.BytesIO(data["image/png"])).convert("L")).std() > 10  # not blank

    for slider in (control for control in widget.controls.values() if isinstance(control, benchmark.SLIDERS)):
        original, views = slider.value, set()
        ends = benchmark.positions(slider, 2)
        for slider.value in (ends[0], ends[-1]):
            views.add(widget.view.value)
            assert frame() == before
        slider.value = original
        assert len(views) == 2, slider.description
    assert widget.view.value == view  # no move left a trace


def test_the_view_is_the_figure_pixel_for_pixel(flatness):
    move(flatness, flatness=0.33)
    assert np.array_equal(Image.open(io.BytesIO(flatness.view.value)), flatness.picture.agg.buffer_rgba())


@pytest.mark.parametrize("shape", SHAPES)
def test_flatness_ends_are_exactly_1_and_v(flatness, shape):
    for end in (0, 1):
        move(flatness, shape=shape, flatness=end)
        for size in SIZES:
            shown = move(flatness, size=size)
            size = min(size, 10_000) if shape == PTB else size
            assert shown["V"] == flatness.controls["size"].label == f"{size:,}"
            assert shown["effective vocabulary"] == (f"{size:,}" if end else "1")
            assert shown["perplexity on the text"] == (f"{size:,}" if end else "∞")
            assert shown["entropy"] == f"{end * math.log(size):.3f} nats"
    assert (SIZES[0], SIZES[-1]) == (2, 50_257)


def test_choosing_ptb_brings_v_down(flatness):
    move(flatness, shape=ZIPF, size=50_257, flatness=1)
    assert move(flatness, shape=PTB)["effective vocabulary"] == "10,000"
    assert flatness.controls["size"].value == 10_000


@pytest.mark.parametrize(("level", "temperature"), [(0.2, 0.25), (0.5, 1), (0.75, 3)])
def test_flatness_between_its_ends(flatness, ptb, level, temperature):
    counts = sorted(Counter(ptb.train.tolist()).values(), reverse=True)
    for shape, weights in {ZIPF: 1 / np.arange(1, 5001), FAVOURITE: [5000] + [1] * 4999, PTB: counts[:5000]}.items():
        shown = move(flatness, size=5000, shape=shape, flatness=level)
        expected = width(np.array(weights) ** (1 / temperature))
        assert read(shown["effective vocabulary"]) == pytest.approx(expected, abs=0.006)
        q, zipf = np.array(weights) ** (1 / temperature), 1 / np.arange(1, 5001)
        perplexity = math.exp(-np.average(np.log(q / q.sum()), weights=zipf))
        assert read(shown["perplexity on the text"]) == pytest.approx(perplexity, rel=0.005)
        assert flatness.scores.get_ydata()[round(100 * level)] == pytest.approx(perplexity, rel=0.02)
        assert read(shown["temperature"]) == temperature
        assert flatness.block.get_bbox().max == pytest.approx([expected, 1 / expected])
        assert flatness.marker.get_xydata()[0] == pytest.approx([level, expected])
        assert flatness.curve.get_ydata()[round(100 * level)] == pytest.approx(expected, rel=0.01)
    shown = move(flatness, shape=TOP_K)
    assert shown["k"] == shown["effective vocabulary"] == f"{round(5000**level):,}"


def test_play_moves_flatness_and_starts_where_the_slider_is(flatness):
    move(flatness, shape=ZIPF, size=200, flatness=0.29)
    assert flatness.play.value == 29
    flatness.play.playing = True
    flatness.play.value = 100
    flatness.play.playing = False
    assert flatness.controls["flatness"].value == 1
    assert move(flatness)["effective vocabulary"] == "200"


def test_a_drag_stops_play_and_a_tick_on_its_way_does_not_undo_it():
    widget = widgets.Flatness()
    widget.play.playing, widget.play.value = True, 60
    move(widget, flatness=0.2)
    widget.play.value = 61
    assert (widget.play.playing, widget.play.value, widget.controls["flatness"].value) == (False, 20, 0.2)
    widget.play.playing, widget.play.value = True, 21
    assert widget.play.playing and widget.controls["flatness"].value == 0.21


def readout_of(widget, name):
    rows = [getattr(row, "children", ()) for row in widget.box.children[0].children]
    return next(row[1] for row in rows if widget.controls[name] in row)


@pytest.mark.parametrize(
    ("widget", "name", "typed", "value", "label"),
    [
        ("Flatness (Zipf)", "size", "300", 300, "300"),
        ("Flatness (Zipf)", "size", " 2,000", 2000, "2,000"),
        ("Flatness (Zipf)", "size", "1e9", 50_257, "50,257"),
        ("Flatness (Zipf)", "size", "7.4", 7, "7"),
        ("NextWord", "temperature", "0,75", 0.75, "0.75"),
        ("NextWord", "temperature", "inf", math.inf, "∞"),
        ("NextWord", "temperature", "-3", 0, "0"),
        ("NextWord", "temperature", "warm", 1, "1"),
        ("NextWord", "temperature", "nan", 1, "1"),
        ("Smoothing", "k", "0.011", 0.01, "0.01"),
        ("Clusters", "step", "2", 2, "2"),
    ],
)
def test_a_number_typed_into_a_readout_moves_its_slider(examples, widget, name, typed, value, label):
    slider, box = examples[widget].controls[name], readout_of(examples[widget], name)
    original, view = slider.value, examples[widget].view.value
    box.value = typed
    assert (slider.value, box.value, examples[widget].view.value != view) == (value, label, value != original)
    slider.value = original
    assert box.value == slider.label


def test_the_perplexity_is_that_of_the_digits_shown():
    widget = widgets.TokenProbabilities(["a", "b"], [0.5, 0.5])
    assert move(widget, q0=0.0010049, q1=0.0010049)["perplexity exp(L)"] == "1,000"
    assert format(0.0010049, widget.controls["q0"].readout_format) == "0.001"


def test_context_curves_keep_words_and_pieces_on_separate_axes(examples):
    widget = examples["ContextCurves"]
    assert move(widget, context=4) == {"a, per word": "5.0", "b, per word": "6.0", "c, per piece": "4.0"}
    assert [[text.get_text() for text in ax.get_legend().texts] for ax in widget.picture.axes] == [["a", "b"], ["c"]]


def test_truncation(ptb):
    widget = widgets.Truncation(lmlib.load_model("unigram", ptb), "")
    counts = np.sort(ptb.train.bincount().numpy())[::-1]
    for temperature, top_k in ((1.0, 10_000), (0.5, 10_000), (1.0, 40)):
        weights = counts ** (1 / temperature)
        nucleus, survivors = (np.searchsorted(w.cumsum() / w.sum(), 0.9) + 1 for w in (weights, weights[:top_k]))
        shown = map(read, move(widget, temperature=temperature, top_k=top_k).values())
        assert list(shown) == pytest.approx([width(weights), nucleus, survivors, width(weights[:survivors])], abs=0.06)
    assert "the prompt is too long" in move(widget, prompt="a " * 3000)


def test_shannons_game():
    rounds = [(["<b>"], ["x", "<i>"], "<i>"), (["c"], ["y", "z"], "y")]
    game = widgets.ShannonGame(rounds, {"model": [0.5, 0.125]})
    assert "<i>" not in game.question.value and game.view.value == ""
    move(game, chips0=0, chips1=0)
    assert game.button.disabled
    move(game, chips0=3, chips1=1)
    game.button.click()
    assert move(game) == {"perplexity: you": "4", "perplexity: model": "2"} and "&lt;i&gt;" in game.view.value
    assert [(slider.description, slider.value) for slider in game.controls.values()] == [("y", 1), ("z", 1)]
    move(game, chips0=0)
    game.button.click()
    assert (move(game), game.button.description) == ({"perplexity: you": "∞", "perplexity: model": "4"}, "Play again")
    game.button.click()
    assert "Round 1 of 2" in game.question.value


def test_token_probabilities():
    widget = widgets.TokenProbabilities(["a", "$x$", "c"], [1 / 2, 1 / 4, 1 / 8])
    assert list(move(widget).values()) == ["1.386 nats", "4", "50%"]
    assert list(move(widget, q0=1, q1=1, q2=1).values()) == ["0.000 nats", "1", "none"]
    assert list(move(widget, q1=1e-6).values()) == ["4.605 nats", "100", "100%"]
    with pytest.raises(ValueError, match="one probability"):
        widgets.TokenProbabilities(["a"], [0])


def test_model_and_truth():
    p = [0.6, 0.3, 0.1]
    widget = widgets.ModelAndTruth(dict(zip("abc", p, strict=True)))
    for order, q in {"rightly": p, "with the top two swapped": [0.3, 0.6, 0.1], "backwards": p[::-1]}.items():
        shown = list(map(read, move(widget, order=order, flatness=0.5).values()))
        assert shown == pytest.approx([math.exp(-np.dot(p, np.log(q))), width(q), width(p), 3], abs=0.006)
        assert list(move(widget, flatness=1).values())[:2] == ["3", "3"]
        assert list(move(widget, flatness=0).values())[:2] == ["∞", "1"]
        assert widget.markers[0].get_marker() == "^"


def test_next_word(ptb):
    model = lmlib.load_model("ptb-baseline", device="cpu")
    widget = widgets.NextWord(model, "")
    ids = ptb.vocab.encode(["the", "new", "york", "stock", "exchange"])
    logits = next(model.predictions(ids))[0][-1, 0].double().numpy()
    for temperature in (0.5, 1, 2):
        shown = move(widget, prompt="The New York Stock", temperature=temperature)
        assert read(shown["effective vocabulary"]) == pytest.approx(width(np.exp(logits / temperature)), abs=0.06)
    assert widget.ax.get_yticklabels()[0].get_text() == "exchange"
    assert sum(bar.get_width() for bar in widget.bars) == pytest.approx(1)
    assert move(widget, temperature=0)["effective vocabulary"] == "1"
    assert move(widget, temperature=math.inf)["effective vocabulary"] == "10,000"
    assert move(widget, prompt="my hamster")["unknown words in the prompt"] == "1"
    assert "the prompt is too long" in move(widget, prompt="a " * 3000)


def test_smoothing(examples, ptb):
    train, valid = ([ptb.vocab.eos, *ids.tolist()] for ids in (ptb.train, ptb.valid))
    pairs, firsts = Counter(pairwise(train)), Counter(train[:-1])
    counts, totals = np.array([(pairs[pair], firsts[pair[0]]) for pair in pairwise(valid)]).T
    for k in (1e-6, 0.01, 100, 1):
        surprisals = -np.log((counts + k) / (totals + k * 10_000))
        shown = move(examples["Smoothing"], k=k)
        assert read(shown["validation perplexity"]) == pytest.approx(math.exp(surprisals.mean()), abs=0.06)
        heights = [bar.get_height() for bar in examples["Smoothing"].bars]
        assert heights == pytest.approx([surprisals[counts > 0].mean(), surprisals[counts == 0].mean()])


def test_batching():
    widget = widgets.Batching([*"abcdefghijklmnopqrstuvw", "<b>", "y", "z"])

    def chosen():
        rows = re.findall(r'<tr style="background:#FFD27F">(.*?)</tr>', widget.view.value)
        return [" ".join(map(unescape, re.findall(r">([^<]+)</td>", row))) for row in rows]

    assert list(move(widget, columns=3, num_steps=3, block=3).values()) == ["3", "(2, 3)", "2"]
    assert chosen() == ["f n v", "g o w", "g o w", "h p <b>"]
    assert list(move(widget, columns=5, num_steps=8).values()) == ["1", "(5, 5)", "1"]
    assert widget.controls["block"].value == 1
    assert chosen()[0] == "<eos> e j o t"


def test_clusters():
    centers, tilted = torch.eye(2), torch.tensor([[0.5, 0.5], [-0.5, 0.5]])
    films = {
        0.0: {0: (centers.flip(0), centers, 0.7), 9: (tilted, centers, 0.1)},
        2.0: {0: (centers.flip(0), centers, 0.7), 9: (centers / 4, centers, 0.3)},
    }
    widget = widgets.Clusters(films, torch.arange(2))
    assert list(move(widget, weight=2.0, step=9).values()) == ["45° → 0°", "0.71 → 0.25", "0.10 → 0.30"]
    assert list(move(widget, weight=0.0).values()) == ["45° → 45°", "0.71 → 0.71", "0.10 → 0.10"]
    assert list(move(widget, step=0).values()) == ["90° → 90°", "1.00 → 1.00", "0.70 → 0.70"]


def test_overshoot():
    widget = widgets.Overshoot()
    for alpha, n, fate in ((0.05, 39, "shrinks"), (0.05, 40, "never shrinks"), (0.1, 21, "explodes")):
        assert list(move(widget, alpha=alpha, n=n).values()) == [f"{alpha * n:.2f}", f"{1 - alpha * n:.2f}", fate]
        assert widget.lines["summed"].get_ydata() == pytest.approx(1 - (1 - alpha * n) ** np.arange(13), abs=1e-3)
        assert all(a < b < 1 for a, b in pairwise(widget.lines["averaged"].get_ydata()))


def test_recorded_curves():
    def record(valid, test):
        curves = [{"epoch": epoch, "valid_cross_entropy": math.log(valid * 2 / epoch)} for epoch in (1, 2)]
        return {"curves": curves, "scores": {"valid": {"perplexity": valid}, "test": {"perplexity": test}}}

    widget = widgets.RecordedCurves(
        {
            "first": {0: record(100, 95), 0.5: record(98, 94), 5: record(104, 99)},
            "second": {0: record(120, 110), 1.5: record(115, 107)},
        }
    )
    assert list(move(widget, weight=5).values()) == ["5", "104.00", "99.00", "+4.00"]
    assert list(move(widget, search="second").values()) == ["1.5", "115.00", "107.00", "-3.00"]
    assert widget.chosen[1].get_ydata() == pytest.approx([-10, -5])
    assert (widget.controls["weight"].label, len(widget.controls["weight"].options)) == ("1.5", 2)
    move(widget, weight=0)
    assert list(move(widget, search="first").values()) == ["0", "100.00", "95.00", "+0.00"]


def test_the_benchmark_counts_each_move_and_puts_the_sliders_back(monkeypatch):
    widget = widgets.Overshoot()
    monkeypatch.setattr(benchmark, "examples", lambda: {"Overshoot": widget})
    result = benchmark.benchmark_widgets(rounds=3)
    assert benchmark.describe_widgets(result).splitlines()[-1].split()[:2] == ["Overshoot", "6"]
    assert move(widget)["αn"] == "1.90"
