"""Image networks. Each yields (position of an image, a vector for each place in it)."""

import numpy as np
from graph import Graph
from PIL import Image


def describe(graph: Graph, output: str, paths: list[str], mean, deviation):
    run = graph.compile(["pixels"], output)
    for at, path in enumerate(paths):
        image = Image.open(path).convert("RGB").resize((224, 224), Image.BILINEAR)
        pixels = (np.asarray(image) / 255 - mean) / deviation
        yield at, run(pixels.astype(np.float32).transpose(2, 0, 1)[None])[0]


def cells(graph: Graph, maps: str) -> str:
    """From a map for each channel to a vector for each place."""
    return graph.op("Transpose", graph.op("Reshape", maps, np.array([0, 0, -1])), perm=[0, 2, 1])


def vit(paths: list[str]):
    """The 196 patches of ViT-Base's last layer."""
    graph = Graph("google/vit-base-patch16-224")
    projection = graph.pair("vit.embeddings.patch_embeddings.projection")
    patches = cells(graph, graph.op("Conv", "pixels", *projection, strides=[16, 16]))
    x = graph.op("Concat", graph.weights["vit.embeddings.cls_token"], patches, axis=1)
    x = graph.op("Add", x, graph.weights["vit.embeddings.position_embeddings"])
    parts = ["attention.query", "attention.key", "attention.value", "output.dense"]
    for layer in (f"vit.encoder.layer.{at}" for at in range(12)):
        normed = graph.layer_norm(x, f"{layer}.layernorm_before", 1e-12)
        x = graph.op("Add", x, graph.attention(normed, [f"{layer}.attention.{p}" for p in parts]))
        normed = graph.layer_norm(x, f"{layer}.layernorm_after", 1e-12)
        x = graph.op("Add", x, graph.feed_forward(normed, layer))
    x = graph.layer_norm(x, "vit.layernorm", 1e-12)
    without_class = graph.op("Gather", x, np.arange(1, 197), axis=1)
    return describe(graph, without_class, paths, 0.5, 0.5)


def resnet(paths: list[str]):
    """The 49 cells of ResNet-50's last stage. Its weights stay floats."""
    graph = Graph("microsoft/resnet-50")

    def convolve(x: str, layer: str, stride: int = 1) -> str:
        kernel = graph.weights[f"{layer}.convolution.weight"]
        x = graph.op("Conv", x, kernel, strides=[stride] * 2, pads=[kernel.shape[-1] // 2] * 4)
        parts = ["weight", "bias", "running_mean", "running_var"]
        statistics = [graph.weights[f"{layer}.normalization.{part}"] for part in parts]
        return graph.op("BatchNormalization", x, *statistics)

    x = graph.op("Relu", convolve("pixels", "resnet.embedder.embedder", 2))
    x = graph.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, depth in enumerate([3, 4, 6, 3]):
        for at in range(depth):
            block = f"resnet.encoder.stages.{stage}.layers.{at}"
            stride = 2 if stage > 0 and at == 0 else 1
            y = graph.op("Relu", convolve(x, f"{block}.layer.0"))
            y = graph.op("Relu", convolve(y, f"{block}.layer.1", stride))
            shortcut = convolve(x, f"{block}.shortcut", stride) if at == 0 else x
            x = graph.op("Relu", graph.op("Add", convolve(y, f"{block}.layer.2"), shortcut))
    imagenet = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    return describe(graph, cells(graph, x), paths, *imagenet)
