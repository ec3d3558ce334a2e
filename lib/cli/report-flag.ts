import { resolve } from 'node:path';
import type { Command } from 'commander';
import { checkWritable } from './data';
import { usageError } from './flags';
import { note } from './output';

/** Adds `--report`. A file that cannot be written, or that is an input, is refused before any work. */
export function addReportFlag(command: Command, help: string): Command {
  return command.option('--report <file>', help).hook('preAction', async () => {
    const { report, output } = command.opts<{ report?: string; output?: string }>();
    if (report === undefined) return;
    if ([...command.args, output].some((other) => other && resolve(other) === resolve(report))) {
      throw usageError(`--report would overwrite ${report}`);
    }
    await checkWritable(report);
  });
}

/** Says where the report went. */
export function noteReport(path: string): void {
  note(`Report: ${resolve(path)}`);
}
