// What `npm start [-- folder [options]]` runs: `nbnn evaluate` on a drawn sample, or on the folder.
import { existsSync, mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { note } from './output';
import { runCommandLine } from './program';
import { drawSample } from './sample';

async function start(args: string[]): Promise<void> {
  const [sample, report] = ['sample', 'report.html'].map((name) => resolve('out', name));
  mkdirSync('out', { recursive: true });
  // npm has moved to the project's root, but the user's paths start where they typed the command.
  process.chdir(process.env.INIT_CWD ?? '.');
  if (args.length === 0 || args[0].startsWith('-')) {
    note(`Drawing sample images in ${sample}. For your own: npm start -- <folder>`);
    await drawSample(sample);
    args = [sample, ...args];
  }
  const [folder, ...rest] = args;
  const parts = ['train', 'test'].map((part) => join(folder, part));
  const folders = parts.every(existsSync) ? parts : [folder];
  await runCommandLine(['evaluate', '--report', report, ...folders, ...rest]);
}

void start(process.argv.slice(2));
