import { spawnSync } from 'node:child_process';
import { linkSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { train } from '../../lib/classify';
import { loadImageFolder } from '../../lib/images';
import { loadSharp } from '../../lib/images/sharp';
import { counted } from '../../lib/evaluate/wording';
import { dataFolder } from '../cache';
import { publish } from '../figures';
import { megabytes, NBNN } from './common';

const SIDE = 48;
const [FEW, MANY] = [500, 50_000];
// `maxRSS` would start at the size of this process, from which the child is forked.
const PRINT_STATUS =
  'data:text/javascript,import fs from "fs";process.on("exit",()=>console.log(fs.readFileSync("/proc/self/status","utf8")))';

function peakOfPredict(model: string, images: string, count: number): number {
  const output = `${images}.jsonl`;
  const args = ['--import', PRINT_STATUS, NBNN, 'predict', model, images, '--json', '-o', output];
  const { stdout } = spawnSync(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] });
  const lines = readFileSync(output, 'utf8').trimEnd().split('\n').length;
  if (lines !== count) throw new Error(`${count} images gave ${lines} results`);
  return 1024 * Number(/^VmHWM:\s+(\d+)/m.exec(`${stdout}`)?.[1]);
}

/** The images and the model are small, so that any growth shows against little. */
export async function predictMemory(): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'nbnn-scaling-'));
  try {
    const examples = (await loadImageFolder(dataFolder('scene15/train'))).filter(
      (_, at) => at % 3 === 0,
    );
    using model = await train(examples, { maxSize: SIDE, step: 4, binSizes: [4] });
    await model.save(join(folder, 'model.nbnn'));
    const sharp = await loadSharp();
    for (const part of ['few', 'many']) mkdirSync(join(folder, part));
    const small = (at: number): string => join(folder, 'few', `${at % FEW}.jpg`);
    for (let at = 0; at < FEW; at++)
      await sharp(examples[at].image).resize(SIDE, SIDE).toFile(small(at));
    for (let at = 0; at < MANY; at++) linkSync(small(at), join(folder, 'many', `${at}.jpg`));

    const few = peakOfPredict(join(folder, 'model.nbnn'), join(folder, 'few'), FEW);
    const many = peakOfPredict(join(folder, 'model.nbnn'), join(folder, 'many'), MANY);
    publish({
      page: 'benchmarks-images',
      title: 'Streaming',
      command: 'npm run bench:scaling -- predict-memory',
      method: `The peak memory of \`nbnn predict\` on a folder of ${SIDE}-pixel images, with a small model.`,
      results: [
        `${megabytes(few)} for ${counted(FEW, 'image')}, and ${megabytes(many)} for ${counted(MANY, 'image')}.`,
      ],
    });
  } finally {
    rmSync(folder, { recursive: true });
  }
}
