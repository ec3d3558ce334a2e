import { groupBy } from '../classify/statistics';
import { NbnnError } from '../core/errors';
import type { Example } from '../images/types';

const fold = (label: string): string => label.normalize().toLowerCase();

/** Gives a label as `known` spells it, where the two differ only in letter case. */
export function spellingOf(known: Iterable<string>): (label: string) => string {
  const spellings = groupBy(new Set(known), fold);
  return (label) => {
    const matches = spellings.get(fold(label)) ?? [];
    if (matches.length === 0 || matches.includes(label.normalize())) return label;
    if (matches.length === 1) return matches[0];
    throw new NbnnError(
      'INVALID_DATASET',
      `The label "${label}" could be the class "${matches[0]}" or "${matches[1]}". Spell it as one of them`,
    );
  };
}

/** The examples, with their labels as `known` spells them. */
export function respelled<Item extends Example>(
  examples: readonly Item[],
  known: Iterable<string>,
): Item[] {
  const spell = spellingOf(known);
  return examples.map((example) => {
    const label = spell(example.label);
    return label === example.label ? example : { ...example, label };
  });
}
