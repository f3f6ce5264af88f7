"""Every control is moved, and what is shown is held to values computed here."""

import io
import math
import re
from collections import Counter
from html import unescape
from itertools import pairwise

import ipywidgets
import numpy as np
import pytest
import torch
import widget_examples
from PIL import Image

import lmlib
from lmlib import widgets
from lmlib.experiments.effects import Effect
from lmlib.experiments.recorded import RecordedRun
from lmlib.widgets import explorer, prompts
from lmlib.widgets.controls import SLIDERS, positions
from lmlib.widgets.explorer import FigureExplorer
from lmlib.widgets.flatness import FAVOURITE, PLAYING, PTB, SHAPES, SIZES, TOP_K, ZIPF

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
    return widget_examples.examples()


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

    for slider in (control for control in widget.controls.values() if isinstance(control, SLIDERS)):
        original, views = slider.value, set()
        ends = positions(slider, 2)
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
        assert flatness.ruler.get_xdata()[1] == pytest.approx(expected)
        assert flatness.marker.get_xydata()[0] == pytest.approx([level, expected])
        assert flatness.curve.get_ydata()[round(100 * level)] == pytest.approx(expected, rel=0.01)
    shown = move(flatness, shape=TOP_K)
    assert shown["k"] == shown["effective vocabulary"] == f"{round(5000**level):,}"


def test_play_moves_flatness_and_starts_where_the_slider_is(flatness):
    move(flatness, shape=ZIPF, size=200, flatness=0.29)
    assert flatness.play.value == 29
    setattr(flatness.play, PLAYING, True)
    flatness.play.value = 100
    setattr(flatness.play, PLAYING, False)
    assert flatness.controls["flatness"].value == 1
    assert move(flatness)["effective vocabulary"] == "200"


def test_a_drag_stops_play_and_a_tick_on_its_way_does_not_undo_it():
    widget = widgets.Flatness()
    setattr(widget.play, PLAYING, True)
    widget.play.value = 60
    move(widget, flatness=0.2)
    widget.play.value = 61
    assert (getattr(widget.play, PLAYING), widget.play.value, widget.controls["flatness"].value) == (False, 20, 0.2)
    setattr(widget.play, PLAYING, True)
    widget.play.value = 21
    assert getattr(widget.play, PLAYING) and widget.controls["flatness"].value == 0.21


def readout_of(widget, name):
    rows = [getattr(row, "children", ()) for row in widget.box.children[0].children]
    return next(row[1] for row in rows if widget.controls[name] in row)


@pytest.mark.parametrize(
    ("widget", "name", "typed", "value", "label", "reason"),
    [
        ("Flatness (Zipf)", "size", "300", 300, "300", ""),
        ("Flatness (Zipf)", "size", " 2,000", 2000, "2,000", ""),
        ("Flatness (Zipf)", "size", "1e9", 50_257, "50,257", "runs from 2 to 50,257"),
        ("Flatness (Zipf)", "size", "7.4", 7, "7", "no stop at 7.4"),
        (f"Flatness ({PTB})", "size", "20000", 10_000, "10,000", "PTB has 10,000 words"),
        ("Flatness (Zipf)", "flatness", ".07", 0.07, "0.07", ""),
        ("Flatness (Zipf)", "flatness", "0.333", 0.33, "0.33", "no stop at 0.333"),
        ("Flatness (Zipf)", "flatness", "2", 1, "1.00", "runs from 0 to 1, so 2 became 1"),
        ("TokenProbabilities", "q0", "0,125", 0.125, "0.125", ""),
        ("TokenProbabilities", "q0", "0", 1e-6, "1e-06", "runs from 1e-06 to 1"),
        ("Overshoot", "n", "61", 60, "60", "runs from 1 to 60"),
        ("Overshoot", "n", "2.7", 3, "3", "no stop at 2.7"),
        ("NextWord", "temperature", "0,75", 0.75, "0.75", ""),
        ("NextWord", "temperature", "inf", math.inf, "∞", ""),
        ("NextWord", "temperature", "−3", 0, "0", "runs from 0 to ∞"),
        ("NextWord", "temperature", "<b>", 1, "1", "“&lt;b&gt;” is not a number"),
        ("NextWord", "temperature", "nan", 1, "1", "is not a number"),
        ("Smoothing", "k", "0.011", 0.011, "0.011", ""),
        ("Smoothing", "k", "1,500.5", 1500.5, "1,500.5", ""),
        ("Clusters", "step", "2", 2, "2", ""),
        ("Clusters", "weight", "1.8", 2, "2", "no stop at 1.8. The nearest is 2"),
    ],
)
def test_a_typed_number_is_taken_or_the_reason_is_shown(examples, widget, name, typed, value, label, reason):
    widget = examples[widget]
    slider, box = widget.controls[name], readout_of(widget, name)
    original, view, notice = slider.value, widget.view.value, widget.notice.value
    box.value = typed
    assert (slider.value, box.value, widget.view.value != view) == (value, label, value != original)
    assert reason in widget.notice.value if reason else widget.notice.value == ""
    box.value = f"{original} "
    assert (slider.value, widget.notice.value) == (original, notice)


