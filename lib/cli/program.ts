import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { Command, CommanderError } from './cli-libraries';
import { fileError, NbnnError } from '../core/errors';
import { addAddCommand } from './commands/add';
import { addAuditCommand } from './commands/audit';
import { addBenchCommand } from './commands/bench';
import { addEvaluateCommand } from './commands/evaluate';
import { addPredictCommand } from './commands/predict';
import { addRemoveCommand } from './commands/remove';
import { addShardCommand } from './commands/shard';
import { addSimilarCommand } from './commands/similar';
import { addSweepCommand } from './commands/sweep';
import { addTrainCommand } from './commands/train';
import { addWorkerCommand } from './commands/worker';
import {
  catchInterrupts,
  interruptedStatus,
  interruption,
  stopUnread,
  wasUnread,
} from './interrupt';
import { note } from './output';
import { clearProgress } from './progress';

const COMMANDS = [
  addTrainCommand,
  addPredictCommand,
  addEvaluateCommand,
  addAddCommand,
  addRemoveCommand,
  addSimilarCommand,
  addAuditCommand,
  addSweepCommand,
  addBenchCommand,
  addWorkerCommand,
  addShardCommand,
];

/** The flags that ask for a file, which is written even if nobody reads standard output. */
const FILE_FLAGS = ['report', 'output', 'sortInto'];

const FAILURE = 1;
const WRONG_CALL = 2;

const FIRST_STEPS = `
Put the images of each class in a folder of its own (photos/cat, photos/dog, ...), then:
  nbnn evaluate photos
  nbnn train photos -o photos.nbnn
  nbnn predict photos.nbnn new.jpg

"nbnn <command> --help" lists a command's options.`;

function createProgram(): Command {
  const manifest = readFileSync(join(__dirname, '..', '..', 'package.json'), 'utf8');
  const program = new Command('nbnn')
    .description(
      'Image classification from a folder of examples, and fast nearest-neighbour search',
    )
    .version((JSON.parse(manifest) as { version: string }).version)
    .addHelpText('after', FIRST_STEPS)
    .showHelpAfterError('(add --help to see the options)')
    .exitOverride();
  for (const add of COMMANDS) add(program);
  return program;
}

function reportFailure(error: unknown): number {
  // Commander has printed its message already.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : WRONG_CALL;
  if (wasUnread()) {
    if ((error as Error).name === 'AbortError') return 0;
  } else if (interruption.aborted) {
    note('Interrupted');
    return interruptedStatus();
  }
  note(`error: ${error instanceof NbnnError ? error.message : inspect(error)}`);
  return error instanceof NbnnError && error.code === 'INVALID_ARGUMENT' ? WRONG_CALL : FAILURE;
}

/** Runs the command line on its arguments, and sets the exit status of the process. */
export async function runCommandLine(args: readonly string[]): Promise<void> {
  // Each image is decoded and described on a thread of this pool, which has 4 unless told.
  process.env.UV_THREADPOOL_SIZE ??= `${availableParallelism() + 4}`;
  let writesFiles = false;
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE')
      process.exit(reportFailure(fileError('write', 'the output', error)));
    // A reader such as `head` has seen enough.
    if (!writesFiles) stopUnread();
  });
  // Progress and warnings are not worth stopping for.
  process.stderr.on('error', () => undefined);
  catchInterrupts();
  try {
    const program = createProgram().hook('preAction', (_, command) => {
      writesFiles = FILE_FLAGS.some((flag) => command.getOptionValue(flag) !== undefined);
    });
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    process.exitCode = reportFailure(error);
  } finally {
    clearProgress();
  }
}
