import {
  checkBoolean,
  checkInteger,
  checkOptions,
  checkSignal,
  checkThreads,
  invalid,
} from '../core/validate';
import type { VectorIndex } from '../search';
import { exportIndex, importIndex } from '../search/internal';
import { type Container, type Contents, openContainer, saveContainer } from '../storage';
import { type Calibration, checkCalibration } from './calibration';
import {
  checkFeatures,
  checkSameFeatures,
  type FeaturesOption,
  MAX_FEATURE_DIMENSIONS,
} from './features';
import { methodNamed } from './methods';
import { ModelCore } from './model-core';
import { DINOV2 } from './network/features';
import { checkSettings, SETTING_NAMES, type Settings } from './settings';
import { THUMBNAIL_BYTES } from './thumbnail';
import { type TrainingImage, TrainingImages } from './training-images';
import { checkLabel, MAX_CLASSES } from './training-set';
import type { Classifier, StoredModel } from './types';

const FINGERPRINT_BYTES = 8;

/** Options of `loadModel`. */
export interface LoadModelOptions {
  /** The extractor that the model was trained with, unless that is built in. */
  features?: FeaturesOption;
  /** Maps the file in place of reading it: it opens at once, and processes share its memory. */
  mmap?: boolean;
  /** The default is all cores. */
  threads?: number;
  signal?: AbortSignal;
}

/** The JSON part of a model file. */
interface Meta {
  settings: Settings;
  labels: readonly string[];
  features?: { name: string; dimensions: number };
  /** The names of the training images. Files of release 0.1.0 have neither these nor a calibration. */
  images?: string[];
  calibration?: Calibration;
  state: unknown;
  indexes: Record<string, unknown>;
}

/** Writes a model into the container that indexes use too. */
export async function writeModel(
  path: string,
  core: ModelCore,
  settings: Settings,
  signal?: AbortSignal,
): Promise<void> {
  const { classifier, labels, calibration, features, featureDimensions = 0 } = core.parts;
  const images = core.parts.images.all;
  const { state, arrays = {}, indexes = {} } = classifier.save();
  const meta: Meta = {
    settings,
    labels,
    features: features && { name: features.name, dimensions: featureDimensions },
    images: calibration && images.map(({ name }) => name),
    calibration,
    state,
    indexes: {},
  };
  const numbers = new Map(labels.map((label, number) => [label, number]));
  const sections: Contents['sections'] = {
    fingerprints: Buffer.from(images.map(({ fingerprint }) => fingerprint).join(''), 'hex'),
    'fingerprint-classes': Uint32Array.from(images, ({ label }) => numbers.get(label) ?? 0),
  };
  // Only a change needs them, to calibrate again.
  if (calibration && classifier.add) {
    sections.thumbnails = Buffer.concat(images.map(({ thumbnail }) => new Uint8Array(thumbnail)));
  }
  for (const [name, values] of Object.entries(arrays)) sections[`arrays/${name}`] = values;
  for (const [name, index] of Object.entries(indexes)) {
    const contents = await exportIndex(index, `indexes/${name}/`);
    meta.indexes[name] = contents.meta;
    Object.assign(sections, contents.sections);
  }
  await saveContainer(path, 'model', { meta, sections }, signal);
}

/** Reads a model file, and trusts nothing in it. */
export async function readModel(path: string, options: LoadModelOptions): Promise<ModelCore> {
  checkOptions('the options of loadModel', options, ['features', 'mmap', 'threads', 'signal']);
  const given = checkFeatures(options.features);
  const threads = checkThreads(options.threads);
  const mmap = checkBoolean('mmap', options.mmap ?? false);
  const container = await openContainer(path, 'model', {
    mmap,
    signal: checkSignal(options.signal),
  });
  const opened = new Map<string, VectorIndex<number>>();
  try {
    const meta = container.interpret(() => checkMeta(container.meta));
    const isImplied = options.features === undefined && meta.features?.name === DINOV2.name;
    const features = isImplied ? DINOV2 : given;
    checkSameFeatures(path, meta.features?.name, features);
    const { settings, labels } = meta;
    const method = methodNamed(settings.method);
    const classes = container.array('fingerprint-classes', Uint32Array, meta.images?.length);
    if (classes.some((number) => number >= labels.length)) {
      throw container.damaged('an image has no class');
    }
    for (const [name, own] of Object.entries(meta.indexes ?? {})) {
      const job = { threads, signal: options.signal };
      opened.set(name, await importIndex(container, `indexes/${name}/`, own, job));
    }
    const stored = storedModel(container, meta, classes, opened);
    const classifier = await (async () => method.load(stored))().catch((error: unknown) =>
      container.interpret(() => {
        throw error;
      }),
    );
    const { featureDimensions } = stored;
    return new ModelCore({
      method,
      classifier,
      settings: { ...settings, ...classifier.settings },
      labels,
      images: new TrainingImages(readImages(container, meta, classes, classifier)),
      calibration: meta.calibration,
      features,
      featureDimensions,
      threads,
    });
  } catch (error) {
    for (const index of opened.values()) index.dispose();
    throw error;
  } finally {
    container.dispose();
  }
}