def test_every_control_has_a_label_of_its_own(examples):
    sentence = widgets.TokenProbabilities(["the", "cat", "the"], [0.5] * 3)
    for widget in (sentence, *examples.values()):
        assert len({control.description for control in widget.controls.values()}) == len(widget.controls)


@pytest.mark.parametrize("name", ["NextWord", "Truncation"])
def test_a_prompts_unknown_words_are_named_and_a_refused_one_hides_the_chart(examples, name):
    widget = examples[name]
    move(widget, prompt="my hamster said", temperature=2)
    assert "read as &lt;unk&gt;: hamster<" in widget.notice.value
    assert move(widget, prompt="a " * 3000) == {} == move(widget, temperature=1)
    assert "too long" in widget.notice.value and widget.view.layout.display == "none"
    assert "too long" in widget._repr_mimebundle_()[0]["text/plain"]
    assert move(widget, prompt="the company said")
    assert widget.notice.value == "" and widget.view.layout.display is None


def test_the_perplexity_is_that_of_the_digits_shown():
    widget = widgets.TokenProbabilities(["a", "b"], [0.5, 0.5])
    assert move(widget, q0=0.0010049, q1=0.0010049)["perplexity exp(L)"] == "1,000"
    assert format(0.0010049, widget.controls["q0"].readout_format) == "0.001"


def test_truncation(ptb):
    widget = widgets.Truncation(lmlib.load_model("unigram", ptb), "")
    counts = np.sort(ptb.train.bincount().numpy())[::-1]
    for temperature, top_k in ((1.0, 10_000), (0.5, 10_000), (1.0, 40)):
        weights = counts ** (1 / temperature)
        nucleus = np.searchsorted(weights[:top_k].cumsum() / weights[:top_k].sum(), 0.9) + 1
        shown = move(widget, temperature=temperature, top_k=top_k)
        assert read(shown["words kept"]) == nucleus
        assert shown["probability cut off"] == f"{counts[nucleus:].sum() / counts.sum():.0%}"
        assert read(shown["effective vocabulary before"]) == pytest.approx(width(counts), abs=0.06)
        assert read(shown["and after"]) == pytest.approx(width(weights[:nucleus]), abs=0.06)
        kept = np.pad(weights[:nucleus] / weights[:nucleus].sum(), (0, 12))
        assert [bar.get_width() for bar in widget.after] == pytest.approx([*kept[:12], kept[12:].sum()], abs=1e-5)


@pytest.mark.parametrize(("probs", "top_p", "kept"), [([0.7, 0.3], 0.7, "1"), ([0.1] * 10, 0.8, "8")])
def test_rounding_does_not_move_the_border_of_the_nucleus(ptb, monkeypatch, probs, top_p, kept):
    logits = torch.tensor(probs + [0] * (10_000 - len(probs))).log()
    monkeypatch.setattr(prompts, "read_prompt", lambda model, text: ([], logits, None))
    widget = widgets.Truncation(lmlib.load_model("uniform", ptb), "")
    assert move(widget, top_p=top_p)["words kept"] == kept


def deal(count):
    return [([f"sentence{number}", "<b>"], ["x", "<i>"], "<i>") for number in range(count)]


def test_shannons_game():
    shares = iter([0.5, 0.125])
    game = widgets.ShannonGame(deal(4), {"model": lambda *round: next(shares)}, length=2)
    assert "<i>" not in game.question.value and game.view.value == ""
    move(game, chips0=0, chips1=0)
    game.bet_button.click()
    assert "Put a chip" in game.notice.value and game.bets == []
    move(game, chips0=3, chips1=1)
    game.bet_button.click()
    assert move(game) == {"perplexity: you": "4", "perplexity: model": "2"} and "&lt;i&gt;" in game.view.value
    game.next_button.click()
    assert [slider.value for slider in game.controls.values()] == [1, 1]
    move(game, chips1=0)
    game.bet_button.click()
    assert move(game) == {"perplexity: you": "∞", "perplexity: model": "4"}


