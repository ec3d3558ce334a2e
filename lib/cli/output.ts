import type { Skipped } from '../classify/training-set';
import { clearProgress } from './progress';

/** Text that is safe to show on one line: a file name may hold line ends or terminal escapes. */
export function oneLine(text: string): string {
  return text.replace(
    /\p{Cc}/gu,
    (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`,
  );
}

/** Writes a result to standard output, and waits while a slow reader catches up. */
export async function print(text: string): Promise<void> {
  if (process.stdout.isTTY) clearProgress();
  // A failure reaches the stream's listener too, which deals with it.
  await new Promise((resolve) => process.stdout.write(`${text}\n`, resolve));
}

/** Prints one object on one line. */
export function printJson(value: unknown): Promise<void> {
  return print(JSON.stringify(value));
}

/** Writes a message to standard error. */
export function note(message: string): void {
  clearProgress();
  process.stderr.write(`${message.split('\n').map(oneLine).join('\n')}\n`);
}

/** Writes a warning to standard error. */
export function warn(message: string): void {
  note(`warning: ${message}`);
}

const warned = new Set<string>();

/** Writes a warning that every method and draw would repeat. */
export function warnOnce(message: string): void {
  if (!warned.has(message)) warn(message);
  warned.add(message);
}

/** Names each skipped image, with its cause. */
export function warnSkipped(skipped: readonly Pick<Skipped, 'reason'>[]): void {
  for (const { reason } of skipped) warn(`Skipped. ${reason}`);
}

/** Lines up rows: the first column to the left, the others to the right. */
export function table(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map(oneLine));
  const widths = cells[0].map((_, i) => Math.max(...cells.map((row) => row[i].length)));
  const pad = (cell: string, i: number): string =>
    i === 0 ? cell.padEnd(widths[i]) : cell.padStart(widths[i]);
  return cells.map((row) => row.map(pad).join('  ').trimEnd()).join('\n');
}
