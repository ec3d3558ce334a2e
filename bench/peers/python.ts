import { join } from 'node:path';
import { type Contender, HNSW_KNOB, type Knob } from '../../lib/bench/contender';
import { pythonWith } from '../python';
import { externalContender } from './external';

const PROBES: Knob = {
  name: 'probes',
  start: 16,
  integer: true,
  range: (size) => [1, Math.max(1, Math.floor(Math.min(2 * Math.sqrt(size), size / 40)))],
  refines: [2, 3, 5, 8, 13, 20, 32],
};

function pythonPeer(name: string, ...knobs: Knob[]): Contender {
  return externalContender(name, knobs, async () => {
    const python = await pythonWith(join(__dirname, 'requirements.txt'));
    return [python, join(__dirname, 'peer.py'), name];
  });
}

export const PYTHON_CONTENDERS = [
  pythonPeer('faiss-flat'),
  pythonPeer('faiss-hnsw', HNSW_KNOB),
  pythonPeer('faiss-ivfpq', PROBES),
  pythonPeer('scann', PROBES),
];