def test_a_double_click_counts_once_and_a_new_game_has_new_sentences():
    game, seen = widgets.ShannonGame(deal(6), {"model": lambda *round: 0.5}, length=3), []
    for place in [1, 2, 3] * 2:
        seen += re.findall(rf"Round {place} of 3: <b>(\w+)", game.question.value)
        game.bet_button.click(), game.bet_button.click()
        assert game.view.value.count("sentence") == place
        assert game.next_button.description == ("Play again" if place == 3 else "Next round")
        game.next_button.click(), game.next_button.click()
    assert seen == [f"sentence{number}" for number in range(6)]


@pytest.mark.parametrize("typed", ["60%", "80", "2.5", "-1", ""])
def test_chips_that_cannot_be_taken_as_typed_hold_the_round(typed):
    game = widgets.ShannonGame(deal(4), {})
    readout_of(game, "chips0").value = typed
    readout_of(game, "chips1").value = "3"
    game.bet_button.click()
    assert game.bets == [] and f"The round waits: “{typed}” cannot be the chips on “x”" in game.notice.value
    readout_of(game, "chips0").value = "1"
    game.bet_button.click()
    assert game.bets == [{"you": 0.75}] and game.notice.value == ""


@pytest.mark.parametrize(
    ("share", "outcome"),
    [
        (0.25, "You win, with the lowest perplexity: 2."),
        (0.5, "a tie between you and &lt;u&gt;, at a perplexity of 2."),
        (0.8, "&lt;u&gt; wins, with a perplexity of 1.25 against your 2."),
    ],
)
def test_the_true_word_stands_out_and_the_game_says_who_won(share, outcome):
    game = widgets.ShannonGame(deal(4), {"<u>": lambda *round: share}, length=2)
    assert "<mark" not in game.question.value
    game.bet_button.click()
    assert re.search(r"<mark[^>]*>&lt;i&gt;</mark>", game.question.value) and "Game over" not in game.question.value
    game.next_button.click()
    game.bet_button.click()
    assert outcome in game.question.value


def test_no_choice_of_a_dropdown_is_shown_as_a_blank(examples):
    text = widgets.ColouredText({"unigram": lmlib.load_model("unigram")}, "the company")
    for widget in (text, *examples.values()):
        for menu in (each for each in widget.controls.values() if isinstance(each, ipywidgets.Dropdown)):
            start = menu.index
            for index in [*reversed(range(len(menu.options))), start]:
                menu.index = index
                assert menu.index == index and menu.label


def test_running_a_cell_again_keeps_the_readers_game_and_text(ptb, monkeypatch):
    monkeypatch.setattr(explorer, "get_ipython", object)
    monkeypatch.setattr(explorer, "LAST_SHOWN", {})

    def run_cell(kind, *arguments):
        widget = kind(*arguments)
        widget._repr_mimebundle_()
        return widget

    cell = widgets.ShannonGame, deal(20), {"model": lambda *round: 0.25}
    game = run_cell(*cell)
    game.bet_button.click(), game.next_button.click()
    again = run_cell(*cell)
    assert "Round 2 of 10" in again.question.value and again.numbers["perplexity: model"] == "4"

    model = lmlib.load_model("unigram", ptb)
    for kind, models, name in (
        (widgets.ColouredText, {"a": model}, "text"),
        (widgets.SideBySide, {"a": model}, "text"),
        (widgets.NextWord, model, "prompt"),
        (widgets.Truncation, model, "prompt"),
    ):
        run_cell(kind, models, "the example").controls[name].value = "my own"
        for _ in range(2):
            again = run_cell(kind, models, "the example")
            assert again.controls[name].value == "my own" and "as you last left it" in again.notice.value
        assert run_cell(kind, models, "an edited cell").controls[name].value == "an edited cell"

    models = {"unigram": model, "uniform": lmlib.load_model("uniform", ptb)}
    shown = move(run_cell(widgets.ColouredText, models, "a\nbank"), model="uniform", lines=False)
    assert move(run_cell(widgets.ColouredText, models, "a\nbank")) == shown
    again = run_cell(widgets.ColouredText, {"unigram": model}, "a\nbank")
    assert (again.controls["model"].value, again.controls["lines"].value) == ("unigram", False)

    readout_of(run_cell(widgets.NextWord, model, "the"), "temperature").value = "0.75"
    assert run_cell(widgets.NextWord, model, "the").controls["temperature"].value == 0.75


