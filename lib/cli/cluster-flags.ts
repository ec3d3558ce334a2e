import { type Command, Option } from './cli-libraries';
import type { Model } from '../classify/model';
import { checkSettings, QUERY_SETTING_NAMES, readNumber } from '../classify/settings';
import type { ClusterOptions, RemoteModel } from '../cluster';
import { checkNumber } from '../core/validate';
import { type ModelFlags, openModel } from './data';
import { countOption, usageError, warnOfUnread } from './flags';
import { interruption } from './interrupt';

/** The flags that say where a cluster meets. */
export interface ConnectionFlags {
  redis?: string;
  name?: string;
  /** In seconds. */
  timeout?: number;
}

/** The flags that {@link addClusterFlags} adds. */
export interface ClusterFlags extends ConnectionFlags {
  batchSize?: number;
  sendPaths?: boolean;
}

const GROUP = 'Cluster:';

/** Adds `--redis`, `--name` and `--timeout`. */
export function addConnectionFlags(command: Command, redisHelp: string): Command {
  const options = [
    new Option('--redis <url>', `${redisHelp}, such as redis://host:6379`),
    new Option('--name <name>', 'the cluster, when several share one Redis (default: default)'),
    new Option(
      '--timeout <seconds>',
      'how long Redis or a worker may be away (default: 10)',
    ).argParser((text) => checkNumber('--timeout', readNumber(text), 0.5, 86_400)),
  ];
  for (const option of options) command.addOption(option.helpGroup(GROUP));
  return command;
}

/** Adds the flags of a command that can hand its images to workers. */
export function addClusterFlags(command: Command): Command {
  return addConnectionFlags(command, 'let the workers on this Redis classify')
    .addOption(countOption('--batch-size', 'images in one job (default: 16)').helpGroup(GROUP))
    .addOption(
      new Option(
        '--send-paths',
        "send paths, not content, to workers with the images' --folder",
      ).helpGroup(GROUP),
    );
}

/** The library's options for these flags. */
export function clusterOptionsOf({ redis = '', name, timeout }: ConnectionFlags): ClusterOptions {
  return { redis, name, timeout: timeout && Math.round(1000 * timeout), signal: interruption };
}

/** The model at `path`: in this process or, with `--redis`, on the workers that hold it. */
export async function openPredictor(
  path: string,
  flags: ModelFlags & ClusterFlags,
): Promise<Model | RemoteModel> {
  const { redis, name, timeout, batchSize, sendPaths } = flags;
  if (redis === undefined) {
    if (name ?? timeout ?? batchSize ?? sendPaths)
      throw usageError('The cluster flags need --redis');
    return openModel(path, flags);
  }
  const { connectModel } = await import('../cluster/index.js');
  const query = checkSettings(flags, QUERY_SETTING_NAMES);
  const model = await connectModel({
    ...clusterOptionsOf(flags),
    ...query,
    model: path,
    batchSize,
    sendPaths,
  });
  warnOfUnread(query, [model.method]);
  return model;
}
