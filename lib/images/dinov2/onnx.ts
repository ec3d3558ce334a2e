import type * as Protobuf from './protobuf-library';

// The part of ONNX's file format that is written here.
const SCHEMA = `
  syntax = "proto2";
  message Model { optional int64 irVersion = 1; optional Graph graph = 7; repeated Opset opsets = 8; }
  message Opset { optional string domain = 1; optional int64 version = 2; }
  message Graph {
    repeated Node nodes = 1; repeated Tensor constants = 5;
    repeated Port inputs = 11; repeated Port outputs = 12;
  }
  message Node {
    repeated string inputs = 1; repeated string outputs = 2; optional string operator = 4;
    repeated Attribute attributes = 5; optional string domain = 7;
  }
  message Attribute {
    optional string name = 1; optional int32 type = 20;
    optional float f = 2; optional int64 i = 3; optional bytes s = 4; repeated int64 ints = 8;
  }
  message Tensor {
    repeated int64 shape = 1; optional int32 element = 2;
    optional string name = 8; optional bytes data = 9;
  }
  message Port { optional string name = 1; optional Type type = 2; }
  message Type { optional TensorType tensor = 1; }
  message TensorType { optional int32 element = 1; optional Shape shape = 2; }
  message Shape { repeated Axis axes = 1; }
  message Axis { optional int64 length = 1; }
`;

/** ONNX's numbers for the types of element. */
export const ELEMENT = { Float32Array: 1, Uint8Array: 2, Int8Array: 3, BigInt64Array: 7 };

type Element = keyof typeof ELEMENT;
type Attribute = number | string | number[];

const OPSETS = [
  { domain: '', version: 17 },
  { domain: 'com.microsoft', version: 1 },
];

function attribute([name, value]: [string, Attribute]): object {
  if (Array.isArray(value)) return { name, type: 7, ints: value };
  if (typeof value === 'string') return { name, type: 3, s: Buffer.from(value) };
  return Number.isInteger(value) ? { name, type: 2, i: value } : { name, type: 1, f: value };
}

function port(name: string, element: Element, lengths?: (number | null)[]): object {
  const shape = lengths && { axes: lengths.map((length) => ({ length })) };
  return { name, type: { tensor: { element: ELEMENT[element], shape } } };
}

/** Builds an ONNX model. Each method returns the name of a value, for later nodes to read. */
export class OnnxGraph {
  readonly #inputs: object[] = [];
  readonly #constants: object[] = [];
  readonly #nodes: object[] = [];

  /** An axis of any length is `null`. */
  input(name: string, element: Element, shape: (number | null)[]): string {
    this.#inputs.push(port(name, element, shape));
    return name;
  }

  constant(values: Float32Array | Int8Array | BigInt64Array, shape = [values.length]): string {
    const name = `constant${this.#constants.length}`;
    const data = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
    this.#constants.push({ name, shape, element: ELEMENT[values[Symbol.toStringTag]], data });
    return name;
  }

  /** An operator from outside the standard is named as `domain:operator`. */
  node(name: string, inputs: string[], attributes: Record<string, Attribute> = {}): string {
    const [operator, domain] = name.split(':').reverse();
    const outputs = [`value${this.#nodes.length}`];
    const listed = Object.entries(attributes).map(attribute);
    this.#nodes.push({ operator, domain, inputs, outputs, attributes: listed });
    return outputs[0];
  }

  /** The model's file, with one output of floats. */
  encode(output: string): Uint8Array {
    const graph = {
      inputs: this.#inputs,
      constants: this.#constants,
      nodes: this.#nodes,
      outputs: [port(output, 'Float32Array')],
    };
    // Loaded here, so that programs which never run a network do not pay for it.
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- a bundler must see it
    const { parse } = require('./protobuf-library') as typeof Protobuf;
    const model = parse(SCHEMA).root.lookupType('Model');
    return model.encode({ irVersion: 8, opsets: OPSETS, graph }).finish();
  }
}
