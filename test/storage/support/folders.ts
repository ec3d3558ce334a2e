import * as fs from 'node:fs';
import { join } from 'node:path';
import { VectorIndex } from '../../../lib/search';
import workload from './workload.cjs';

export type Files = Map<string, Buffer>;

export function readFiles(folder: string): Files {
  return new Map(fs.readdirSync(folder).map((name) => [name, fs.readFileSync(join(folder, name))]));
}

export function writeFiles(folder: string, files: Files) {
  fs.rmSync(folder, { recursive: true, force: true });
  fs.mkdirSync(folder);
  for (const [name, bytes] of files) fs.writeFileSync(join(folder, name), bytes);
}

export const logOf = (files: Files) => [...files.keys()].find((name) => name.endsWith('.log'))!;

/** Where each record of a log starts, and then where the last ends. */
export function recordsIn(log: Buffer) {
  const starts = [16];
  while (starts.at(-1)! < Number(log.readBigUInt64LE(0))) {
    starts.push(starts.at(-1)! + 16 + Number(log.readBigUInt64LE(starts.at(-1)!)));
  }
  return starts;
}

/** The files that a kill would leave: a checkpoint with data files, and a log of the last steps. */
export async function leftOpen(folder: string) {
  const [checkpointed, steps] = [60, 66];
  await workload.run(VectorIndex, folder, 0, checkpointed, () => {});
  let index = await VectorIndex.open<string>(folder);
  await index.compact();
  const first = Math.max(...index.ids().map((id) => index.getMetadata(id)!.step as number)) + 1;
  await index.close();
  index = await VectorIndex.open<string>(folder);
  for (let step = first; step < steps; step++) await workload.write(index, step);
  index.dispose();
  return { files: readFiles(folder), steps };
}
