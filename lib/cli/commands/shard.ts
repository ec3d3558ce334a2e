import { format, parse } from 'node:path';
import type { Command } from '../cli-libraries';
import { MAX_SHARDS } from '../../classify/nbnn/shards';
import { checkInteger } from '../../core/validate';
import { type Id, VectorIndex } from '../../search';
import { checkWritable } from '../check-output';
import { addCommonFlags, type CommonFlags, countOption } from '../flags';
import { interruption as signal } from '../interrupt';
import { oneLine, print, printJson } from '../output';

interface Flags extends CommonFlags {
  shards: number;
  output?: string;
}

const EXAMPLES = `
The shards of a model are trained as such, with nbnn train --shard.

Example:
  nbnn shard vectors.nbnn --shards 2
  nbnn worker vectors.1-of-2.nbnn --redis redis://127.0.0.1:6379
  nbnn worker vectors.2-of-2.nbnn --redis redis://127.0.0.1:6379`;

/** Adds `nbnn shard`. */
export function addShardCommand(program: Command): void {
  const command = program
    .command('shard')
    .description('split a saved vector index into shards for nbnn worker')
    .argument('<index>', 'a file from VectorIndex.save')
    .addOption(countOption('--shards', 'how many to make').makeOptionMandatory())
    .option('-o, --output <folder>', 'where to write them (default: beside the index)');
  addCommonFlags(command).addHelpText('after', EXAMPLES).action(run);
}

async function run(path: string, { shards, output, threads, json }: Flags): Promise<void> {
  const { dir, name, ext } = parse(path);
  const paths = Array.from({ length: checkInteger('--shards', shards, 1, MAX_SHARDS) }, (_, at) =>
    format({ dir: output ?? dir, name: `${name}.${at + 1}-of-${shards}`, ext }),
  );
  await checkWritable(paths[0]);
  const { splitIndex } = await import('../../cluster/index.js');
  const whole = await VectorIndex.load<Id>(path, { mmap: true, threads, signal });
  await splitIndex(whole, paths, { signal }).finally(() => whole.dispose());
  await (json ? printJson({ shards: paths }) : print(paths.map(oneLine).join('\n')));
}
