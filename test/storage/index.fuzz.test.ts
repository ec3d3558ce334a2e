// Files whose checksums are right and whose content is not.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import fc from 'fast-check';
import { NbnnError } from '../../lib/core/errors';
import { native } from '../../lib/native';
import { VectorIndex } from '../../lib/search';
import { STRUCTURE_TYPES } from '../../lib/search/internal';
import { decodeContainer, encodeContainer } from '../../lib/storage';
import { PAGE_BYTES } from '../../lib/storage/header';
import { KINDS } from '../search/support/kinds';
import { clustered, range, sparse } from '../search/support/vectors';

const RUNS = Number(process.env.NBNN_FUZZ_RUNS ?? 3000);
const WORDS = [
  0,
  1,
  2,
  16,
  299,
  300,
  320,
  2 ** 31 - 1,
  2 ** 31,
  2 ** 31 + 1,
  2 ** 32 - 1,
  0x7fc00000,
  0x7f800000,
];
const SEED_KINDS = KINDS.map(([, kind]) => kind).filter(({ type }) => type !== 'auto');
const VALUES = [
  null,
  undefined,
  -1,
  0,
  1,
  5,
  64,
  65_536,
  2 ** 31 - 1,
  2 ** 53,
  0.5,
  '',
  [],
  {},
  true,
  'string',
  'uint8',
  'cosine',
  'ip',
  ...STRUCTURE_TYPES,
];

function pathsIn(value: any, path: string[] = []): string[][] {
  const isBranch = typeof value === 'object' && value !== null;
  return [
    path,
    ...(isBranch ? Object.keys(value).flatMap((key) => pathsIn(value[key], [...path, key])) : []),
  ];
}

function seedOf(bytes: Buffer, rows: number[][], ids: any[]) {
  const container = decodeContainer(bytes, 'index');
  const { meta, version } = container;
  const sections = container
    .names()
    .map((name) => ({ name, data: container.array(name, Uint8Array) }));
  return {
    rows,
    ids,
    bytes,
    version,
    sections,
    paths: pathsIn({ meta }).slice(1),
    meta: JSON.stringify({ meta }),
  };
}

function makeSeed(kind: object, dtype: 'float32' | 'uint8') {
  const rows = clustered(5, dtype)(600);
  const ids = range(320).map((i) => (dtype === 'uint8' ? 3 * i : `id ${i}`));
  const metadata = range(300).map((i) => ({ n: i >> 2, tags: ['a', { at: new Date(i >> 2) }] }));
  const index = new VectorIndex<any>({ dimensions: 5, ...kind, dtype, leafSize: 20, degree: 8 });
  index.addSync([...rows.slice(0, 298), rows[0], rows[0]], ids.slice(0, 300), { metadata });
  index.addSync(rows.slice(300, 320), ids.slice(300).reverse());
  index.removeSync(ids.slice(10, 20));
  return seedOf(index.toBuffer(), rows, ids);
}

/** Each codec, and a table of ids that is long enough to be saved. */
function codecSeeds() {
  return [
    { dimensions: 5, size: 300, storage: 'float16', metric: 'ip' },
    { dimensions: 16, size: 4200, storage: 'compact', metric: 'cosine', checks: 100 },
    { dimensions: 192, size: 8200, storage: 'compact', recall: 0.5, type: 'ivf', checks: 100 },
    { dimensions: 256, size: 8200, storage: 'compact', recall: 0.5, type: 'graph', checks: 100 },
  ].map(({ size, ...options }) => {
    // The sparse rows get codes of 4 bits.
    const rows = options.dimensions === 256 ? sparse(size) : clustered(options.dimensions)(size);
    const ids = range(size).map((i) => `id ${i}`);
    const index = new VectorIndex<any>(options as any);
    index.addSync(rows, ids);
    expect(index.stats().codeDimensions < options.dimensions).to.equal(options.dimensions > 100);
    return seedOf(index.toBuffer(), [...rows, ...rows].slice(0, 600), ids);
  });
}

function format1Seeds() {
  const folder = join(__dirname, '../fixtures/indexes');
  const rows = JSON.parse(readFileSync(join(folder, 'rows.json'), 'utf8'));
  return readdirSync(folder)
    .filter((name) => name.startsWith('v1-'))
    .map((name) => {
      const ids = range(320).map((i) => (name.includes('float32') ? `row ${i}` : i));
      return seedOf(
        readFileSync(join(folder, name)),
        range(600).map((i) => rows[i % rows.length]),
        ids,
      );
    });
}

/** Puts the right checksum on a first page that was changed. */
function resealed(bytes: Buffer, pages = Number(bytes.readBigUInt64LE(16))) {
  bytes.writeBigUInt64LE(native().checksum(bytes.subarray(0, PAGE_BYTES), 0), pages * PAGE_BYTES);
  return bytes;
}

type Seed = ReturnType<typeof seedOf>;

