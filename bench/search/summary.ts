// Scores the stored results, and prints them as ratios beside the peers.
import { rounded } from '../../lib/bench/columns';
import { markdownTable } from '../markdown';
import { type DataSet, loadSet, type SetName } from '../sets';
import {
  CASES,
  COMMON_NODE_PEERS,
  HELD_OUT_SET,
  NODE_PEERS,
  OUR_TYPES,
  PYTHON_PEERS,
  RECALLS,
  TUNED_SETS,
  VARIATIONS,
} from './cases';
import { drawCurves } from './curves';
import { hasResults, type Result, scoreResults } from './results';

type Scored = Map<string, Result[]>;

/** Our fastest entrant against the fastest of some peers. */
interface Match {
  title: string;
  kind: string;
  peers: string[];
  /** Whether we take one query at a time. */
  single: boolean;
}

const SETS = [...TUNED_SETS, HELD_OUT_SET];
const FAISS_AND_SCANN = [...PYTHON_PEERS, 'faiss-flat'];

const MATCHES: Match[] = [
  { title: 'One at a time, Node peers', kind: 'single', peers: NODE_PEERS, single: true },
  { title: 'One at a time, faiss and ScaNN', kind: 'single', peers: FAISS_AND_SCANN, single: true },
  { title: 'Batch, Node peers', kind: 'batch', peers: NODE_PEERS, single: false },
  { title: 'Batch, faiss and ScaNN', kind: 'batch', peers: FAISS_AND_SCANN, single: false },
  { title: 'One at a time, without zvec', kind: 'single', peers: COMMON_NODE_PEERS, single: true },
  { title: 'Batch, without zvec', kind: 'batch', peers: COMMON_NODE_PEERS, single: false },
  { title: 'KD forest one at a time, FLANN', kind: 'kdforest', peers: ['flann'], single: true },
  { title: 'KD forest batch, FLANN', kind: 'kdforest', peers: ['flann'], single: false },
];

function fastest(results: Result[], names: string[]): Result | undefined {
  const entered = results.filter(({ contender }) => names.includes(contender));
  return entered.sort((a, b) => a.microseconds - b.microseconds)[0];
}

function decide(results: Result[], { peers, single }: Match): { ratio: number; text: string } {
  const alike = results.filter(({ batch }) => (batch === 1) === single);
  // FLANN's batch call is the same loop, so it is timed once for both.
  const [ours, peer] = [
    fastest(alike, OUR_TYPES),
    fastest(peers.includes('flann') ? results : alike, peers),
  ];
  if (!ours || !peer) return { ratio: NaN, text: '–' };
  const ratio = peer.microseconds / ours.microseconds;
  const times = `${ours.contender} ${rounded(ours.microseconds)}, ${peer.contender} ${rounded(peer.microseconds)}`;
  return {
    ratio,
    text: `${ratio < 1 ? `**${ratio.toFixed(2)}×**` : `${rounded(ratio)}×`} (${times})`,
  };
}

function geometricMean(values: number[]): string {
  return rounded(Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length));
}

function printMatch(scored: Scored, match: Match): void {
  const outcomes = SETS.map((set) =>
    RECALLS.map((recall) => {
      const results = scored.get(`${set}/${match.kind}`) ?? [];
      return decide(
        results.filter(({ target }) => target === recall),
        match,
      );
    }),
  );
  const ratios = outcomes
    .slice(0, TUNED_SETS.length)
    .flat()
    .map(({ ratio }) => ratio)
    .filter(Number.isFinite);
  if (ratios.length === 0) return;
  const mean = `geometric mean ${geometricMean(ratios)}× of ${ratios.length}`;
  print(`${match.title} (µs a query): ${mean}, worst ${rounded(Math.min(...ratios))}×`, [
    ['Set', ...RECALLS.map((recall) => `Recall ${recall.toFixed(2)}`)],
    ...SETS.map((set, at) => [set, ...outcomes[at].map(({ text }) => text)]),
  ]);
}

