// The matcher against mingo, on documents that are read one by one and on columns.
import { inspect } from 'node:util';
import { expect } from 'chai';
import { Query } from 'mingo';
import { Random } from '../../lib/core/random';
import { VectorIndex } from '../../lib/search';
import { useFolder } from './support/process';
import { range } from './support/vectors';

const RUNS = Number(process.env.NBNN_WHERE_RUNS ?? 40);
const SCALARS = [
  null,
  true,
  false,
  -1,
  0,
  1,
  2.5,
  '',
  'a',
  'ab',
  'b',
  '1',
  'é',
  new Date(0),
  new Date(1),
];
const KEYS = [
  'a',
  'b',
  'one',
  'n',
  'absent',
  'o',
  'o.x',
  'o.y',
  'o.y.z',
  'list',
  'list.x',
  'a.0',
  'b.1',
  'list.1.x',
];

class Maker {
  readonly random: Random;
  #serial = 0;

  constructor(seed: number) {
    this.random = new Random(seed);
  }

  pick<T>(values: readonly T[]): T {
    return values[this.random.below(values.length)];
  }

  some<T>(most: number, make: () => T, least = 0): T[] {
    return range(least + this.random.below(most - least + 1)).map(make);
  }

  scalar = () => this.pick(SCALARS);
  value = (): any => (this.random.below(3) ? this.scalar() : this.some(3, this.scalar));

