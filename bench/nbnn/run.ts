// The NBNN methods beside their peers: `tsx bench/nbnn/run.ts [row...] [--prepare]`.
import { parseArgs } from 'node:util';
import { checkOneOf } from '../../lib/core/validate';
import { classes } from './classes';
import type { Row } from './common';
import { filesToLabels } from './files-to-labels';
import { paths } from './paths';
import { search } from './search';
import { training } from './training';

const ROWS: Record<string, Row> = {
  search,
  'files-to-labels': filesToLabels,
  classes,
  training,
  paths,
};

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { prepare: { type: 'boolean' } },
  });
  const names = Object.keys(ROWS);
  for (const name of positionals.length > 0 ? positionals : names) {
    const measure = await ROWS[checkOneOf('the row', name, names)]();
    if (!values.prepare) await measure();
  }
  // A peer that was prepared and not measured is still waiting for work.
  process.exit();
}

void main();
