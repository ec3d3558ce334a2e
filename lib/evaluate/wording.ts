/** A share from 0 to 1 as a percentage. */
export function percent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}

/** `3 images`, `1 class`. */
export function counted(count: number, noun: string): string {
  const ending = noun.endsWith('s') ? 'es' : 's';
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : ending}`;
}

/** `4.2 s`, `3 min 20 s`, `2 h 5 min`. */
export function duration(seconds: number): string {
  if (seconds < 10) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 120) return `${whole} s`;
  const minutes = Math.floor(whole / 60);
  return minutes < 60
    ? `${minutes} min ${whole % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** A sentence on what can be accepted at 95% precision. */
export function describeAccepted({
  share,
  minConfidence,
}: {
  share: number;
  minConfidence?: number;
}): string {
  if (minConfidence === undefined) return 'No image can be accepted at 95% precision.';
  const flag =
    share < 1 ? `, with --min-confidence ${Math.floor(1000 * minConfidence) / 1000}` : '';
  return `${percent(share)} of the images can be accepted at 95% precision${flag}.`;
}

/** A sentence on how well novelty finds the classes that were never trained. */
export function describeNovelty(auroc: number): string {
  return `Novelty tells the untrained classes from the known with an AUROC of ${auroc.toFixed(3)}.`;
}
