import { rounded } from '../../lib/bench/columns';
import { DEFAULT_RECALL, OUR_TYPES, type Target } from './cases';
import { fastest, type Result } from './results';

/** How many times as fast we are. The ratio is NaN if one side has no result. */
export interface Outcome {
  ratio: number;
  text: string;
}

export function compare(ours: Result | undefined, peer: Result | undefined): Outcome {
  if (!ours || !peer) return { ratio: NaN, text: '–' };
  const ratio = peer.microseconds / ours.microseconds;
  const time = ({ contender, microseconds }: Result): string =>
    `${contender} ${rounded(microseconds)}`;
  const reached = ours.target === 'default' ? ` at ${ours.recall.toFixed(3)}` : '';
  const shown = ratio < 1 ? `**${ratio.toFixed(2)}×**` : `${rounded(ratio)}×`;
  return { ratio, text: `${shown} (${time(ours)}${reached}, ${time(peer)})` };
}

/** Our fastest against the fastest of some peers. Our defaults meet peers tuned to what they promise. */
export function decide(results: Result[], target: Target, peers: string[]): Outcome {
  const at = (wanted: Target): Result[] => results.filter((result) => result.target === wanted);
  if (target !== 'default')
    return compare(fastest(at(target), OUR_TYPES), fastest(at(target), peers));
  return compare(fastest(at(target), ['auto']), fastest(at(DEFAULT_RECALL), peers));
}