function print(title: string, rows: string[][]): void {
  if (rows.length > 1) console.log(`${title}\n\n${markdownTable(rows)}`);
}

/** One line for each set that has results of these kinds. */
function printSets(
  scored: Scored,
  title: string,
  kinds: string[],
  columns: Record<string, (results: Result[]) => string | undefined>,
): void {
  const rows = SETS.flatMap((set) => {
    const results = kinds.flatMap((kind) => scored.get(`${set}/${kind}`) ?? []);
    const cells = Object.values(columns).map((cell) => cell(results) ?? '–');
    return results.length > 0 ? [[set, ...cells]] : [];
  });
  print(title, [['Set', ...Object.keys(columns)], ...rows]);
}

/** Each of our types beside the best of the peers, by a cost of the build. */
function printBuilds(
  scored: Scored,
  title: string,
  peers: string[],
  cost: (result: Result) => number,
  compare: (ours: number, peer: number) => string,
): void {
  const costOf = (results: Result[], name: string): number => {
    const result = results.find(({ contender }) => contender === name);
    return result ? cost(result) : NaN;
  };
  const column = (name: string) => (results: Result[]) => {
    const own = costOf(results, name);
    if (Number.isNaN(own)) return undefined;
    const best = Math.min(...peers.map((peer) => costOf(results, peer)));
    return OUR_TYPES.includes(name) ? `${rounded(own)} (${compare(own, best)})` : rounded(own);
  };
  const names = ['ivf', 'graph', 'kdforest', ...NODE_PEERS, ...PYTHON_PEERS, 'flann'];
  printSets(
    scored,
    title,
    ['single', 'batch', 'kdforest', 'defaults'],
    Object.fromEntries(names.map((name) => [name, column(name)])),
  );
}

function printDefaults(scored: Scored): void {
  const column = (type: string) => (results: Result[]) =>
    results
      .filter(({ contender }) => contender === type)
      .map(({ recall }) => recall.toFixed(3))
      .join('; ');
  const columns = ['ivf', 'graph', 'kdforest'].map((type) => [type, column(type)]);
  printSets(
    scored,
    'Recall with default settings: one at a time; batch',
    ['defaults'],
    Object.fromEntries(columns),
  );
}

function printVariations(scored: Scored): void {
  const matches = MATCHES.filter(({ peers }) => peers === NODE_PEERS || peers === FAISS_AND_SCANN);
  const rows = VARIATIONS.flatMap(({ name }) => {
    const results = scored.get(name);
    return results ? [[name, ...matches.map((match) => decide(results, match).text)]] : [];
  });
  print('SIFT at recall 0.95 (µs a query)', [
    ['Change', ...matches.map(({ title }) => title)],
    ...rows,
  ]);
}

async function main(): Promise<void> {
  const scored: Scored = new Map();
  const sets = new Map<SetName, DataSet>();
  for (const testCase of CASES.filter(hasResults)) {
    const set = sets.get(testCase.set) ?? (await loadSet(testCase.set));
    sets.set(testCase.set, set);
    scored.set(testCase.name, await scoreResults(testCase, set));
  }
  for (const match of MATCHES) printMatch(scored, match);
  const exact = { title: '', kind: 'exact', peers: ['faiss-flat'], single: false };
  printSets(scored, 'Exact batch search (µs a query)', ['exact'], {
    Ratio: (results) => decide(results, exact).text,
    'Agreement of faiss': (results) => fastest(results, exact.peers)?.recall.toFixed(4),
  });
  printBuilds(
    scored,
    'Build, in CPU seconds (times faster than the fastest Node peer)',
    NODE_PEERS,
    ({ build }) => build.cpuSeconds,
    (ours, peer) => `${rounded(peer / ours)}×`,
  );
  printBuilds(
    scored,
    "Memory, in MB (share of hnswlib-node's)",
    ['hnswlib-node'],
    ({ build }) => build.memoryBytes / 1e6,
    (ours, peer) => (ours / peer).toFixed(2),
  );
  printDefaults(scored);
  printVariations(scored);
  await drawCurves(scored, SETS);
}

void main();
