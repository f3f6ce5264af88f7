import runpy
from pathlib import Path

import pytest

from lmlib import Settings
from lmlib.experiments.effects import diagnostic, effect, has_tuned_dropout
from lmlib.experiments.grids import read_grid
from lmlib.experiments.records import load_records, train_command
from lmlib.experiments.studies import find_study, group_studies, perplexity_of

ROOT = Path(__file__).parents[2]
EXPERIMENTS = ROOT / "experiments"
POST = {"preset": "small", "epochs": 15}
QUICK = {"preset": "quick", "epochs": 10, "validation_tokens": 10_000}
TEMPERED = {"measure": diagnostic("tempered_test")}


@pytest.fixture(scope="module")
def records():
    return {record["name"]: record for record in load_records(EXPERIMENTS / "records")}


def test_the_readme_and_the_results_page_agree_with_the_records():
    pages = runpy.run_path(str(ROOT / "scripts" / "write_results.py"))["pages"]()
    assert "95% interval" in pages[ROOT / "README.md"]
    for path, content in pages.items():
        assert path.read_text(encoding="utf-8") == content, f"{path.name} is out of date: run make results"


def test_every_record_belongs_to_a_grid(records):
    planned = {settings.run_name() for grid in EXPERIMENTS.glob("*.toml") for settings in read_grid(grid)}
    assert records and records.keys() <= planned


def test_every_record_has_the_name_and_command_that_its_settings_give_today(records):
    for name, record in records.items():
        settings = Settings.from_dict(record["settings"])
        assert (settings.run_name(), train_command(settings)) == (name, record["command"])


@pytest.fixture(scope="module")
def study(records):
    studies = group_studies(records.values())

    def find(recipe, dropout, part=0.2, **others):
        return find_study(studies, dropout=dropout, train_fraction=part, **recipe | others)

    return find


def gain(study, penalty="center", **options):
    return effect(study.arm("none"), study.arm(penalty), **options)


# The rest hold notebook 07's prose to the records. If a new record fails one, rewrite the prose.
@pytest.mark.parametrize(("recipe", "against_dropout"), [(POST, "does harm"), (QUICK, "cannot tell")])
def test_dropout_gets_most_of_the_gain_and_either_penalty_adds_to_it(records, study, recipe, against_dropout):
    weak, tuned = study(recipe, 0.2), study(recipe, 0.35)
    assert has_tuned_dropout(tuned, list(records.values()))
    assert effect(tuned.arm("none"), weak.arm("center")).verdict == against_dropout
    assert gain(tuned).verdict == gain(tuned, "shrinkage").verdict == "helps"
    assert -4 < gain(tuned, percent=True).mean < -2


def test_a_temperature_takes_part_of_the_gain_on_a_fifth_and_none_on_the_whole(study):
    fifth, whole = study(QUICK, 0.35), study(QUICK, 0.1, 1)
    verdicts = [gain(fifth, penalty, **TEMPERED).verdict for penalty in ("center", "shrinkage", "angle")]
    assert verdicts == ["helps", "helps", "cannot tell"]
    assert gain(fifth, **TEMPERED).mean / gain(fifth).mean == pytest.approx(1 / 3, abs=0.05)
    assert gain(whole, **TEMPERED).mean <= gain(whole).mean < 0


def test_the_control_that_clusters_most_gains_least(study):
    fifth, penalties = study(QUICK, 0.35), ["angle", "center", "shrinkage"]
    angles = [gain(fifth, p, measure=diagnostic("angle_without_lean")).mean for p in penalties]
    gains = [gain(fifth, penalty).mean for penalty in penalties]
    assert angles == sorted(angles) and gains == sorted(gains, reverse=True)
    assert effect(fifth.arm("shrinkage"), fifth.arm("center")).verdict == "cannot tell"


def test_how_much_a_temperature_takes_varies(study):
    post, wikitext = study(POST, 0.35), study(QUICK, 0.5, 0.1, corpus="wikitext-2")
    assert gain(post, **TEMPERED).mean / gain(post).mean == pytest.approx(2 / 3, abs=0.05)
    assert gain(wikitext, **TEMPERED).mean / gain(wikitext).mean < 0.2


def test_center_loss_beats_shrinkage_in_none_of_five_studies(records):
    studies = [each for each in group_studies(records.values()) if each.arm("shrinkage") and each.arm("center")]
    assert len(studies) >= 5
    for each in studies:
        assert effect(each.arm("shrinkage"), each.arm("center")).verdict != "helps"
        assert gain(each, "shrinkage").mean / gain(each).mean > 0.9


def test_more_text_gains_less_and_the_part_that_fades_is_confidence(study):
    studies = [study(QUICK, *at) for at in [(0.5, 0.1), (0.35, 0.2), (0.2, 0.5), (0.1, 1)]]
    tenth, fifth, half, whole = (gain(each, percent=True) for each in studies)
    assert [round(each.mean) for each in (fifth, half, whole)] == [-4, -2, -1]
    assert fifth.mean < tenth.mean and 0 < whole.interval[0] - tenth.interval[1] < 0.5
    tempered = [gain(each, percent=True, **TEMPERED) for each in studies]
    assert all(round(each.mean) in (-1, -2) for each in tempered)
    assert [each.verdict for each in tempered] == ["helps", "helps", "cannot tell", "helps"]


@pytest.mark.parametrize(("width", "dropout"), [(64, 0.2), (128, 0.35), (256, 0.5)])
def test_every_width_gains_alike(records, study, width, dropout):
    tuned = study(QUICK, dropout, width=width)
    assert has_tuned_dropout(tuned, list(records.values())) and -4 < gain(tuned, percent=True).mean < -3


def test_the_transformer_gets_shorter_features_and_no_gain(study):
    transformer = study(QUICK, 0.35, architecture="transformer", layers=2)
    search = [perplexity_of(record, "valid") for record in transformer.search().values()]
    assert search == sorted(search)
    assert gain(transformer, measure=diagnostic("feature_length")).interval[1] < 0
    assert (gain(transformer).verdict, gain(transformer, **TEMPERED).verdict) == ("cannot tell", "does harm")


def test_a_tenth_of_wikitext_2_gains_and_on_all_of_it_we_cannot_tell(records, study):
    tenth, whole = study(QUICK, 0.5, 0.1, corpus="wikitext-2"), study(QUICK, 0, 1, corpus="wikitext-2", epochs=5)
    assert all(has_tuned_dropout(each, list(records.values())) for each in (tenth, whole))
    assert [round(gain(each, percent=True).mean) for each in (tenth, whole)] == [-3, -1]
    low, high = gain(whole).interval
    assert gain(tenth).verdict == "helps" and low < -2 < 0 < high