def test_token_probabilities():
    widget = widgets.TokenProbabilities(["a", "$x$", "c"], [1 / 2, 1 / 4, 1 / 8])
    assert list(move(widget).values()) == ["1.386 nats", "4", "50%"]
    assert list(move(widget, q0=1, q1=1, q2=1).values()) == ["0.000 nats", "1", "none"]
    assert list(move(widget, q1=1e-6).values()) == ["4.605 nats", "100", "100%"]
    with pytest.raises(ValueError, match="one probability"):
        widgets.TokenProbabilities(["a"], [1.5])


def test_model_and_truth():
    p = [0.6, 0.3, 0.1]
    widget = widgets.ModelAndTruth(dict(zip("abc", p, strict=True)))
    for order, q in {"correctly": p, "with the top two swapped": [0.3, 0.6, 0.1], "backwards": p[::-1]}.items():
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


def test_smoothing(examples, ptb):
    train, valid = ([ptb.vocab.eos, *ids.tolist()] for ids in (ptb.train, ptb.valid))
    pairs, firsts = Counter(pairwise(train)), Counter(train[:-1])
    counts, totals = np.array([(pairs[pair], firsts[pair[0]]) for pair in pairwise(valid)]).T
    for k in (1e-6, 0.01, 1e5, 1):
        surprisals = -np.log((counts + k) / (totals + k * 10_000))
        shown = move(examples["Smoothing"], k=k)
        assert read(shown["validation perplexity"]) == pytest.approx(math.exp(surprisals.mean()), abs=0.06)
        heights = [bar.get_height() for bar in examples["Smoothing"].bars]
        assert heights == pytest.approx([surprisals[counts > 0].mean(), surprisals[counts == 0].mean()])


def test_at_the_end_of_k_the_perplexity_is_near_v(examples):
    assert 9900 < examples["Smoothing"].perplexity[positions(examples["Smoothing"].controls["k"], 2)[-1]] < 1e4


def test_batching():
    widget = widgets.Batching([*"abcdefghijklmnopqrstuvw", "<b>", "y", "z"])

    def chosen():
        rows = re.findall(r'<tr style="background:#FFD27F">(.*?)</tr>', widget.view.value)
        return [" ".join(map(unescape, re.findall(r">([^<]+)</td>", row))) for row in rows]

    assert list(move(widget, batch_size=3, seq_len=3, batch=3).values()) == ["3", "(2, 3)", "2"]
    assert chosen() == ["f n v", "g o w", "g o w", "h p <b>"]
    assert list(move(widget, batch_size=5, seq_len=8).values()) == ["1", "(5, 5)", "1"]
    assert widget.controls["batch"].value == 1
    assert chosen()[0] == "<eos> e j o t"
    with pytest.raises(ValueError, match="at least 8 words"):
        widgets.Batching(["too", "short"])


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
    def run(train, valid):
        curve = [{"epoch": epoch, "valid_cross_entropy": math.log(valid * 2 / epoch)} for epoch in (1, 2)]
        return RecordedRun(lmlib.Settings(), train, valid, 0, curve, {})

    widget = widgets.RecordedCurves({0: run(50, 100), 0.5: run(55, 98), 5: run(70, 104)})
    assert widget.line.get_ydata() == pytest.approx([-4, -2])
    assert list(move(widget, coefficient=5).values()) == ["50.0 → 70.0", "100.0 → 104.0"]
    assert widget.line.get_ydata() == pytest.approx([8, 4])
    with pytest.raises(ValueError, match="needs a baseline"):
        widgets.RecordedCurves({5: run(70, 104)})


def test_simulated_intervals_hold_the_truth_19_times_in_20():
    widget = widgets.Intervals()

    def percentages(**values):
        return [int(share.removesuffix("%")) for share in move(widget, **values).values()]

    assert all(94 <= percentages(change=-0.5, seeds=seeds)[0] <= 96 for seeds in range(2, 11))
    assert percentages(change=0, seeds=3)[1] in (2, 3)
    assert percentages(change=-1, seeds=2)[2] > 60
    assert percentages(change=-1, seeds=10)[1:] == [100, 0]
    low, high, _ = widget.bands["helps"].get_ydata()[:3]
    assert (low, high) == pytest.approx(Effect(dict(enumerate(widget.luck[0] - 1))).interval)