const edit = fc.record({
  kind: fc.constantFrom(
    'word',
    'word',
    'word',
    'word',
    'byte',
    'byte',
    'resize',
    'drop',
    'meta',
    'meta',
  ),
  target: fc.noBias(fc.nat()),
  place: fc.noBias(fc.nat()),
  value: fc.noBias(fc.nat()),
});

function mutated(seed: Seed, edits: any[]) {
  const root = JSON.parse(seed.meta);
  const sections = seed.sections.map((section) => ({ ...section }));
  for (const { kind, target, place, value } of edits) {
    const section = sections[target % sections.length];
    const data = (section.data = section.data.slice());
    if (kind === 'byte') data[place % data.length] = value;
    if (kind === 'word') {
      const words = new Uint32Array(data.buffer, 0, data.length >> 2);
      words[place % words.length] = value % 3 ? WORDS[value % WORDS.length] : value % 330;
    }
    if (kind === 'resize') {
      section.data = new Uint8Array(
        Math.max(0, data.length + ((value % 5) - 2) * [1, 4, 20, 64][place % 4]),
      );
      section.data.set(data.subarray(0, section.data.length));
    }
    if (kind === 'drop') section.name += '?';
    if (kind === 'meta' && seed.paths.length > 0) {
      const path = seed.paths[place % seed.paths.length];
      const parent = path.slice(0, -1).reduce((node, key) => node?.[key], root);
      if (parent && typeof parent === 'object')
        parent[path.at(-1)!] = structuredClone(VALUES[value % VALUES.length]);
    }
  }
  const bytes = encodeContainer('index', {
    meta: root.meta,
    sections: Object.fromEntries(sections.map(({ name, data }) => [name, data])),
  });
  bytes.writeUInt32LE(seed.version, 8);
  return resealed(bytes);
}

/** Anything may be refused, but only with an NbnnError. */
function attempt<T>(call: () => T) {
  try {
    return call();
  } catch (error) {
    if (!(error instanceof NbnnError) || ['INTERNAL', 'OUT_OF_MEMORY'].includes(error.code))
      throw error;
    return undefined;
  }
}

function use(index: VectorIndex<any>, { rows, ids }: Seed, heavy: number) {
  const filters = [
    { filter: ids.slice(0, 40) },
    { where: { 'tags.at': { $gt: new Date(9) } }, metadata: true },
  ];
  for (const options of [{}, { checks: 30 }, { reach: 0.2 }, ...filters]) {
    expect(attempt(() => index.search(rows[0], 5, options).ids.length) ?? 0).to.be.at.most(5);
  }
  attempt(() => index.get(ids[1]));
  attempt(() => index.addSync([rows[330]], [ids[2]]));
  if (heavy === 3) attempt(() => index.ids({ n: { $ne: 3 } }));
  // Saving then purges, or builds anew.
  if (heavy === 0)
    attempt(() =>
      index.addSync(
        rows.slice(340),
        range(260, 1000).map((i) => (ids[0] as any) + i),
      ),
    );
  if (heavy === 1) attempt(() => index.removeSync(ids.slice(50)));
  if (heavy <= 2) attempt(() => index.toBuffer());
}

describe('fuzzed index files', function () {
  this.timeout(0);
  let seeds: Seed[];
  before(() => {
    seeds = [
      ...SEED_KINDS.flatMap((kind) => [makeSeed(kind, 'float32'), makeSeed(kind, 'uint8')]),
      ...codecSeeds(),
      ...format1Seeds(),
    ];
  });

  it('with bad sections or metadata are refused, or work', () => {
    let opened = 0;
    const edits = fc.array(edit, { minLength: 1, maxLength: 3 });
    const property = fc.property(
      fc.noBias(fc.nat(seeds.length - 1)),
      edits,
      fc.noBias(fc.nat(40)),
      (which, changes, heavy) => {
        const bytes = mutated(seeds[which], changes);
        const index = attempt(() => VectorIndex.fromBuffer<any>(bytes, { threads: 1 }));
        if (!index) return;
        opened++;
        use(index, seeds[which], heavy);
        index.dispose();
      },
    );
    fc.assert(property, { seed: 1, numRuns: RUNS });
    expect(opened).to.be.within(RUNS / 10, RUNS - RUNS / 10);
  });

  it('with a bad preamble or header are refused, or work', () => {
    const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('0123456789-e.",:[]{}')));
    const changes = fc.array(fc.tuple(fc.noBias(fc.nat(1000)), byte), {
      minLength: 1,
      maxLength: 3,
    });
    const property = fc.property(fc.nat(seeds.length - 1), changes, (which, pairs) => {
      const bytes = Buffer.from(seeds[which].bytes);
      const pages = Number(bytes.readBigUInt64LE(16));
      for (const [place, value] of pairs) bytes[place] = value;
      const index = attempt(() => VectorIndex.fromBuffer<any>(resealed(bytes, pages)));
      if (index) use(index, seeds[which], 9);
      index?.dispose();
    });
    fc.assert(property, { seed: 2, numRuns: Math.ceil(RUNS / 5) });
  });
});
