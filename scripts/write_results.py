"""Write docs/results.md, and the README's table and figure, from the records: python scripts/write_results.py"""

import re
from pathlib import Path

from lmlib import plots
from lmlib.experiments.effects import (
    Arm,
    all_comparisons,
    all_effects,
    diagnostic,
    dropout_search,
    effect,
    has_tuned_dropout,
    studies_by_kind,
)
from lmlib.experiments.grids import read_grid
from lmlib.experiments.records import Record, load_records
from lmlib.experiments.studies import perplexity_of
from lmlib.plots import Table
from lmlib.training.settings import PRESETS

ROOT = Path(__file__).parent.parent
INTRODUCTION = """\
# Results

`make results` writes this page from the records in `experiments/records`.
[Notebook 07](../notebooks/07_does_center_loss_work.ipynb) interprets them.

Each figure is a perplexity of the weights that were best on validation, in float32, without dropout or penalty. The
validation and test texts are read as one stream, and every token is scored once. The training figure is for an evenly
spaced sample of the training text. Minutes are training time on the clock, on a machine that was doing other work:
[Speed](speed.md) has the benchmark.

Settings are chosen on the validation text of seed 1, and then run on other seeds. Each grid's file states its search
and, where it has one, the rule for its verdict. Within a study, the runs of one seed share their initial weights,
dropout masks and precision, so compare runs within a seed. In the post's recipe on all of PTB, the best weight is the
smallest that was tried above 0, and that recipe's shrinkage there, and its center loss on WikiText-2, borrow it. The
Transformer's is the smallest too: every weight was worse than none on validation.

## Effects

Each is the mean of the seeds' paired changes in test perplexity, in percent, with Student's 95% interval. Seed 1
chose the settings, so it is left out wherever there are three others. An interval covers the luck of training, and not
that of the choice of test text. The last column gives each model the temperature that is best on its validation text.
"""
EFFECT = "Change in test perplexity, % (95% interval)"


def effect_row(label: str, before: Arm, after: Arm) -> list[object]:
    change, tempered = effect(before, after, percent=True), "not recorded"
    if all("diagnostics" in record for record in (*before.values(), *after.values())):
        tempered = str(effect(before, after, diagnostic("tempered_test"), percent=True))
    return [label, ", ".join(map(str, change.by_seed)), change, change.verdict, tempered]


def effects_section(records: list[Record]) -> str:
    parts = []
    for kind, comparisons in all_comparisons(records).items():
        rows = [effect_row(label, *arms) for label, arms in comparisons.items()]
        parts.append(Table([kind, "Seeds", EFFECT, "Verdict", "With both tempered"], rows).markdown())
    return "\n\n".join(parts) + "\n"


def headline(records: list[Record]) -> str:
    """Center loss on a fifth of PTB and on whole corpora, against the best baseline that each recipe has."""
    rows = []
    for kind, studies in studies_by_kind(records).items():
        for study in studies:
            settings = study.settings
            is_usual = (settings.architecture, settings.width) == ("lstm", PRESETS[settings.preset]["width"])
            is_best = has_tuned_dropout(study, records) or len(dropout_search(study, records)) == 1
            change = effect(study.arm("none"), study.arm("center"), percent=True)
            if is_usual and is_best and settings.train_fraction in (0.2, 1) and len(change.by_seed) >= 3:
                rows.append([kind, study.title, len(change.by_seed), change])
    return Table(["Baseline", "Text and model", "Seeds", f"Center loss: {EFFECT.lower()}"], rows).markdown()


def grid_section(path: Path, records: dict[str, Record]) -> str:
    names = [settings.run_name() for settings in read_grid(path)]
    recorded = [records[name] for name in names if name in records]
    about = path.read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")
    status = f"`lmlib sweep experiments/{path.name}` runs this grid. Recorded: {len(recorded)} of {len(names)}."
    rows = [
        [
            f"`{record['command']}`",
            *(perplexity_of(record, split) for split in ("train", "valid", "test")),
            round(record["seconds"] / 60),
            "{hardware}, threads: {threads}, {precision}, torch {torch}".format(**record["environments"][-1]),
        ]
        for record in recorded
    ]
    table = Table(["Command", "Training", "Validation", "Test", "Minutes", "Hardware"], rows)
    return f"## {path.stem}\n\n{about}\n{status}\n" + (f"\n{table.markdown()}\n" if rows else "")


def pages() -> dict[Path, str]:
    """What each of the two files should hold."""
    records = load_records(ROOT / "experiments" / "records")
    by_name = {record["name"]: record for record in records}
    sections = [grid_section(path, by_name) for path in sorted((ROOT / "experiments").glob("*.toml"))]
    readme = re.sub(
        r"(?s)<!-- results -->.*<!-- /results -->",
        lambda _: f"<!-- results -->\n{headline(records)}\n<!-- /results -->",
        (ROOT / "README.md").read_text(encoding="utf-8"),
    )
    sections.sort(key=lambda section: "| Command" not in section)
    return {
        ROOT / "docs" / "results.md": "\n".join([INTRODUCTION, effects_section(records), *sections]),
        ROOT / "README.md": readme,
    }


if __name__ == "__main__":
    for path, content in pages().items():
        path.write_text(content, encoding="utf-8")
    figure = plots.effects(all_effects(load_records(ROOT / "experiments" / "records")))
    figure.savefig(ROOT / "docs" / "effects.png", dpi=110, metadata={"Software": None})
