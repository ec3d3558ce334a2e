import { asFlags } from '../classify/settings';
import { unique } from '../classify/statistics';
import type { MethodResult } from '../evaluate/compare';
import { caveatsOf, imageCounts, perClassOf, trustOf } from '../evaluate/summary';
import { counted, describeAccepted, describeNovelty, duration, percent } from '../evaluate/wording';
import { table, warn, warnSkipped } from './output';

/** Warns of skipped images, of test images that were trained on, and of labels that were not. */
export function warnOfCaveats(results: MethodResult[]): void {
  const { skipped, overlap, untrained } = caveatsOf(results);
  warnSkipped(skipped);
  if (skipped.length > 0) warn(`The results leave out ${counted(skipped.length, 'skipped image')}`);
  if (overlap.length > 0) {
    const some = `${overlap.slice(0, 5).join(', ')}${overlap.length > 5 ? ', ...' : ''}`;
    warn(
      `The same picture is in training and test, which inflates accuracy, for ${counted(overlap.length, 'test image')}: ${some}`,
    );
  }
  if (untrained.length > 0) {
    warn(`Never trained, so their test images count as wrong: ${untrained.join(', ')}`);
  }
}

/** One method's line of `--json`. */
export function resultAsJson(result: MethodResult): object {
  const { method, accuracy, std, seconds, trials } = result;
  const splits = trials.map(({ evaluation, settings, seconds }, at) => ({
    accuracy: evaluation.accuracy,
    ...imageCounts(trials[at]),
    settings,
    seconds,
    labels: evaluation.labels,
    confusion: evaluation.confusion,
  }));
  return {
    method,
    accuracy,
    std,
    seconds,
    perClass: perClassOf(result),
    ...trustOf(result),
    ...caveatsOf([result]),
    splits,
  };
}

/** The accuracy of each class, with the methods side by side, and then a line for each method. */
export function resultsAsText(results: MethodResult[]): string {
  const columns = results.map(
    (result) => new Map(perClassOf(result).map((row) => [row.label, row])),
  );
  const classes = [...columns[0].values()].map(({ label, count }) => [
    label,
    `${count}`,
    ...columns.map((column) => column.get(label)).map((row) => (row ? percent(row.accuracy) : '')),
  ]);
  const methods = results.map(({ method, accuracy, std, seconds, trials }) => [
    method,
    trials.length > 1 ? `${percent(accuracy)} ± ${(100 * std).toFixed(1)}` : percent(accuracy),
    trials[0].split.train.length > 0 ? duration(seconds.train) : '',
    duration(seconds.predict),
  ]);
  const settings = results.flatMap(({ method, trials }) =>
    unique(trials.map((trial) => `${method}: ${asFlags(trial.settings)}`)),
  );
  const trust = results.flatMap((result) => {
    const { accepted, noveltyAuroc } = trustOf(result);
    return [
      accepted && describeAccepted(accepted),
      noveltyAuroc !== undefined && describeNovelty(noveltyAuroc),
    ]
      .filter(Boolean)
      .map((sentence) => `${result.method}: ${sentence}`);
  });
  return [
    table([['Class', 'Tested', ...results.map(({ method }) => method)], ...classes]),
    [...settings, ...trust].join('\n'),
    table([['Method', 'Accuracy', 'Train', 'Predict'], ...methods]),
  ].join('\n\n');
}
