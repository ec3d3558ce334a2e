import { NbnnError } from '../core/errors';
import type { Dtype, Metric } from '../search';
import { ARRAY_TYPES } from '../search/internal';
import { clusteredRows } from './clustered';
import { type Choice, idleChoice, readVectorFile } from './files';
import { countOf, dtypeOf, holdOut, type Rows, rowOf, sliceRows, type Split } from './rows';

export interface SplitOptions extends Choice {
  /** Without it, clustered vectors are made. */
  file?: string;
  /** Without it or queries in the file, rows are held out. */
  queryFile?: string;
  metric?: Metric;
  dtype?: Dtype;
  /** The most queries to use. */
  queryCount: number;
  /** The shape of clustered data. */
  size: number;
  dimensions: number;
  seed: number;
}

const LARGEST_HELD_OUT_SHARE = 0.1;

function unusable(file: string, cause: string): NbnnError {
  return new NbnnError('INVALID_DATASET', `Cannot use ${file}: ${cause}`);
}

/** Converts the rows to `dtype`, and refuses what no index would take. */
function conform(rows: Rows, file: string, dtype: Dtype, metric: Metric): Rows {
  const { dimensions } = rows;
  for (let row = 0; metric === 'cosine' && row < countOf(rows); row++) {
    if (rowOf(rows, row).some((value) => value !== 0)) continue;
    throw unusable(file, `row ${row + 1} is all zeros, which has no cosine distance`);
  }
  if (dtype === dtypeOf(rows)) return rows;
  const values = new ARRAY_TYPES[dtype](rows.values);
  const at = values.findIndex((value, i) => value !== rows.values[i]);
  if (at >= 0) {
    const row = Math.floor(at / dimensions) + 1;
    throw unusable(file, `row ${row} holds ${rows.values[at]}, which is not a ${dtype} value`);
  }
  return { values, dimensions };
}

/** The vectors and queries of a benchmark. Rows that become queries leave the vectors. */
export async function loadSplit(options: SplitOptions): Promise<Split & { metric: Metric }> {
  const { file, queryFile, queryCount, seed } = options;
  const idle = idleChoice([file ?? [], queryFile ?? []].flat(), options);
  if (idle)
    throw new NbnnError('INVALID_ARGUMENT', `--${idle} means nothing for this kind of file`);
  const source = file ?? 'clustered data';
  const content =
    file === undefined
      ? { base: clusteredRows(options.size + queryCount, options.dimensions, seed) }
      : await readVectorFile(file, options);
  const metric = options.metric ?? content.metric ?? 'l2';
  const dtype = options.dtype ?? dtypeOf(content.base);
  const base = conform(content.base, source, dtype, metric);

  const queryContent =
    queryFile === undefined ? undefined : await readVectorFile(queryFile, options);
  const given = queryContent ? (queryContent.queries ?? queryContent.base) : content.queries;
  if (given) {
    if (given.dimensions !== base.dimensions) {
      const cause = `the queries have ${given.dimensions} dimensions, the vectors ${base.dimensions}`;
      throw unusable(queryFile ?? source, cause);
    }
    const queries = conform(sliceRows(given, 0, queryCount), queryFile ?? source, dtype, metric);
    return { base, queries, metric };
  }
  if (countOf(base) < 2) throw unusable(source, 'its one vector cannot be both data and query');
  const spare = file === undefined ? queryCount : Math.ceil(LARGEST_HELD_OUT_SHARE * countOf(base));
  return { ...holdOut(base, Math.min(queryCount, spare), seed), metric };
}
