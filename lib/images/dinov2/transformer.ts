// DINOv2's ViT-S/14 (Oquab and others, 2023) as ONNX nodes over the published weights.
import { setImmediate } from 'node:timers/promises';
import { absorbInput, absorbOutput, type Affine, floatLinear, type Linear } from './layers';
import { ELEMENT, OnnxGraph } from './onnx';
import { PATCH_SIDE, TOKEN_DIMENSIONS } from './tokens';

const BLOCKS = 12;
const HEADS = 6;
/** The positions were learned for a square of this many patches a side. */
const LEARNED_SIDE = 37;
const PIXEL_MEAN = [0.485, 0.456, 0.406];
const PIXEL_DEVIATION = [0.229, 0.224, 0.225];

type Weights = (name: string) => Float32Array;

function affine(weights: Weights, name: string): Affine {
  return { weight: weights(`${name}.weight`), bias: weights(`${name}.bias`) };
}

function integers(graph: OnnxGraph, ...values: number[]): string {
  return graph.constant(BigInt64Array.from(values, BigInt));
}

/** From the input `pixels` to a map for each dimension, with one value for each patch. */
function projectPatches(graph: OnnxGraph, weights: Weights): string {
  const eachPixel = (value: (channel: number) => number): Float32Array =>
    Float32Array.from({ length: 3 * PATCH_SIDE ** 2 }, (_, i) =>
      value(Math.floor(i / PATCH_SIDE ** 2)),
    );
  const { weight, bias } = absorbInput(
    affine(weights, 'embeddings.patch_embeddings.projection'),
    eachPixel((channel) => 1 / 255 / PIXEL_DEVIATION[channel]),
    eachPixel((channel) => -PIXEL_MEAN[channel] / PIXEL_DEVIATION[channel]),
  );
  const bytes = graph.input('pixels', 'Uint8Array', [1, null, null, 3]);
  const planes = graph.node('Transpose', [bytes], { perm: [0, 3, 1, 2] });
  const pixels = graph.node('Cast', [planes], { to: ELEMENT.Float32Array });
  const kernel = graph.constant(weight, [TOKEN_DIMENSIONS, 3, PATCH_SIDE, PATCH_SIDE]);
  const strides = [PATCH_SIDE, PATCH_SIDE];
  return graph.node('Conv', [pixels, kernel, graph.constant(bias)], { strides });
}

/**
 * The learned positions, interpolated to the grid of `maps`. Resizing them directly would take as
 * long as the rest of the network, so an identity matrix is resized and applied to each axis.
 */
function resizePositions(graph: OnnxGraph, learned: Float32Array, maps: string): string {
  const side = LEARNED_SIDE;
  const ones = new Float32Array(side ** 2).map((_, i) => Number(i % (side + 1) === 0));
  const identity = graph.constant(ones, [side, side]);
  const [down, across] = [2, 3].map((axis) => {
    const length = graph.node('Shape', [maps], { start: axis, end: axis + 1 });
    const size = graph.node('Concat', [length, integers(graph, side)], { axis: 0 });
    return graph.node('Resize', [identity, '', '', size], { mode: 'cubic' });
  });
  const square = graph.constant(learned, [side, side * TOKEN_DIMENSIONS]);
  const shape = integers(graph, -1, side, TOKEN_DIMENSIONS);
  const rows = graph.node('Reshape', [graph.node('MatMul', [down, square]), shape]);
  return graph.node('MatMul', [across, rows]);
}

/** The class token, and then a token for each patch. */
function embed(graph: OnnxGraph, weights: Weights): string {
  const maps = projectPatches(graph, weights);
  const learned = weights('embeddings.position_embeddings');
  const placed = graph.node('Add', [
    graph.node('Transpose', [maps], { perm: [0, 2, 3, 1] }),
    resizePositions(graph, learned.subarray(TOKEN_DIMENSIONS), maps),
  ]);
  const patches = graph.node('Reshape', [placed, integers(graph, 1, -1, TOKEN_DIMENSIONS)]);
  const first = weights('embeddings.cls_token').map((value, i) => value + learned[i]);
  const classToken = graph.constant(first, [1, 1, TOKEN_DIMENSIONS]);
  return graph.node('Concat', [classToken, patches], { axis: 1 });
}

function normalize(graph: OnnxGraph, x: string, { weight, bias }: Affine): string {
  const constants = [graph.constant(weight), graph.constant(bias)];
  return graph.node('LayerNormalization', [x, ...constants], { epsilon: 1e-6 });
}

function block(
  graph: OnnxGraph,
  weights: Weights,
  input: string,
  depth: number,
  linear: Linear,
): string {
  const own: Weights = (name) => weights(`encoder.layer.${depth}.${name}`);
  const scaled = (name: string, scale: string): Affine =>
    absorbOutput(affine(own, name), own(`${scale}.lambda1`));

  const normal = normalize(graph, input, affine(own, 'norm1'));
  const projected = ['query', 'key', 'value'].map((part) =>
    linear(graph, normal, affine(own, `attention.attention.${part}`)),
  );
  const mixed = graph.node('com.microsoft:MultiHeadAttention', projected, { num_heads: HEADS });
  const attended = linear(graph, mixed, scaled('attention.output.dense', 'layer_scale1'));
  const x = graph.node('Add', [input, attended]);

  // Rounding the first block's perceptron would cost as much accuracy as rounding all the rest.
  const dense = depth === 0 ? floatLinear : linear;
  const wide = dense(graph, normalize(graph, x, affine(own, 'norm2')), affine(own, 'mlp.fc1'));
  const activated = graph.node('com.microsoft:Gelu', [wide]);
  return graph.node('Add', [x, dense(graph, activated, scaled('mlp.fc2', 'layer_scale2'))]);
}

/** An ONNX model from bytes of shape 1 × height × width × 3 to tokens. */
export async function buildTransformer(weights: Weights, linear: Linear): Promise<Uint8Array> {
  const graph = new OnnxGraph();
  let x = embed(graph, weights);
  for (let depth = 0; depth < BLOCKS; depth++) {
    // Rounding all the weights at once would hold up the event loop.
    await setImmediate();
    x = block(graph, weights, x, depth, linear);
  }
  return graph.encode(normalize(graph, x, affine(weights, 'layernorm')));
}
