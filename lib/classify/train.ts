import { NbnnError } from '../core/errors';
import { checkOptions } from '../core/validate';
import type { Example } from '../images/types';
import { labelConflicts } from './conflicts';
import { checkFeatures, type FeatureExtractor } from './features';
import { decodingFor, methodNamed } from './methods';
import { Model } from './model';
import { ModelCore } from './model-core';
import { checkShard } from './nbnn/shards';
import { CALL_OPTION_NAMES, type CallOptions, Run } from './run';
import { checkSettings, SETTING_NAMES, type SettingsInput } from './settings';
import { type AnyIterable, readExamples, type Skipped, TrainingSet } from './training-set';
import type { Method, Shard } from './types';

/** Options of {@link train}: the settings of the method, and those of the call. */
export interface TrainOptions extends SettingsInput, CallOptions {
  /** The caller's own descriptors, in place of dense SIFT. */
  features?: FeatureExtractor;
  /** The default is all cores. */
  threads?: number;
  /**
   * Makes one part of a Local NBNN model that is too large for one machine. Give every part the
   * same examples and settings: all of them choose the settings, and every `count`th is stored.
   */
  shard?: Shard;
}

const OPTION_NAMES = [...SETTING_NAMES, ...CALL_OPTION_NAMES, 'features', 'threads', 'shard'];

/**
 * Learns to classify images from examples. Images that cannot be used are named in
 * `model.skipped`, and training goes on without them.
 */
export async function train(
  examples: AnyIterable<Example>,
  options: TrainOptions = {},
): Promise<Model> {
  checkOptions('the options of train', options, OPTION_NAMES);
  const method = methodNamed(options.method);
  const settings = checkSettings(options, ['seed', ...method.settings]);
  checkSettings(options);
  const features = checkFeatures(options.features);
  if (features && !method.takesFeatures) throw unsupported(method, 'takes no features');
  const shard = options.shard === undefined ? undefined : checkShard(options.shard);
  if (shard && !method.shardable) throw unsupported(method, 'cannot be sharded');
  const run = new Run({ ...options, rereads: true });

  const decoding = decodingFor(method, settings, features !== undefined);
  const { entries, skipped } = await readExamples(examples, decoding, run);
  let set = new TrainingSet(entries, run);
  for (;;) {
    requireTwoClasses(set.labels, skipped);
    const classifier = await method.train(set, settings, run, shard).catch((error: unknown) => {
      // A method that is left without descriptors cannot say which images were at fault.
      if (set.used.length > 0) throw error;
    });
    skipped.push(...set.skipped);
    const { labels, used } = set;
    // A class whose images all turned out blank must not be learned, so that needs another go.
    if (classifier && new Set(used.map(({ label }) => label)).size === labels.length) {
      // A method may have found all that it needs in the workspace, without seeing a descriptor.
      const featureDimensions = await run.featureLength(used[0]);
      const core = new ModelCore({
        method,
        classifier,
        settings: { seed: 0, ...settings, ...classifier.settings, method: method.name },
        labels,
        features,
        featureDimensions,
        threads: run.threads,
      });
      labelConflicts(used, core.seen).forEach((message) => run.warn(message));
      core.record(used, skipped);
      return new Model(core);
    }
    classifier?.dispose();
    set = new TrainingSet(used, run);
  }
}

function unsupported(method: Method, lack: string): NbnnError {
  return new NbnnError('UNSUPPORTED', `The method ${method.name} ${lack}`);
}

function requireTwoClasses(labels: readonly string[], skipped: Skipped[]): void {
  if (labels.length >= 2) return;
  const found = labels.length === 0 ? 'none' : `only "${labels[0]}"`;
  const lost =
    skipped.length === 0
      ? ''
      : ` ${skipped.length} image(s) were skipped. The first: ${skipped[0].reason}`;
  throw new NbnnError(
    'INVALID_DATASET',
    `Training needs usable images of at least two classes, but found ${found}.${lost}`,
  );
}
