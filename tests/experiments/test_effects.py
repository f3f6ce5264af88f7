import pytest

from lmlib import Settings, plots
from lmlib.experiments.effects import Effect, all_effects, effect
from lmlib.experiments.studies import Study


def record(perplexity):
    return {"scores": {"test": {"perplexity": perplexity}}}


def test_the_interval_is_students():
    low, high = Effect({2: -1, 3: -2, 4: -3}).interval
    assert (low, high) == pytest.approx((-2 - 4.3027 / 3**0.5, -2 + 4.3027 / 3**0.5), abs=1e-3)


@pytest.mark.parametrize(
    "values, verdict",
    [([-2, -2.1, -1.9], "helps"), ([2, 2.1, 1.9], "does harm"), ([-1, -2, -3], "cannot tell"), ([-9], "cannot tell")],
)
def test_a_verdict_needs_the_whole_interval(values, verdict):
    assert Effect(dict(enumerate(values))).verdict == verdict


def test_runs_are_paired_by_seed_and_the_seed_that_chose_is_left_out_if_it_can_be_spared():
    before = {seed: record(100 * seed) for seed in (1, 2, 3, 4, 5)}
    after = {seed: record(90 * seed) for seed in (4, 3, 2, 1)}
    assert effect(before, after).by_seed == {2: -20, 3: -30, 4: -40}
    del after[4]
    assert effect(before, after, percent=True).by_seed == pytest.approx({1: -10, 2: -10, 3: -10})


def test_seeds_that_agree_exactly_give_an_interval_of_no_width():
    nothing = Effect({2: 0.0, 3: 0.0})
    assert (nothing.interval, nothing.verdict) == ((0, 0), "cannot tell")


def test_recipes_and_kinds_of_baseline_are_kept_apart(records, put):
    studies = [
        Study("tuned", Settings(dropout=0.35), records, {"center": [1]}, tuned={"dropout": [0.2, 0.35]}),
        Study("weak", Settings(dropout=0.2), records, {"center": [1], "angle": [1]}),
        Study("post", Settings(preset="small"), records, {"center": [1]}),
    ]
    for study, baseline, penalized in zip(studies, (100, 120, 100), (90, 90, 101), strict=True):
        put(study.run(), test=baseline)
        put(study.run("center", 1), test=penalized)
    effects = all_effects(studies)
    assert {kind: {label: round(each.mean) for label, each in rows.items()} for kind, rows in effects.items()} == {
        "The post's recipe, dropout not tuned": {"PTB, LSTM 200, dropout 0.2: center": 1},
        "The quick recipe, dropout not tuned": {"PTB, LSTM 128, dropout 0.2: center": -25},
        "The quick recipe, dropout tuned": {"PTB, LSTM 128, dropout 0.35: center": -10},
    }
    assert len(plots.effects(effects).axes[0].get_yticklabels()) == 6


def test_a_gain_is_drawn_over_its_baseline_and_a_published_one_is_so_labelled():
    (ax,) = plots.gains({"ours": [(100, Effect({2: -1, 3: -3}))]}, published={"a post": (80, 76)}).axes
    ours, theirs, _ = (line.get_xydata().tolist() for line in ax.lines)
    assert (ours, theirs) == ([[100, -2]], [[80, pytest.approx(-5)]])
    assert "as published" in ax.texts[0].get_text()
