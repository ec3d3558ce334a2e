"""Text encoders. Each yields (position of a text, its vectors)."""

import string
from itertools import groupby

import numpy as np
from graph import Graph
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

MPNET = "sentence-transformers/all-mpnet-base-v2"
COLBERT = "colbert-ir/colbertv2.0"
BATCH_TOKENS = 256


def tokenize(repository: str, texts: list[str], limit: int) -> list[list[int]]:
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=limit)
    compiled = tokenizer.compile()
    return [list(compiled.encode(text).ids) for text in texts]


def batches(tokens: list[list[int]]):
    """Texts of one length go together, so that none is padded."""
    length_of = lambda at: len(tokens[at])
    for length, group in groupby(sorted(range(len(tokens)), key=length_of), length_of):
        texts, size = list(group), max(1, BATCH_TOKENS // length)
        for first in range(0, len(texts), size):
            batch = texts[first : first + size]
            yield batch, np.array([tokens[at] for at in batch])


def encoder(graph: Graph, root: str, attention: list[str], norm: str, epsilon: float) -> str:
    """BERT's twelve layers, which MPNet has under other names."""
    x = graph.layer_norm("embedded", f"{root}embeddings.LayerNorm", epsilon)
    for layer in (f"{root}encoder.layer.{at}" for at in range(12)):
        mixed = graph.attention(x, [f"{layer}.attention.{part}" for part in attention], "bias")
        x = graph.layer_norm(graph.op("Add", x, mixed), f"{layer}.attention.{norm}", epsilon)
        fed = graph.op("Add", x, graph.feed_forward(x, layer))
        x = graph.layer_norm(fed, f"{layer}.output.LayerNorm", epsilon)
    return x


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def relative_buckets(length: int) -> np.ndarray:
    """T5's 32 buckets of the offset from a query to a key: exact up to 8, then logarithmic."""
    offset = np.arange(length) - np.arange(length)[:, None]
    distance = np.abs(offset)
    far = np.minimum(8 + (2 * np.log2(np.maximum(distance, 8) / 8)).astype(int), 15)
    return np.where(distance < 8, distance, far) + 16 * (offset > 0)


def mpnet(texts: list[str]):
    """The mean over at most 20 tokens."""
    graph = Graph(MPNET)
    output = encoder(graph, "", ["attn.q", "attn.k", "attn.v", "attn.o"], "LayerNorm", 1e-5)
    run = graph.compile(["embedded", "bias"], output)
    words = graph.weights["embeddings.word_embeddings.weight"]
    # Positions count from after the padding token's.
    positions = graph.weights["embeddings.position_embeddings.weight"][2:]
    biases = graph.weights["encoder.relative_attention_bias.weight"]
    for batch, ids in batches(tokenize(MPNET, texts, 20)):
        length = ids.shape[1]
        bias = biases.T[None, :, relative_buckets(length)]
        states = run(words[ids] + positions[:length], bias)
        yield from zip(batch, unit(states.mean(axis=1, keepdims=True)))


def colbert(tokens: list[list[int]], unattended: int = -1):
    graph = Graph(COLBERT)
    attention = ["self.query", "self.key", "self.value", "output.dense"]
    states = encoder(graph, "bert.", attention, "output.LayerNorm", 1e-12)
    output = graph.op("MatMul", states, graph.weights["linear.weight"].T)
    run = graph.compile(["embedded", "bias"], output)
    table = lambda kind: graph.weights[f"bert.embeddings.{kind}_embeddings.weight"]
    for batch, ids in batches(tokens):
        length = ids.shape[1]
        embedded = table("word")[ids] + table("position")[:length] + table("token_type")[0]
        bias = np.float32(-1e4) * (ids == unattended)[:, None, None, :].repeat(length, axis=2)
        yield from zip(batch, unit(run(embedded, bias)))


def colbert_documents(texts: list[str]):
    """Khattab and Zaharia's: the marker [D], at most 180 tokens, and no vector for punctuation."""
    marker = 2
    tokens = [[ids[0], marker, *ids[1:]] for ids in tokenize(COLBERT, texts, 179)]
    punctuation = [ids[1] for ids in tokenize(COLBERT, list(string.punctuation), 3)]
    for at, vectors in colbert(tokens):
        yield at, vectors[~np.isin(tokens[at], punctuation)]


def colbert_queries(texts: list[str]):
    """The marker [Q], and [MASK] up to 32 tokens. A mask has a vector, but is not attended to."""
    marker, mask = 1, 103
    tokens = [[ids[0], marker, *ids[1:]] for ids in tokenize(COLBERT, texts, 31)]
    return colbert([ids + [mask] * (32 - len(ids)) for ids in tokens], mask)
