import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { IndexJob, Knob, SearchJob } from '../contender';
import type { Rows } from '../rows';

/** Searches one batch, and writes k row numbers for each of its queries from `ids[at]`. */
export type Call = (ids: Int32Array, at: number) => void | Promise<void>;

export interface LoadedIndex {
  /** Applies the job's setting and puts each batch in the form the library takes. Not timed. */
  prepare(batches: Rows[], job: SearchJob): Call[] | Promise<Call[]>;
  close(): void;
}

/** An index that runs inside Node. `from` is the folder whose node_modules holds the peers. */
export interface Library {
  knobs: Knob[];
  /** The package that a peer needs. */
  requires?: string;
  /** Builds the index, and returns the function that saves it. */
  build(base: Rows, job: IndexJob, from: string): Promise<() => void | Promise<void>>;
  load(job: IndexJob, from: string): Promise<LoadedIndex>;
}

export function requireFrom(folder: string): NodeJS.Require {
  return createRequire(join(folder, 'package.json'));
}
