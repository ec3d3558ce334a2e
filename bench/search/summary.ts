// Writes the stored results as ratios beside the peers.
import { rounded } from '../../lib/bench/columns';
import { type Figures, publish } from '../figures';
import {
  CASES,
  DEFAULT_RECALL,
  NODE_PEERS,
  OLDER_SETS,
  OUR_TYPES,
  PEERS,
  RECALLS,
  SETS,
  STORAGE_CASE,
  VARIATIONS,
  WIDE_SETS,
} from './cases';
import { drawCurves } from './curves';
import { compare, decide, type Outcome } from './ratios';
import { fastest, hasResults, readResults, type Result } from './results';

type Scored = Map<string, Result[]>;
type Blocks = Figures['results'];

/** Our fastest entrant against the fastest of some peers. */
interface Match {
  title: string;
  kind: string;
  peers: string[];
  /** Whether we take one query at a time. */
  single: boolean;
}

const MATCHES: Match[] = [
  { title: 'One at a time, all peers', kind: 'single', peers: PEERS, single: true },
  { title: 'Batch, all peers', kind: 'batch', peers: PEERS, single: false },
  { title: 'One at a time, Node peers', kind: 'single', peers: NODE_PEERS, single: true },
  { title: 'Batch, Node peers', kind: 'batch', peers: NODE_PEERS, single: false },
  { title: 'KD forest one at a time, FLANN', kind: 'kdforest', peers: ['flann'], single: true },
  { title: 'KD forest batch, FLANN', kind: 'kdforest', peers: ['flann'], single: false },
];

function play(results: Result[], target: Result['target'], { peers, single }: Match): Outcome {
  // FLANN's batch call is the same loop, so it is timed once for both.
  const alike = results.filter(
    ({ batch, contender }) => (batch === 1) === single || contender === 'flann',
  );
  return decide(alike, target, peers);
}

function geometricMean(values: number[]): string {
  return rounded(Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length));
}

function matchTable(scored: Scored, match: Match): Blocks {
  const outcomeOf = (set: string, target: Result['target']): Outcome =>
    play(scored.get(`${set}/${match.kind}`) ?? [], target, match);
  const means = Object.entries({ older: OLDER_SETS, wide: WIDE_SETS }).flatMap(([group, sets]) => {
    const outcomes = sets.flatMap((set) => RECALLS.map((recall) => outcomeOf(set, recall)));
    const ratios = outcomes.map(({ ratio }) => ratio).filter(Number.isFinite);
    if (ratios.length === 0) return [];
    const worst = `worst ${rounded(Math.min(...ratios))}×`;
    return `${group} sets ${geometricMean(ratios)}× over ${ratios.length} cases, ${worst}`;
  });
  const targets = [...RECALLS, 'default' as const];
  const measured = SETS.filter((set) => Number.isFinite(outcomeOf(set, DEFAULT_RECALL).ratio));
  return titled([`${match.title} (µs a query)`, ...means].join('; '), [
    ['Set', ...RECALLS.map((recall) => `Recall ${recall.toFixed(2)}`), 'Default settings'],
    ...measured.map((set) => [set, ...targets.map((target) => outcomeOf(set, target).text)]),
  ]);
}

function titled(title: string, rows: string[][]): Blocks {
  return rows.length > 1 ? [`${title}:`, rows] : [];
}

/** One line for each set that has results of these kinds. */
function setTable(
  scored: Scored,
  title: string,
  kinds: string[],
  columns: Record<string, (results: Result[]) => string | undefined>,
): Blocks {
  const rows = SETS.flatMap((set) => {
    const results = kinds.flatMap((kind) => scored.get(`${set}/${kind}`) ?? []);
    const cells = Object.values(columns).map((cell) => cell(results) ?? '–');
    return results.length > 0 ? [[set, ...cells]] : [];
  });
  const isUsed = (column: number): boolean => rows.some((row) => row[column] !== '–');
  const all = [['Set', ...Object.keys(columns)], ...rows];
  return titled(
    title,
    all.map((row) => row.filter((_, column) => isUsed(column))),
  );
}

