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
import {
  type Container,
  type Contents,
  openContainer,
  releaseContents,
  saveContainer,
} from '../storage';
import {
  checkFeatures,
  checkSameFeatures,
  type FeatureExtractor,
  MAX_FEATURE_DIMENSIONS,
} from './features';
import { methodNamed } from './methods';
import { ModelCore } from './model-core';
import { checkSettings, SETTING_NAMES, type Settings } from './settings';
import { checkLabel, MAX_CLASSES } from './training-set';
import type { StoredModel } from './types';

const FINGERPRINT_BYTES = 8;

/** Options of `loadModel`. */
export interface LoadModelOptions {
  /** The extractor that the model was trained with, if any. */
  features?: FeatureExtractor;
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
  const { classifier, labels, features, featureDimensions = 0 } = core.parts;
  const { state, arrays = {}, indexes = {} } = classifier.save();
  const meta: Meta = {
    settings,
    labels,
    features: features && { name: features.name, dimensions: featureDimensions },
    state,
    indexes: {},
  };
  const numbers = new Map(labels.map((label, number) => [label, number]));
  const sections: Contents['sections'] = {
    fingerprints: Buffer.from([...core.seen.keys()].join(''), 'hex'),
    'fingerprint-classes': Uint32Array.from(core.seen.values(), (label) => numbers.get(label) ?? 0),
  };
  for (const [name, values] of Object.entries(arrays)) sections[`arrays/${name}`] = values;
  try {
    for (const [name, index] of Object.entries(indexes)) {
      const contents = await exportIndex(index, `indexes/${name}/`);
      meta.indexes[name] = contents.meta;
      Object.assign(sections, contents.sections);
    }
    await saveContainer(path, 'model', { meta, sections }, signal);
  } finally {
    releaseContents({ meta, sections });
  }
}

/** Reads a model file, and trusts nothing in it. */
export async function readModel(path: string, options: LoadModelOptions): Promise<ModelCore> {
  checkOptions('the options of loadModel', options, ['features', 'mmap', 'threads', 'signal']);
  const features = checkFeatures(options.features);
  const threads = checkThreads(options.threads);
  const mmap = checkBoolean('mmap', options.mmap ?? false);
  const container = await openContainer(path, 'model', {
    mmap,
    signal: checkSignal(options.signal),
  });
  const opened: VectorIndex<number>[] = [];
  try {
    const meta = container.interpret(() => checkMeta(container.meta));
    checkSameFeatures(path, meta.features?.name, features);
    const { settings, labels } = meta;
    const method = methodNamed(settings.method);
    const stored = storedModel(container, meta, threads, opened);
    const classifier = await (async () => method.load(stored))().catch((error: unknown) =>
      container.interpret(() => {
        throw error;
      }),
    );
    const { featureDimensions } = stored;
    const core = new ModelCore({
      method,
      classifier,
      settings: { ...settings, ...classifier.settings },
      labels,
      features,
      featureDimensions,
      threads,
    });
    readFingerprints(container, core);
    return core;
  } catch (error) {
    for (const index of opened) index.dispose();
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
  return { ...meta, settings, labels };
}

function storedModel(
  container: Container,
  meta: Meta,
  threads: number,
  opened: VectorIndex<number>[],
): StoredModel {
  return {
    classCount: meta.labels.length,
    settings: meta.settings,
    featureDimensions: meta.features?.dimensions,
    state: meta.state,
    array(name, type, length) {
      const values = container.array(`arrays/${name}`, type, length);
      for (let i = 0; i < values.length; i++) {
        if (!Number.isFinite(values[i])) throw container.damaged(`"${name}" holds ${values[i]}`);
      }
      return values;
    },
    index(name, dimensions) {
      const index = importIndex<number>(container, `indexes/${name}/`, meta.indexes?.[name], {
        threads,
      });
      opened.push(index);
      if (index.dimensions !== dimensions)
        throw container.damaged(`the index "${name}" has other dimensions`);
      return index;
    },
    damaged: (reason) => container.damaged(reason),
  };
}

function readFingerprints(container: Container, { parts, seen }: ModelCore): void {
  const classes = container.array('fingerprint-classes', Uint32Array);
  const bytes = Buffer.from(
    container.array('fingerprints', Uint8Array, FINGERPRINT_BYTES * classes.length).buffer,
  );
  classes.forEach((classNumber, i) => {
    if (classNumber >= parts.labels.length) throw container.damaged('an image has no class');
    const start = i * FINGERPRINT_BYTES;
    seen.set(bytes.toString('hex', start, start + FINGERPRINT_BYTES), parts.labels[classNumber]);
  });
}
