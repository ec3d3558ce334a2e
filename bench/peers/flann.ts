import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Contender, Knob } from '../../lib/bench/contender';
import { CACHE, cachedFile } from '../cache';
import { externalContender, runProgram } from './external';

const CHECKS: Knob = { name: 'checks', start: 4096, integer: true, range: (size, k) => [k, size] };

const SOURCE = join(__dirname, 'flann.cc');

// FLANN is a template library, so its speed is set here: by the most generous flags there are.
const FLAGS = ['-std=c++17', '-O3', '-march=native', '-ffast-math', '-fopenmp', '-w'];

function compile(): Promise<string> {
  return cachedFile(join(CACHE, 'bin', `flann-${statSync(SOURCE).mtimeMs}`), (path) =>
    runProgram('c++', [...FLAGS, SOURCE, '-o', path, '-llz4']),
  );
}

/** The KD forest of Debian's libflann-dev. Byte vectors need a base file named *.bvecs. */
export function flann(trees: number): Contender {
  return externalContender('flann', [CHECKS], async () => [await compile(), String(trees)]);
}
