import { SingleBar } from './cli-libraries';
import type { Progress } from '../classify/run';
import { duration } from '../evaluate/wording';

/** In a log there is no bar to redraw, so a line is added this often. */
const LOG_INTERVAL_MS = 10_000;

let bar: SingleBar | undefined;
let current = { phase: '', done: 0, start: 0 };
let lastLogged = performance.now();

/** Shows progress and the time left on standard error: pass it as `onProgress`. */
export function showProgress({ phase, done, total }: Progress): void {
  const now = performance.now();
  if (phase !== current.phase || done < current.done) current = { phase, done, start: now };
  current.done = done;
  const left = total && done > 0 ? ((now - current.start) * (total - done)) / done : undefined;
  const count = total === undefined ? `${done}` : `${done}/${total}`;
  const status = left === undefined ? count : `${count}, ${duration(left / 1000)} left`;

  if (process.stderr.isTTY) {
    bar ??= startBar();
    bar.update(total ? done / total : 0, { text: `${phase} ${status}` });
  } else if (now - lastLogged > LOG_INTERVAL_MS) {
    lastLogged = now;
    process.stderr.write(`${phase} ${status}\n`);
  }
}

/** Takes the bar off the screen, until the next progress. */
export function clearProgress(): void {
  bar?.stop();
  bar = undefined;
}

function startBar(): SingleBar {
  const started = new SingleBar({
    format: '{bar} {text}',
    barsize: 20,
    barCompleteChar: '█',
    barIncompleteChar: '░',
    clearOnComplete: true,
    // Otherwise it turns the terminal's wrapping off, which a killed process would leave so.
    linewrap: true,
  });
  started.start(1, 0, { text: '' });
  return started;
}
