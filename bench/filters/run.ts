// Filtered search against zvec and LanceDB.
// Flags: --set NAME; --prepare, which only builds; --only STORES and --shares NUMBERS, which measure
// these and take the rest from earlier runs; --all, for a line for each filter.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { keepToCores } from '../cores';
import { publish } from '../figures';
import { loadSet, type SetName } from '../sets';
import { type Cases, type Filter, makeCases, SHARES } from './cases';
import { folderOf } from './folders';
import { type Opened, type Search, STORES } from './stores';

const RECALL = 0.95;
/** A search is repeated for at least so long, and the quickest round counts. */
const LEAST_MS = 30;

interface Figure {
  recall: number;
  microseconds: number;
}

/** By store, and then by filter. A peer has none where it cannot be the faster. */
type Figures = Record<string, Record<string, Figure | undefined>>;

const UNSEEN = 'nbnn, unseen';
const nameOf = ({ share, place, form }: Filter): string => `${100 * share}% ${place} ${form}`;

async function round(search: Search, queries: Float32Array[]): Promise<[number[][], number]> {
  const [found, start] = [[] as number[][], performance.now()];
  for (const query of queries) {
    const result = search(query);
    found.push(result instanceof Promise ? await result : result);
  }
  return [found, (1e3 * (performance.now() - start)) / queries.length];
}

/** None if three queries show that it takes more than `limit` microseconds, twice over. */
async function measure(
  search: Search,
  filter: Filter,
  cases: Cases,
  limit = Infinity,
): Promise<Figure | undefined> {
  const { queries } = cases;
  await round(search, queries.slice(0, 2));
  if ((await round(search, queries.slice(0, 3)))[1] > 2 * limit) return undefined;
  const [found] = await round(search, queries);
  const recall = cases.recall(filter, found);
  let microseconds = Infinity;
  const end = performance.now() + LEAST_MS;
  do microseconds = Math.min(microseconds, (await round(search, queries))[1]);
  while (performance.now() < end);
  return { recall, microseconds };
}

/** The quickest effort that reaches the recall. Effort only grows, up to the last, which is a scan. */
async function bestOf(
  store: Opened,
  filter: Filter,
  cases: Cases,
  limit: number,
): Promise<Figure | undefined> {
  const searches = store.searches(filter);
  let best: Figure | undefined;
  const tryOne = async (search: Search): Promise<boolean> => {
    const figure = await measure(
      search,
      filter,
      cases,
      Math.min(limit, best?.microseconds ?? Infinity),
    );
    if (figure && figure.recall >= RECALL && !(best && best.microseconds < figure.microseconds))
      best = figure;
    return !figure || figure.recall >= RECALL;
  };
  for (const search of searches.slice(0, -1)) if (await tryOne(search)) break;
  await tryOne(searches.at(-1)!);
  return best;
}

function report(figures: Figures, filters: Filter[], listsAll: boolean): [string[][], string] {
  const timeOf = (store: string, filter: Filter): number =>
    figures[store]?.[nameOf(filter)]?.microseconds ?? Infinity;
  const peerOf = (filter: Filter): number =>
    Math.min(timeOf('zvec', filter), timeOf('LanceDB', filter));
  const mean = (values: number[]): number =>
    Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
  const shown = (value: number, digits = 0): string =>
    Number.isFinite(value) ? value.toFixed(digits) : '–';
  const line = (title: string, some: Filter[]): string[] => [
    title,
    shown(
      Math.min(
        ...some.flatMap((filter) =>
          ['nbnn', UNSEEN].map((store) => figures[store]?.[nameOf(filter)]?.recall ?? NaN),
        ),
      ),
      3,
    ),
    shown(mean(some.map(peerOf))),
    ...['nbnn', UNSEEN].flatMap((store) => {
      const ratios = some.map((filter) => peerOf(filter) / timeOf(store, filter));
      const times = some.map((filter) => timeOf(store, filter));
      return [shown(mean(times)), `${shown(mean(ratios), 1)} (${shown(Math.min(...ratios), 1)})`];
    }),
  ];
  const groups = listsAll
    ? filters.map((filter) => line(nameOf(filter), [filter]))
    : SHARES.map((share) =>
        line(
          `${100 * share}%`,
          filters.filter((filter) => filter.share === share),
        ),
      );
  const won = filters.filter((filter) => timeOf('LanceDB', filter) < timeOf('zvec', filter));
  const heading = [
    'Pass',
    'Least recall',
    'Faster peer, µs',
    'Repeated, µs',
    'Times as fast (worst)',
    'Unseen, µs',
    'Times as fast (worst)',
  ];
  return [
    [heading, ...groups, line('All', filters)],
    `LanceDB is the faster peer under ${won.length} of ${filters.length} filters.`,
  ];
}

async function main(): Promise<void> {
  const { values: flags } = parseArgs({
    options: {
      set: { type: 'string', default: 'mpnet' },
      only: { type: 'string', default: Object.keys(STORES).join() },
      shares: { type: 'string', default: SHARES.join() },
      prepare: { type: 'boolean' },
      all: { type: 'boolean', default: false },
    },
  });
  const set = await loadSet(flags.set as SetName);
  const cases = await makeCases(set);
  const stores = flags.only.split(',').filter(Boolean);
  for (const name of stores) await folderOf(name, set, cases);
  if (flags.prepare) return;

  keepToCores(1);
  const file = join(set.folder, 'filters.json');
  const figures: Figures = existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {};
  const filters = cases.filters.filter(({ share }) => flags.shares.split(',').includes(`${share}`));
  for (const name of stores) {
    const store = await STORES[name].open(await folderOf(name, set, cases), set.metric);
    for (const filter of filters) {
      const note = (column: string, figure?: Figure): unknown =>
        ((figures[column] ??= {})[nameOf(filter)] = figure);
      if (store.unseen) {
        note(name, await measure(store.searches(filter)[0], filter, cases));
        note(UNSEEN, await measure(store.unseen(filter), filter, cases));
      } else {
        const toBeat = name === 'zvec' ? undefined : figures.zvec?.[nameOf(filter)];
        note(name, await bestOf(store, filter, cases, toBeat?.microseconds ?? Infinity));
      }
      writeFileSync(file, JSON.stringify(figures));
    }
    await store.close();
  }
  publish({
    page: 'benchmarks-store',
    title: `Filtered search on \`${flags.set}\``,
    command: `npx tsx bench/filters/run.ts --set ${flags.set}`,
    method: 'The method is that of [filters](#filters).',
    results: report(figures, cases.filters, flags.all),
    partial: flags.all,
  });
}

void main();
