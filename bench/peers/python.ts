import { join } from 'node:path';
import { type Contender, HNSW_KNOB, type Knob } from '../../lib/bench/contender';
import { pythonWith } from '../python';
import { externalContender } from './external';

const REFINES = [2, 3, 5, 8, 13, 20, 32];
const VSAG_MOST_EF = 1000;

// No index has more lists than this, and each takes more probes than it has lists for all of them.
const PROBES: Knob = {
  name: 'probes',
  start: 16,
  integer: true,
  range: (size) => [1, Math.max(1, Math.floor(Math.min(4 * Math.sqrt(size), size / 40)))],
};
const REFINED_PROBES = { ...PROBES, refines: REFINES };

function pythonPeer(name: string, library: string, ...knobs: Knob[]): Contender {
  return externalContender(name, knobs, async ({ options = {} }) => {
    const python = await pythonWith(join(__dirname, 'requirements.txt'));
    return [python, '-B', join(__dirname, 'peer.py'), library, JSON.stringify(options)];
  });
}

export const PYTHON_CONTENDERS = [
  pythonPeer('faiss-flat', 'faiss'),
  pythonPeer('faiss-hnsw', 'faiss', HNSW_KNOB),
  pythonPeer('faiss-hnsw-sq', 'faiss', HNSW_KNOB),
  pythonPeer('faiss-pca-hnsw', 'faiss', { ...HNSW_KNOB, refines: [1.5, 2, 3, 5, 8] }),
  pythonPeer('faiss-ivfpq', 'faiss', REFINED_PROBES),
  pythonPeer('faiss-pca-ivfpq', 'faiss', REFINED_PROBES),
  pythonPeer('faiss-rabitq', 'faiss', REFINED_PROBES),
  pythonPeer('scann', 'scann', REFINED_PROBES),
  pythonPeer('symphonyqg', 'symphonyqg', HNSW_KNOB),
  pythonPeer('ivf-rabitq', 'ivf-rabitq', PROBES),
  pythonPeer('vsag', 'vsag', { ...HNSW_KNOB, range: (_, k) => [k, VSAG_MOST_EF] }),
];
