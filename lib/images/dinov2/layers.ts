import type { OnnxGraph } from './onnx';

// Without VNNI, x86 adds two products of bytes in 16 bits, which weights beyond ±63 can overflow.
const LARGEST_CODE = 63;

/** The map x ↦ weight · x + bias. `weight` has one row for each output. */
export interface Affine {
  weight: Float32Array;
  bias: Float32Array;
}

/** Adds a layer to a graph. */
export type Linear = (graph: OnnxGraph, x: string, layer: Affine) => string;

/** Changes the layer so that it first takes each input x to scale · x + shift. */
export function absorbInput(layer: Affine, scale: Float32Array, shift: Float32Array): Affine {
  const { weight, bias } = layer;
  for (let row = 0, at = 0; row < bias.length; row++) {
    let sum = bias[row];
    for (let column = 0; column < scale.length; column++, at++) {
      sum += weight[at] * shift[column];
      weight[at] *= scale[column];
    }
    bias[row] = sum;
  }
  return layer;
}

/** Changes the layer so that each output is multiplied by its `scale`. */
export function absorbOutput(layer: Affine, scale: Float32Array): Affine {
  const { weight, bias } = layer;
  const inputs = weight.length / bias.length;
  for (let row = 0; row < bias.length; row++) {
    for (let at = row * inputs; at < (row + 1) * inputs; at++) weight[at] *= scale[row];
    bias[row] *= scale[row];
  }
  return layer;
}

/** The layer in floats. */
export function floatLinear(graph: OnnxGraph, x: string, { weight, bias }: Affine): string {
  const rows = graph.constant(weight, [bias.length, weight.length / bias.length]);
  const product = graph.node('MatMul', [x, graph.node('Transpose', [rows])]);
  return graph.node('Add', [product, graph.constant(bias)]);
}

/** The layer in bytes, with a scale for each output. The runtime rounds the inputs as they come. */
export function byteLinear(graph: OnnxGraph, x: string, { weight, bias }: Affine): string {
  const outputs = bias.length;
  const inputs = weight.length / outputs;
  const codes = new Int8Array(weight.length);
  const scales = bias.map((_, output) => {
    const row = weight.subarray(output * inputs, (output + 1) * inputs);
    let peak = 0;
    for (let i = 0; i < inputs; i++) peak = Math.max(peak, Math.abs(row[i]));
    const scale = peak / LARGEST_CODE;
    for (let i = 0; i < inputs; i++) codes[i * outputs + output] = Math.floor(row[i] / scale + 0.5);
    return scale;
  });
  const constants = [graph.constant(codes, [inputs, outputs]), graph.constant(scales)];
  return graph.node('com.microsoft:DynamicQuantizeMatMul', [
    x,
    ...constants,
    '',
    graph.constant(bias),
  ]);
}
