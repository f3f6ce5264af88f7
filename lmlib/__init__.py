"""Perplexity, LSTM language models and normalized center loss: the package under the lmlib notebooks."""

from .data.corpus import Corpus, load_corpus
from .data.vocabulary import Vocabulary
from .loading import compare, load_model
from .metrics import cross_entropy, effective_vocabulary, perplexity
from .models.counting import AddK, KneserNey
from .models.recurrent import GRULanguageModel, LSTMLanguageModel
from .models.transformer import TransformerLanguageModel
from .own_study import study
from .penalties import AngleLoss, NormalizedCenterLoss, PlainCenterLoss, ShrinkageLoss
from .scoring.evaluation import evaluate, log_probs
from .scoring.generation import generate, sampling_distribution, temper
from .scoring.model import LanguageModel
from .scoring.score import Score
from .scoring.windows import SlidingWindow
from .training.launch import train
from .training.runs import Run
from .training.settings import Settings

__all__ = [
    "AddK",
    "AngleLoss",
    "Corpus",
    "GRULanguageModel",
    "KneserNey",
    "LSTMLanguageModel",
    "LanguageModel",
    "NormalizedCenterLoss",
    "PlainCenterLoss",
    "Run",
    "Score",
    "Settings",
    "ShrinkageLoss",
    "SlidingWindow",
    "TransformerLanguageModel",
    "Vocabulary",
    "compare",
    "cross_entropy",
    "effective_vocabulary",
    "evaluate",
    "generate",
    "load_corpus",
    "load_model",
    "log_probs",
    "perplexity",
    "sampling_distribution",
    "study",
    "temper",
    "train",
]
