import { NbnnError } from '../core/errors';
import { Random } from '../core/random';
import { checkOptions } from '../core/validate';
import { loadDinov2 } from '../images/dinov2';
import type { Example } from '../images/types';
import type { Calibration } from './calibration';
import { labelConflicts } from './conflicts';
import { checkFeatures, type FeaturesOption } from './features';
import { calibrateOnHeldOut, type Trained } from './hold-out';
import { decodingFor, methodNamed } from './methods';
import { Model } from './model';
import { ModelCore } from './model-core';
import { checkShard } from './nbnn/shards';
import { CALL_OPTION_NAMES, type CallOptions, Run } from './run';
import { checkSettings, SETTING_NAMES, type Settings, type SettingsInput } from './settings';
import { unique } from './statistics';
import { remembered, TrainingImages } from './training-images';
import {
  type AnyIterable,
  type Entry,
  readExamples,
  type Skipped,
  TrainingSet,
} from './training-set';
import type { Method, Shard } from './types';

/** Options of {@link train}: the settings of the method, and those of the call. */
export interface TrainOptions extends SettingsInput, CallOptions {
  /** `sift` (the default), `dinov2`, or the caller's own descriptors. */
  features?: FeaturesOption;
  /** The default is all cores. */
  threads?: number;
  /**
   * Makes one part of a Local NBNN model that is too large for one machine. Give every part the
   * same examples and settings: all of them choose the settings, and every `count`th is stored.
   */
  shard?: Shard;
}

const OPTION_NAMES = [...SETTING_NAMES, ...CALL_OPTION_NAMES, 'features', 'threads', 'shard'];

/** No shard holds all images, so each is calibrated on a whole model of up to this many. */
const SHARD_CALIBRATION_IMAGES = 1000;

/** The checked options of a training, and its images, read once. */
export interface Training {
  method: Method;
  settings: Settings;
  shard: Shard | undefined;
  entries: readonly Entry[];
  skipped: readonly Skipped[];
  run: Run;
}

/** A classifier that is not yet calibrated. */
export interface Fitted extends Trained {
  images: Entry[];
  skipped: Skipped[];
}

/**
 * Learns to classify images from examples. Images that cannot be used are named in
 * `model.skipped`, and training goes on without them.
 */
export async function train(
  examples: AnyIterable<Example>,
  options: TrainOptions = {},
): Promise<Model> {
  const training = await readTraining(examples, options);
  const { method, settings, shard, run } = training;
  const fitted = await learn(training);
  const { classifier, labels, images } = fitted;
  try {
    const calibration = shard
      ? await calibrateSample(training, fitted)
      : await calibrateOnHeldOut(fitted, run);
    const core = new ModelCore({
      method,
      classifier,
      settings: { seed: 0, ...settings, ...classifier.settings, method: method.name },
      labels,
      images: new TrainingImages(images.map(remembered)),
      calibration,
      features: run.describer.features,
      featureDimensions: await featureLength(images[0], run),
      threads: run.threads,
    });
    labelConflicts(images).forEach((message) => run.warn(message));
    core.skipped = fitted.skipped;
    return new Model(core);
  } catch (error) {
    classifier.dispose();
    throw error;
  }
}

/** Checks the options of `train`, and reads the examples. */
export async function readTraining(
  examples: AnyIterable<Example>,
  options: TrainOptions,
): Promise<Training> {
  checkOptions('the options of train', options, OPTION_NAMES);
  const method = methodNamed(options.method, options.features);
  const settings = checkSettings(options, ['seed', ...method.settings]);
  checkSettings(options);
  const { features: wanted = method.features } = options;
  const features = checkFeatures(wanted);
  if (method.features && wanted !== method.features) {
    throw unsupported(method, `takes only the features ${method.features}`);
  }
  if (features && !method.takesFeatures) throw unsupported(method, 'takes no features');
  const shard = options.shard === undefined ? undefined : checkShard(options.shard);
  if (shard && !method.shardable) throw unsupported(method, 'cannot be sharded');
  const run = new Run({ ...options, features, rereads: true });
  // A missing runtime or network should show before the images are read, and a download its progress.
  if (wanted === 'dinov2') await loadDinov2(run);

  const decoding = decodingFor(method, settings, features !== undefined);
  return { method, settings, shard, run, ...(await readExamples(examples, decoding, run)) };
}

/** Trains the method on those images that it can use. */
export async function learn(training: Training): Promise<Fitted> {
  const { method, settings, shard, entries, run } = training;
  const skipped = [...training.skipped];
  // One class is a choice only where no other was given.
  const isOneClass = unique([...entries, ...skipped].map(({ label }) => label)).length === 1;
  let set = new TrainingSet(entries, run);
  for (;;) {
    requireClasses(method, isOneClass, set.labels, skipped);
    const classifier = await method.train(set, settings, run, shard).catch((error: unknown) => {
      // A method that is left without descriptors cannot say which images were at fault.
      if (set.used.length > 0) throw error;
    });
    skipped.push(...set.skipped);
    const { labels, used } = set;
    // A class whose images all turned out blank must not be learned, so that needs another go.
    if (classifier && unique(used.map(({ label }) => label)).length === labels.length) {
      return {
        classifier,
        labels,
        images: used,
        skipped: skipped.sort((a, b) => a.index - b.index),
      };
    }
    classifier?.dispose();
    set = new TrainingSet(used, run);
  }
}

async function calibrateSample(
  { method, entries, run }: Training,
  { classifier: { settings }, labels }: Fitted,
): Promise<Calibration> {
  const sample = new Random(settings.seed ?? 0)
    .shuffled(entries.filter(({ label }) => labels.includes(label)))
    .slice(0, SHARD_CALIBRATION_IMAGES)
    .sort((a, b) => a.index - b.index);
  const set = new TrainingSet(sample, run, labels);
  const classifier = await method.train(set, settings, run);
  try {
    return await calibrateOnHeldOut({ classifier, labels, images: set.used }, run);
  } finally {
    classifier.dispose();
  }
}

/** A method may have found all that it needs in the workspace, without seeing a descriptor. */
async function featureLength(entry: Entry, { describer }: Run): Promise<number | undefined> {
  if (describer.features && describer.featureDimensions === undefined) {
    const picture = await entry.picture();
    if (picture instanceof NbnnError) throw picture;
    await describer.extract(describer.features, picture);
  }
  return describer.featureDimensions;
}

function unsupported(method: Method, lack: string): NbnnError {
  return new NbnnError('UNSUPPORTED', `The method ${method.name} ${lack}`);
}

function requireClasses(
  method: Method,
  isOneClass: boolean,
  labels: readonly string[],
  skipped: Skipped[],
): void {
  if (labels.length >= (isOneClass && method.takesOneClass ? 1 : 2)) return;
  const found = labels.length === 0 ? 'none' : `only "${labels[0]}"`;
  const lost =
    skipped.length === 0
      ? ''
      : ` ${skipped.length} image(s) were skipped. The first: ${skipped[0].reason}`;
  const needed = labels.length === 0 ? '' : ' of at least two classes';
  const hint = isOneClass && labels.length === 1 ? ' local-nbnn can learn one class.' : '';
  throw new NbnnError(
    'INVALID_DATASET',
    `Training needs usable images${needed}, but found ${found}.${hint}${lost}`,
  );
}
