import type { TrainingImage } from './training-images';

/** A message for each new image whose picture already has another label, in `learned` or earlier in `entries`. */
export function labelConflicts(
  entries: readonly TrainingImage[],
  learned: readonly TrainingImage[] = [],
): string[] {
  const known = new Map(learned.map(({ fingerprint, label }) => [fingerprint, label]));
  const firsts = new Map<string, TrainingImage>();
  return entries.flatMap((entry) => {
    const first = firsts.get(entry.fingerprint) ?? entry;
    firsts.set(entry.fingerprint, first);
    const [label, where] =
      first.label === entry.label
        ? [known.get(entry.fingerprint) ?? entry.label, 'the model']
        : [first.label, first.name];
    if (label === entry.label) return [];
    return `One picture has two labels: "${entry.label}" in ${entry.name} and "${label}" in ${where}. Both are learned`;
  });
}
