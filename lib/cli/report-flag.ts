import { resolve } from 'node:path';
import type { Command } from './cli-libraries';
import { checkDistinct, checkWritable } from './check-output';
import { note } from './output';

/** Adds `--report`. A file that cannot be written, or that is an input, is refused before any work. */
export function addReportFlag(command: Command, help: string): Command {
  return command.option('--report <file>', help).hook('preAction', async () => {
    const { report, output, queries } = command.opts<Record<string, string | undefined>>();
    if (report === undefined) return;
    await checkDistinct('--report', report, [...command.args, output, queries]);
    await checkWritable(report);
  });
}

/** Says where the report went. */
export function noteReport(path: string): void {
  note(`Report: ${resolve(path)}`);
}
