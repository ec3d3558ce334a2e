// Mapped files, streaming, workers and shards, on Linux: `npm run build && npm run bench:scaling`.
import { Argument, Command } from 'commander';
import { faults, shardedAccuracy, shardedSearch, twoWorkers } from './cluster';
import { caltechModel } from './common';
import { largeIndex, mappedFiles } from './mapped';
import { sizes } from './sizes';
import { predictMemory } from './streaming';

const ROWS: Record<string, () => Promise<unknown>> = {
  prepare: () => largeIndex().then(caltechModel),
  mapped: mappedFiles,
  'predict-memory': predictMemory,
  'sharded-search': shardedSearch,
  'sharded-accuracy': shardedAccuracy,
  'two-workers': twoWorkers,
  faults,
  sizes,
};

void new Command('npm run bench:scaling --')
  .addArgument(new Argument('[rows...]', 'default: all').choices(Object.keys(ROWS)))
  .action(async (rows: string[]) => {
    for (const row of rows.length > 0 ? rows : Object.keys(ROWS)) await ROWS[row]();
  })
  .parseAsync();