  /** `n` makes each one distinct, and `one` is never an array. */
  document = () => {
    const members = {
      a: this.value(),
      b: this.value(),
      one: this.scalar(),
      o: this.pick([{ x: this.value(), y: { z: this.scalar() } }, { x: this.scalar() }, {}, 5]),
      list: this.some(3, () => ({ x: this.scalar() }), 1),
    };
    const kept = Object.entries(members).filter(() => this.random.below(5) > 0);
    return { ...Object.fromEntries(kept), n: this.#serial++ };
  };

  condition(key: string, depth: number): any {
    const scalar = key === 'n' ? () => this.random.below(this.#serial) : this.scalar;
    const composite = () => (key === 'o' ? { x: scalar() } : this.some(2, scalar));
    const operand = () => (this.random.below(5) || key.includes('.') ? scalar() : composite());
    const ordered = () => scalar() ?? 0;
    const makers = {
      ...{ $eq: operand, $ne: operand, $gt: ordered, $gte: ordered, $lt: ordered, $lte: ordered },
      $in: () => this.some(4, scalar),
      $nin: () => this.some(4, scalar),
      $all: () => this.some(2, ordered),
      $exists: () => this.pick([true, false]),
      $not: () => (depth > 0 ? this.condition(key, depth - 1) : { $eq: scalar() }),
    };
    const chosen = this.some(this.pick([1, 1, 2]), () => this.pick(Object.entries(makers)), 1);
    return Object.fromEntries(chosen.map(([operator, make]) => [operator, make()]));
  }

  where(depth = 2): any {
    const entry = () => {
      if (depth > 0 && this.random.below(4) === 0)
        return [this.pick(['$and', '$or', '$nor']), this.some(3, () => this.where(depth - 1), 1)];
      const key = this.pick(KEYS);
      return [key, this.random.below(4) ? this.condition(key, 1) : this.scalar()];
    };
    return Object.fromEntries(this.some(2, entry, 1));
  }
}

/** MongoDB defines `$all` as `$and` of equalities. mingo's matches only arrays. */
function forMingo(where: any): any {
  const test = (key: string, [operator, operand]: [string, any]): any => {
    if (operator === '$not') return { $nor: [forMingo({ [key]: operand })] };
    if (operator !== '$all') return { [key]: { [operator]: operand } };
    return operand.length > 0
      ? { $and: operand.map((each: any) => ({ [key]: each })) }
      : { $nor: [{}] };
  };
  const parts = Object.entries(where).flatMap(([key, value]: [string, any]) => {
    if (key.startsWith('$')) return { [key]: value.map(forMingo) };
    const hasOperators = value?.constructor === Object;
    return hasOperators ? Object.entries(value).map((entry) => test(key, entry)) : { [key]: value };
  });
  return { $and: parts };
}

describe('the matcher', () => {
  const pathOf = useFolder();

  for (const [title, size, runs] of [
    ['documents', 120, 5 * RUNS],
    ['columns', 2400, RUNS],
  ] as const) {
    it(`agrees with mingo on ${title}, through writes and files`, async function () {
      this.timeout(0);
      const maker = new Maker(size);
      const model = new Map<number, any>();
      const index = new VectorIndex({ dimensions: 1 });
      const add = (ids: number[], runLengths = ids.map(() => 1)) => {
        const metadata = runLengths.map(() =>
          maker.random.below(40) ? maker.document() : undefined,
        );
        const each = runLengths.flatMap((length, run) => range(length).map(() => metadata[run]));
        ids.forEach((id, i) => (model.delete(id), model.set(id, each[i])));
        index.addSync(ids, ids, { metadata, runs: runLengths });
      };
      const someIds = () => [...new Set(maker.some(12, () => maker.random.below(size), 5))];
      let telling = 0;
      const compare = (subject: VectorIndex, count: number) => {
        for (let run = 0; run < count; run++) {
          const where = maker.where();
          const query = new Query(forMingo(where));
          const right = [...model].flatMap(([id, each]) => (query.test(each ?? {}) ? id : []));
          const found = subject.ids(where);
          if (`${found}` !== `${right}`) {
            const id = [...model.keys()].find((id) => found.includes(id) !== right.includes(id))!;
            expect.fail(inspect({ where, on: model.get(id), mingo: right.includes(id) }, false, 9));
          }
          expect(subject.count(where)).to.equal(right.length);
          const nearest = right.sort((a, b) => a - b).slice(0, 5);
          expect(subject.search([-1], 5, { where }).ids).to.deep.equal(nearest);
          if (right.length > 0 && right.length < model.size) telling++;
        }
      };

      add(range(size));
      compare(index, runs);
      // With a run of several vectors, the documents are no longer numbered as the vectors are.
      const lengths = range(size).map((i) => (i % 50 === 0 ? 3 : i % 50 === 1 ? 0 : 1));
      add(range(lengths.reduce((a, b) => a + b)), lengths);
      for (let round = 0; round < 4; round++) {
        add(someIds());
        for (const id of someIds().filter((id) => model.has(id))) {
          model.set(id, maker.document());
          await index.setMetadata(id, model.get(id));
        }
        index.removeSync(someIds().filter((id) => model.delete(id)));
        compare(index, runs / 4);
      }
      expect(index.stats().segments).to.be.above(1);
      await index.save(pathOf('index'));
      for (const mmap of [false, true])
        compare(await VectorIndex.load(pathOf('index'), { mmap }), runs / 4);
      await index.compact();
      compare(index, runs / 4);
      expect(telling).to.be.above(runs);
    });
  }

  // The answers are those of MongoDB's manual. Many are cases that mingo reads otherwise.
  const cases: [document: object, where: any, matches: boolean][] = [
    [{ a: 5 }, { a: { $all: [5] } }, true],
    [{ a: [] }, { a: { $all: [] } }, false],
    [{ a: [[1, 2]] }, { a: { $all: [[1, 2]] } }, true],
    [{ a: [1, 2] }, { a: { $all: [[1, 2]] } }, true],
    [{ a: [1, 2] }, { a: { $in: [[1, 2]] } }, true],
    [{ a: [1, 2] }, { a: [2, 1] }, false],
    [{ a: [[1, 2], 3] }, { a: [1, 2] }, true],
    [{ a: [[1, 2], 3] }, { a: 1 }, false],
    [{ a: [1, 9] }, { a: { $gt: 4, $lt: 6 } }, true],
    [{ a: [] }, { a: null }, false],
    [{ a: [] }, { a: { $exists: true } }, true],
    [{ a: null }, { a: { $exists: true } }, true],
    [{ a: null }, { a: { $lt: 1 } }, false],
    [{}, { a: { $gte: null } }, true],
    [{ a: null }, { a: { $gt: null } }, false],
    [{}, { a: { $not: { $gt: 1 } } }, true],
    [{ a: '5' }, { a: { $gt: 1 } }, false],
    [{ a: new Date(5) }, { a: 5 }, false],
    [{ a: -0 }, { a: 0 }, true],
    [{ a: 5 }, { a: { $lt: Infinity, $gt: -Infinity } }, true],
    [{ a: 5 }, { a: { $gte: Infinity } }, false],
    [{ a: '😀' }, { a: { $gt: '\uffff' } }, true],
    [{ a: [{ x: 1 }, { y: 1 }] }, { 'a.x': null }, true],
    [{ a: [{ x: 1 }, { y: 1 }] }, { 'a.x': { $exists: false } }, false],
    [{ a: [{ x: [1, 2] }, { x: 3 }] }, { 'a.x': 2 }, true],
    [{ a: [{ x: 1 }, { x: 2 }] }, { 'a.x': [1, 2] }, false],
    [{ a: [{ x: 1 }, { y: 2 }] }, { 'a.x': 1, 'a.y': 2 }, true],
    [{ a: { x: 1, y: 2 } }, { a: { x: 1 } }, false],
    [{ a: { 0: 'x' } }, { 'a.0': 'x' }, true],
    [{ 'a.x': 1 }, { 'a.x': 1 }, false],
    // Unlike there, the order of an object's keys does not count.
    [{ a: { x: 1, y: 2 } }, { a: { y: 2, x: 1 } }, true],
  ];

  for (const others of [0, 2100]) {
    it(`follows MongoDB's manual beside ${others} other documents`, () => {
      const index = new VectorIndex({ dimensions: 1 });
      const metadata = [...cases.map(([each]) => each), ...range(others).map((n) => ({ n }))];
      index.addSync(range(metadata.length), undefined, { metadata });
      cases.forEach(([document, where, matches], id) =>
        expect(index.ids(where).includes(id), inspect([document, where], false, 9)).to.equal(
          matches,
        ),
      );
    });
  }
});
