// Runs the unmeasured rows of one group on one draw: `run-draw.ts <data> <group> <draw>`.
// It has a process to itself, so that peak memory is the group's own.
import { join } from 'node:path';
import { collect } from '../../lib/core/collect';
import { clearProgress, showProgress } from '../../lib/cli/progress';
import { compareMethods, drawSplits, type Trial } from '../../lib/evaluate';
import { loadImageFolder } from '../../lib/images';
import { writeAtomically } from '../../lib/storage';
import { calibrationError } from '../calibration';
import { type Measured, readResult, resultPath } from './results';
import { type Group, GROUPS, type Protocol, PROTOCOLS } from './rows';

const TEST_PER_CLASS = 15;

async function runDraw(data: string, group: Group, draw: number): Promise<void> {
  const {
    train,
    test,
    perClass,
    testPerClass = TEST_PER_CLASS,
  }: Protocol = PROTOCOLS[group.protocol];
  const options = test
    ? { test: await loadImageFolder(join(data, test)) }
    : { trainPerClass: perClass, testPerClass, splits: draw + 1 };
  const splits = drawSplits(await loadImageFolder(join(data, train)), options).slice(draw);
  const rows = group.rows.filter((row) => !readResult(group, row, draw));
  const candidates = rows.map(({ settings }) => settings);
  let cpu = process.cpuUsage();
  let next = 0;
  const onTrial = async ({ evaluation, settings, seconds }: Trial): Promise<void> => {
    const { user, system } = process.cpuUsage(cpu);
    const measured: Measured = {
      accuracy: evaluation.accuracy,
      calibrationError: calibrationError(evaluation),
      settings,
      seconds,
      cpuSeconds: (user + system) / 1e6,
      peakBytes: process.resourceUsage().maxRSS * 1024,
    };
    await writeAtomically(resultPath(group, rows[next++], draw), [
      Buffer.from(JSON.stringify(measured)),
    ]);
    cpu = process.cpuUsage();
  };
  await collect(compareMethods(splits, candidates, { onTrial, onProgress: showProgress }));
  clearProgress();
}

const [data, group, draw] = process.argv.slice(2);
void runDraw(data, GROUPS[Number(group)], Number(draw));
