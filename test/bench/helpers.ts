import fc from 'fast-check';

export const FUZZ_RUNS = Number(process.env.NBNN_FUZZ_RUNS ?? 500);

/** A file of NumPy's format 1.0, written from its specification. */
export function npy(type: string, shape: string, data: ArrayBufferView, fortran = false): Buffer {
  const order = fortran ? 'True' : 'False';
  const header = `{'descr': '${type}', 'fortran_order': ${order}, 'shape': (${shape}), }`;
  const padded = `${header.padEnd(117)}\n`;
  return Buffer.concat([
    Buffer.from(`\x93NUMPY\x01\x00${String.fromCharCode(padded.length)}\x00${padded}`, 'latin1'),
    new Uint8Array(data.buffer),
  ]);
}

export function vecs(...rows: (Float32Array | Uint8Array)[]): Buffer {
  return Buffer.concat(
    rows
      .flatMap((row) => [Int32Array.of(row.length), row])
      .map((part) => new Uint8Array(part.buffer)),
  );
}

/** One of the valid files with a few bytes overwritten, inserted or dropped, and perhaps cut short. */
export function mutationsOf(seeds: Buffer[]): fc.Arbitrary<Buffer> {
  const byte = fc.oneof(
    fc.nat(255),
    fc.constantFrom(0, 1, 127, 255, ...Buffer.from('09,;"[]\n-e')),
  );
  const edit = fc.oneof(
    { weight: 4, arbitrary: fc.tuple(fc.constant(1), fc.tuple(byte)) },
    { weight: 1, arbitrary: fc.tuple(fc.nat(3), fc.array(byte, { maxLength: 3 })) },
  );
  const edits = fc.array(fc.tuple(fc.noBias(fc.nat()), edit), { maxLength: 4 });
  const cut = fc.oneof({ weight: 4, arbitrary: fc.constant(Infinity) }, fc.nat(500));
  return fc.tuple(fc.constantFrom(...seeds), edits, cut).map(([seed, changes, length]) => {
    let bytes = seed;
    for (const [place, [removed, added]] of changes) {
      const at = place % seed.length;
      bytes = Buffer.concat([
        bytes.subarray(0, at),
        Buffer.from(added),
        bytes.subarray(at + removed),
      ]);
    }
    return bytes.subarray(0, length);
  });
}
