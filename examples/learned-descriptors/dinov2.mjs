// DINOv2-small, run by ONNX Runtime: pixels in, one vector per patch out.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { InferenceSession, Tensor } from 'onnxruntime-node';
import sharp from 'sharp';

/** Holds the exported model, and the network's output for each image seen so far. */
export const CACHE = join(homedir(), '.cache', 'nbnn');
export const DIMENSIONS = 384;
export const PATCHES = 256;

const SIDE = 224;
const MEAN = [0.485, 0.456, 0.406];
const DEVIATION = [0.229, 0.224, 0.225];

/**
 * Loads the network. The function that it returns turns pixels into tokens: one for the whole
 * image, then one for each of 16 × 16 patches.
 */
export async function loadDinov2(threads = 0) {
  const session = await InferenceSession.create(join(CACHE, 'dinov2-small.onnx'), {
    intraOpNumThreads: threads,
  });
  const folder = join(CACHE, 'dinov2-tokens');
  await mkdir(folder, { recursive: true });

  return async ({ data, width, height, channels }) => {
    const rgb = await sharp(data, { raw: { width, height, channels } })
      .resize(SIDE, SIDE, { fit: 'fill' })
      .toColourspace('srgb')
      .raw()
      .toBuffer();
    // The network takes far longer than the search, so each picture goes through it only once.
    const file = join(folder, createHash('sha256').update(rgb).digest('hex'));
    if (existsSync(file)) return new Float32Array((await readFile(file)).buffer);

    const outputs = await session.run({ pixel_values: toTensor(rgb) });
    const tokens = outputs[session.outputNames[0]].data;
    const unfinished = `${file}.${crypto.randomUUID()}`;
    await writeFile(unfinished, tokens);
    await rename(unfinished, file);
    return tokens;
  };
}

function toTensor(rgb) {
  const area = SIDE * SIDE;
  const planes = new Float32Array(3 * area);
  for (let channel = 0; channel < 3; channel++) {
    for (let i = 0; i < area; i++) {
      planes[channel * area + i] =
        (rgb[3 * i + channel] / 255 - MEAN[channel]) / DEVIATION[channel];
    }
  }
  return new Tensor('float32', planes, [1, 3, SIDE, SIDE]);
}