/** A cost of the build that answers one query fastest at the default recall. */
function buildTable(scored: Scored, title: string, cost: (result: Result) => number): Blocks {
  const column = (name: string) => (results: Result[]) => {
    const tuned = results.filter(({ target }) => target === DEFAULT_RECALL);
    const result = fastest(tuned, [name]);
    return result && rounded(cost(result));
  };
  const names = [...OUR_TYPES, ...PEERS].filter((name) => !/flat|auto/.test(name));
  const columns = Object.fromEntries(names.map((name) => [name, column(name)]));
  return setTable(scored, title, ['single', 'kdforest'], columns);
}

function defaultsTable(scored: Scored): Blocks {
  const column = (type: string) => (results: Result[]) =>
    results
      .filter(({ contender, target }) => contender === type && target === 'default')
      .sort((a, b) => a.batch - b.batch)
      .map(({ recall }) => recall.toFixed(3))
      .join('; ') || undefined;
  const columns = ['auto', 'ivf', 'graph', 'kdforest'].map((type) => [type, column(type)]);
  return setTable(
    scored,
    'Recall with default settings: one at a time; batch',
    ['single', 'batch', 'kdforest'],
    Object.fromEntries(columns),
  );
}

function variationsTable(scored: Scored): Blocks {
  const matches = MATCHES.filter(({ kind }) => kind !== 'kdforest');
  const rows = VARIATIONS.flatMap(({ name, recalls: [recall] }) => {
    const results = scored.get(name);
    return results ? [[name, ...matches.map((match) => play(results, recall, match).text)]] : [];
  });
  return titled('Variations at recall 0.95 (µs a query)', [
    ['Change', ...matches.map(({ title }) => title)],
    ...rows,
  ]);
}

function storageTable(scored: Scored): Blocks {
  const results = scored.get(STORAGE_CASE.name) ?? [];
  const rows = results.map((result) => [
    result.contender === 'graph' ? 'exact' : result.contender,
    rounded(result.bytesPerVector),
    rounded(result.microseconds),
    `${rounded(fastest(results, PEERS)!.microseconds / result.microseconds)}×`,
  ]);
  return titled('`graph` on `mpnet` with each `storage`, one query at a recall of 0.95', [
    ['Storage', 'Bytes a vector', 'µs', 'Over the peer'],
    ...rows,
  ]);
}

function peersOf(results: Result[]): string {
  return PEERS.flatMap((name) => {
    const own = results.filter(({ contender }) => contender === name);
    return own.length === 0 ? [] : own.every(({ hasGrid }) => hasGrid) ? name : `${name}†`;
  }).join(', ');
}

async function main(): Promise<void> {
  const scored: Scored = new Map();
  for (const testCase of CASES.filter(hasResults)) {
    scored.set(testCase.name, await readResults(testCase));
  }
  publish({
    page: 'benchmarks',
    title: 'Beside the peers',
    command: 'npm run bench -- summary',
    method: `How many times as fast nbnn is as the fastest peer, with the two times. Means are geometric, over the sets and
      recalls of their table. Default settings aim at hard queries too, so they find more and take longer. They choose
      \`graph\`, and \`optimizeFor: 'throughput'\` chooses \`ivf\`. See the [method](#method).`,
    results: [
      ...MATCHES.flatMap((match) => matchTable(scored, match)),
      ...setTable(
        scored,
        'The peers that ran, those with † at their first build setting only',
        ['single', 'batch'],
        { Peers: peersOf },
      ),
      ...setTable(scored, 'Exact batch search (µs a query)', ['exact'], {
        Ratio: (results) => compare(fastest(results, ['flat']), fastest(results, PEERS)).text,
        'Agreement of faiss': (results) => fastest(results, PEERS)?.recall.toFixed(4),
      }),
      ...buildTable(scored, 'Build, in CPU seconds', ({ build }) => build.cpuSeconds),
      ...buildTable(scored, 'Saved bytes a vector', ({ bytesPerVector }) => bytesPerVector),
      ...storageTable(scored),
      ...defaultsTable(scored),
      ...variationsTable(scored),
    ],
    partial: scored.size === 0,
  });
  await drawCurves(
    scored,
    SETS.filter((set) => scored.has(`${set}/single`) || scored.has(`${set}/batch`)),
  );
}

void main();
