import { loadModel, type Model, type QuerySettings } from '../classify/model';
import type { LoadModelOptions } from '../classify/model-file';
import type { ClassStatistics, Neighbours } from '../classify/nbnn/vote';
import type { Prediction } from '../classify/prediction';
import type { Settings } from '../classify/settings';
import type { NbnnError } from '../core/errors';
import type { ImageSource } from '../images/types';
import { fileDigest } from './digest';
import type { Folders } from './folders';
import { type Failure, failureOf, type Service } from './protocol';

/** A batch of images to classify. */
export interface ImageJob {
  images: ImageSource[];
  settings: QuerySettings;
}

/** A result for each image of a job, or why it has none. */
export type ImageResults<Result> = (Result | Failure)[];

/** What a caller learns of a worker's model. Only a shard has `statistics`. */
export interface ModelDescription {
  method: string;
  labels: string[];
  settings: Settings;
  statistics: ClassStatistics | undefined;
}

/** The jobs of a worker that holds a model, or a shard of one. */
export type ModelOperations = {
  describe(settings: QuerySettings): ModelDescription;
  predict(job: ImageJob): Promise<ImageResults<Prediction>>;
  neighbours(job: ImageJob): Promise<ImageResults<{ neighbours: Neighbours; inTraining: boolean }>>;
};

/** Runs `work` on the images that the worker may read, and keeps a place for each other one. */
async function onPermitted<Result extends object>(
  images: ImageSource[],
  folders: Folders,
  work: (images: ImageSource[]) => Promise<(Result | { error: NbnnError })[]>,
): Promise<ImageResults<Result>> {
  for (const image of images) if (typeof image === 'string') folders.check(image);
  const opened = await Promise.allSettled(
    images.map((image) => (typeof image === 'string' ? folders.follow(image) : image)),
  );
  const results = await work(
    opened.flatMap((image) => (image.status === 'fulfilled' ? [image.value] : [])),
  );
  let next = 0;
  return opened.map((image) => {
    const result = image.status === 'fulfilled' ? results[next++] : { error: image.reason };
    return 'error' in result ? failureOf(result.error) : result;
  });
}

function shardStatistics(model: Model): ClassStatistics | undefined {
  const statistics = model.method === 'local-nbnn' ? model.classStatistics() : undefined;
  return statistics?.shard && statistics;
}

/** Opens a model file for a worker. */
export async function serveModel(
  path: string,
  folders: Folders,
  options: LoadModelOptions,
): Promise<Service<ModelOperations>> {
  const digest = await fileDigest(path, 'model');
  const model = await loadModel(path, options);
  const { index = 0, count = 1, digest: family = digest } = shardStatistics(model)?.shard ?? {};
  return {
    holding: { kind: 'model', shard: { index, count }, family, digest },
    operations: {
      describe(query) {
        const view = model.with(query);
        return {
          method: view.method,
          labels: view.labels,
          settings: view.settings,
          statistics: shardStatistics(view),
        };
      },
      predict: ({ images, settings }) =>
        onPermitted(images, folders, (usable) => model.with(settings).predict(usable)),
      neighbours: ({ images, settings }) =>
        onPermitted(images, folders, (usable) => model.with(settings).neighbours(usable)),
    },
    dispose: () => model.dispose(),
  };
}
