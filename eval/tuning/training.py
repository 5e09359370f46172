"""Adapts the default static model to a knowledge base, with sentence-transformers."""

import random
from collections.abc import Sequence
from itertools import batched
from time import monotonic

import numpy as np
import safetensors.numpy
import torch
from model2vec_rs import Tokenizer
from numpy.typing import NDArray
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from sentence_transformers.util import cos_sim

from eval.tuning.pairs import TrainingPair
from indexer.encoders.hub import fetch_model
from indexer.encoders.loading import DEFAULT_MODEL
from indexer.encoders.static import EMBEDDINGS_TENSOR, TOKENIZER_FILE, StaticModelData
from indexer.models.progress import ProgressCallback

EPOCH_COUNT = 3
BATCH_SIZE = 1024
# For token vectors that are scaled to unit variance. A higher rate ranks no better, and moves the cosines
# away from those that the match classifiers were calibrated on.
LEARNING_RATE = 0.03
# Cosines are multiplied by this before the softmax, as in sentence-transformers' ranking losses.
COSINE_SCALE = 20


def train_encoder(
    pairs: Sequence[TrainingPair], max_seconds: float, progress: ProgressCallback
) -> StaticModelData:
    """Return the default model after training it on `pairs`, for EPOCH_COUNT epochs or `max_seconds`.

    The loss is contrastive: each query must pick its own passage from the batch. The library's own trainer
    would need two more packages, and cannot mask the pairs of one problem.
    """
    directory = fetch_model(DEFAULT_MODEL)
    model = StaticEmbedding.load(str(directory), local_files_only=True)
    weights = model.embedding.weight
    weights.data /= weights.data.std()
    optimizer = torch.optim.Adam([weights], LEARNING_RATE, fused=True)
    tokenizer = Tokenizer.from_file(directory / TOKENIZER_FILE)

    shuffler = random.Random(0)
    batches = [
        batch for _ in range(EPOCH_COUNT) for batch in batched(shuffler.sample(pairs, len(pairs)), BATCH_SIZE)
    ]
    deadline = monotonic() + max_seconds
    for step, batch in enumerate(batches):
        if monotonic() > deadline:
            break
        progress("Training", step, len(batches))
        queries, passages, problems = zip(*batch, strict=True)
        scores = COSINE_SCALE * cos_sim(
            _embed_texts(model, tokenizer, queries), _embed_texts(model, tokenizer, passages)
        )
        is_false_negative = torch.from_numpy(_find_equal_pairs(problems) | _find_equal_pairs(queries))
        scores = scores.masked_fill(is_false_negative, -torch.inf)
        torch.nn.functional.cross_entropy(scores, torch.arange(len(batch))).backward()
        optimizer.step()
        optimizer.zero_grad()

    tensors = {EMBEDDINGS_TENSOR: weights.detach().numpy().astype(np.float16)}
    return StaticModelData((directory / TOKENIZER_FILE).read_text("utf-8"), safetensors.numpy.save(tensors))


def _embed_texts(model: StaticEmbedding, tokenizer: Tokenizer, texts: Sequence[str]) -> torch.Tensor:
    """Embed `texts` with gradients. `tokenizer` is the one that runs the model when it answers."""
    token_ids, offsets = tokenizer.tokenize(texts)
    features = {"input_ids": torch.tensor(token_ids, dtype=torch.long), "offsets": torch.tensor(offsets[:-1])}
    return model(features)["sentence_embedding"]


def _find_equal_pairs(values: Sequence[str]) -> NDArray[np.bool_]:
    """Return the matrix that is True where two different items of `values` are equal."""
    codes = np.array([hash(value) for value in values])
    is_equal: NDArray[np.bool_] = codes[:, None] == codes
    np.fill_diagonal(is_equal, False)
    return is_equal
