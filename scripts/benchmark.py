"""Measure the figures of docs/speed.md, each as a ratio within this run: python scripts/benchmark.py [PART ...]

All the parts take about five minutes on two cores, which must be doing nothing else.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext
from unittest import mock

import torch
from torch import Tensor, nn

import lmlib
from lmlib.core.networks import State
from lmlib.experiments.benchmark import lmlib_loop, memory_samples, ordinary_loop
from lmlib.runs.devices import describe, has_native_bfloat16
from lmlib.runs.planning import plan, read_arguments
from lmlib.runs.trainer import Trainer

CPU = torch.device("cpu")
EPOCH_STEPS = 1328  # An ordinary epoch is as many steps as PTB has, on either corpus.


def seconds_of(work: Callable[[], object], repeats: int = 1) -> float:
    started = time.perf_counter()
    for _ in range(repeats):
        work()
    return (time.perf_counter() - started) / repeats


def ratio(first: Callable[[], object], second: Callable[[], object], rounds: int, repeats: int = 1) -> float:
    """The time of `first` over that of `second`. They take turns, so that a busy moment slows both alike."""
    first()
    second()
    return statistics.median(seconds_of(first, repeats) / seconds_of(second, repeats) for _ in range(rounds))


def trainer_for(corpus: str = "ptb", **options: object) -> Trainer:
    request = read_arguments({"corpus": corpus, **options})
    return Trainer(plan(request), lmlib.load_corpus(corpus), CPU, request.own)


def training() -> None:
    """`lmlib train` as a whole process, against an epoch of the ordinary loop that is timed before and after it."""
    cases = [("ptb", "auto"), ("wikitext-2", "auto")]
    if has_native_bfloat16():  # Without it, "auto" is float32 already.
        cases.append(("ptb", "float32"))
    for corpus, precision in cases:
        small = trainer_for(corpus, preset="small")
        ordinary_step = ordinary_loop(small)
        step_seconds = [seconds_of(ordinary_step) for _ in range(20)]
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "lmlib", "train", "--corpus", corpus, "--precision", precision]
            started = time.perf_counter()
            process = subprocess.Popen([*command, "--device", "cpu", "--out", folder], stderr=subprocess.DEVNULL)
            with memory_samples(process.pid, seconds=0.2) as memory:
                if process.wait():
                    raise RuntimeError(f"{command} failed")
            seconds = time.perf_counter() - started
            step_seconds += [seconds_of(ordinary_step) for _ in range(20)]
            run = lmlib.Run(folder)
            test = lmlib.evaluate(run.load_model("cpu"), small.corpus.test).perplexity
            epoch = statistics.median(step_seconds) * EPOCH_STEPS
            print(
                f"{corpus} in {run.precision}: test perplexity {test:.2f} in {seconds:.0f} s, which is "
                f"{seconds / epoch:.3f} of an ordinary epoch of {epoch:.0f} s; at most {max(memory) / 1e6:.0f} MB"
            )


def own_network() -> None:
    class OwnLSTM(lmlib.TiedNetwork):
        def __init__(self, vocab: lmlib.Vocabulary, width: int, dropout: float) -> None:
            super().__init__(vocab, width, dropout)
            self.lstm = nn.LSTM(width, width)

        def features(self, vectors: Tensor, state: State) -> tuple[Tensor, State]:
            return self.lstm(vectors, state)

    own, built_in = (lmlib_loop(trainer_for(architecture=each)) for each in (OwnLSTM, "lstm"))
    print(f"A step of a reader's TiedNetwork takes {ratio(own, built_in, 15, 20):.2f} times the built-in LSTM's")


def precision() -> None:
    if not has_native_bfloat16():
        print("This processor has no bfloat16, so there are no precisions to compare")
        return
    cases = [{"preset": preset} for preset in ("quick", "strong", "small", "medium", "large")]
    cases += [{"architecture": "gru"}, {"architecture": "transformer"}]
    for options in cases:
        steps = [lmlib_loop(trainer_for(precision=each, **options)) for each in ("float32", "bfloat16")]
        repeats = 1 if options.get("preset") in ("medium", "large") else 8
        chosen = trainer_for(**options).environment["precision"]
        print(f"{options}: bfloat16 is {ratio(*steps, 5, repeats):.2f} times as fast as float32; auto takes {chosen}")


def scoring() -> None:
    """Against the same call with PyTorch's usual float32 product. Only on AMD's processors do the two differ."""
    for name, corpus in (("ptb-center", "ptb"), ("wikitext-2-center", "wikitext-2")):
        model = lmlib.load_model(name, device="cpu")
        ids = lmlib.load_corpus(corpus).test[:8000]

        def ours(model: lmlib.LanguageModel = model, ids: Tensor = ids) -> None:
            lmlib.evaluate(model, ids)

        def usual() -> None:
            with mock.patch("lmlib.runs.precision.LinearThroughOneDNN", nullcontext):
                ours()

        speed = len(ids) / seconds_of(ours)
        print(f"{name} scores {speed:,.0f} tokens a second, {ratio(usual, ours, 5):.2f} times the usual product's")


def sampling() -> None:
    """It needs the extra `transformers`, and downloads GPT-2."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name, prompt, tokens = "openai-community/gpt2", "The company said that", 100
    model = lmlib.load_model(f"hf:{name}", device="cpu")
    original, inputs = AutoModelForCausalLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)(prompt)

    def ours() -> None:
        lmlib.generate(model, prompt, words=tokens, top_k=1)

    def theirs() -> None:
        original.generate(torch.tensor([inputs.input_ids]), min_new_tokens=tokens, max_new_tokens=tokens)

    print(f"Sampling {tokens} tokens from GPT-2 takes {ratio(ours, theirs, 3):.2f} times its own generate")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (training, own_network, precision, scoring, sampling)}
    print(describe(CPU))
    for name in sys.argv[1:] or parts:
        parts[name]()
