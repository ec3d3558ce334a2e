import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Contender, HNSW_KNOB, type Knob } from '../../lib/bench/contender';
import { CACHE, cachedFile } from '../cache';
import { externalContender, runProgram } from './external';

const ENVIRONMENT = join(CACHE, 'venv');
const PYTHON = join(ENVIRONMENT, 'bin', 'python');

const PROBES: Knob = {
  name: 'probes',
  start: 16,
  integer: true,
  range: (size) => [1, Math.max(1, Math.floor(Math.min(2 * Math.sqrt(size), size / 40)))],
  refines: [2, 3, 5, 8, 13, 20, 32],
};

async function install(): Promise<void> {
  await cachedFile(join(ENVIRONMENT, 'installed'), async (path) => {
    await runProgram('python3', ['-m', 'venv', ENVIRONMENT]);
    await runProgram(PYTHON, ['-m', 'pip', 'install', '-r', join(__dirname, 'requirements.txt')]);
    await writeFile(path, '');
  });
}

function pythonPeer(name: string, ...knobs: Knob[]): Contender {
  return externalContender(name, knobs, async () => {
    await install();
    return [PYTHON, join(__dirname, 'peer.py'), name];
  });
}

export const PYTHON_CONTENDERS = [
  pythonPeer('faiss-flat'),
  pythonPeer('faiss-hnsw', HNSW_KNOB),
  pythonPeer('faiss-ivfpq', PROBES),
  pythonPeer('scann', PROBES),
];