function checkMeta(value: unknown): Meta {
  const meta = checkOptions('the model', value as Meta, [
    'settings',
    'labels',
    'features',
    'images',
    'calibration',
    'state',
    'indexes',
  ]);
  const settings = checkSettings(checkOptions('settings', meta.settings, SETTING_NAMES));
  const method = methodNamed(settings.method);
  if (!Array.isArray(meta.labels)) throw invalid('labels', 'an array', meta.labels);
  checkInteger('the number of labels', meta.labels.length, 1, MAX_CLASSES);
  const labels = meta.labels.map((label) => checkLabel('a label', label));
  if (new Set(labels).size < labels.length) throw invalid('labels', 'distinct labels', labels);
  if (meta.features !== undefined) {
    if (typeof meta.features?.name !== 'string' || !method.takesFeatures) {
      throw invalid('features', `features that suit ${method.name}`, meta.features);
    }
    checkInteger('the dimensions of features', meta.features.dimensions, 1, MAX_FEATURE_DIMENSIONS);
  }
  if (meta.images === undefined && meta.calibration === undefined)
    return { ...meta, settings, labels };
  if (!Array.isArray(meta.images) || meta.images.some((name) => typeof name !== 'string')) {
    throw invalid('images', 'an array of names', meta.images);
  }
  const calibration = checkCalibration(meta.calibration as Calibration, labels.length);
  return { ...meta, settings, labels, calibration };
}

function storedModel(
  container: Container,
  meta: Meta,
  classes: Uint32Array,
  opened: Map<string, VectorIndex<number>>,
): StoredModel {
  return {
    classCount: meta.labels.length,
    settings: meta.settings,
    featureDimensions: meta.features?.dimensions,
    state: meta.state,
    imageClasses: meta.images && classes,
    array(name, type, length) {
      const values = container.array(`arrays/${name}`, type, length);
      for (let i = 0; i < values.length; i++) {
        if (!Number.isFinite(values[i])) throw container.damaged(`"${name}" holds ${values[i]}`);
      }
      return values;
    },
    index(name, dimensions) {
      const index = opened.get(name);
      if (!index) throw container.damaged(`it has no index "${name}"`);
      if (index.dimensions !== dimensions)
        throw container.damaged(`the index "${name}" has other dimensions`);
      return index;
    },
    damaged: (reason) => container.damaged(reason),
  };
}

function readImages(
  container: Container,
  { images: names, labels }: Meta,
  classes: Uint32Array,
  classifier: Classifier,
): TrainingImage[] {
  const fingerprints = Buffer.from(
    container.array('fingerprints', Uint8Array, FINGERPRINT_BYTES * classes.length).buffer,
  );
  const thumbnails =
    names && classifier.add
      ? container.array('thumbnails', Int8Array, THUMBNAIL_BYTES * classes.length)
      : new Int8Array();
  return Array.from(classes, (classNumber, i) => ({
    name: names?.[i] ?? '',
    label: labels[classNumber],
    fingerprint: fingerprints.toString('hex', i * FINGERPRINT_BYTES, (i + 1) * FINGERPRINT_BYTES),
    thumbnail: thumbnails.subarray(i * THUMBNAIL_BYTES, (i + 1) * THUMBNAIL_BYTES),
  }));
}
