// Values as bytes that every runtime reads alike, which those of node:v8 are not: Bun has its own.
// The layout is the length of a JSON tree, the tree, and the bytes of its typed arrays.
import { types } from 'node:util';
import { invalid } from '../core/validate';

const ARRAYS = {
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
};
const LENGTH_BYTES = 4;

/** Whatever is not a plain JSON scalar is tagged, so no key or text of a user can pass for a tag. */
type Node =
  | string
  | number
  | boolean
  | null
  | ['undefined']
  | ['number', string]
  | ['date', number]
  | ['list', Node[]]
  | ['object', [string, Node][]]
  | ['bytes', keyof typeof ARRAYS, start: number, end: number];

export function encode(root: unknown): Buffer {
  const blobs: Uint8Array[] = [];
  let end = 0;
  const visit = (value: unknown): Node => {
    if (value === undefined) return ['undefined'];
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    if (typeof value === 'number') return Number.isFinite(value) ? value : ['number', `${value}`];
    if (Array.isArray(value)) return ['list', Array.from(value, visit)];
    if (types.isDate(value)) return ['date', value.getTime()];
    const type = Object.prototype.toString.call(value).slice('[object '.length, -1);
    if (type === 'Object') {
      return ['object', Object.entries(value).map(([key, item]) => [key, visit(item)])];
    }
    if (!types.isTypedArray(value)) throw invalid('what goes to a worker', 'plain data', value);
    if (!(type in ARRAYS)) return visit(Float64Array.from(value as Float32Array, Number));
    blobs.push(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
    return ['bytes', type as keyof typeof ARRAYS, end, (end += value.byteLength)];
  };
  const tree = Buffer.from(JSON.stringify(visit(root)));
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32LE(tree.length);
  return Buffer.concat([length, tree, ...blobs]);
}

export function decode(bytes: Buffer): unknown {
  const treeEnd = LENGTH_BYTES + bytes.readUInt32LE();
  const blobs = bytes.subarray(treeEnd);
  const visit = (node: Node): unknown => {
    if (!Array.isArray(node)) return node;
    switch (node[0]) {
      case 'undefined':
        return undefined;
      case 'number':
        return Number(node[1]);
      case 'date':
        return new Date(node[1]);
      case 'list':
        return node[1].map(visit);
      case 'object':
        return Object.fromEntries(node[1].map(([key, item]) => [key, visit(item)]));
      case 'bytes':
        // The copy is aligned.
        return new ARRAYS[node[1]](new Uint8Array(blobs.subarray(node[2], node[3])).buffer);
    }
  };
  return visit(JSON.parse(bytes.toString('utf8', LENGTH_BYTES, treeEnd)) as Node);
}
