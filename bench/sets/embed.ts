import { execFileSync } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readVecs } from '../../lib/bench/files/vecs';
import type { Rows } from '../../lib/bench/rows';
import { readInt32s } from '../cache';
import { pythonWith } from '../python';

type Network = 'mpnet' | 'colbert-documents' | 'colbert-queries' | 'vit' | 'resnet';

/** Vectors in runs: the first `counts[0]` are of one text or image, and so on. */
export interface GroupedRows extends Rows {
  counts: Int32Array;
}

/** Runs a network over texts or the paths of images, on one thread. */
export async function embed(network: Network, inputs: string[]): Promise<GroupedRows> {
  const python = await pythonWith(join(__dirname, 'networks', 'requirements.txt'));
  const folder = await mkdtemp(join(tmpdir(), 'nbnn-embed-'));
  try {
    await writeFile(join(folder, 'inputs.json'), JSON.stringify(inputs));
    const script = join(__dirname, 'networks', 'embed.py');
    execFileSync(python, ['-B', script, network, folder], { stdio: 'inherit' });
    return {
      ...(await readVecs(join(folder, 'vectors.fvecs'), 'float32')),
      counts: await readInt32s(join(folder, 'counts.int32')),
    };
  } finally {
    await rm(folder, { recursive: true });
  }
}
