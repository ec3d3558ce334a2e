import { collect } from '../core/collect';
import { batchesOf } from '../classify/batches';
import type { QuerySettings } from '../classify/model';
import { mergeClassStatistics, mergeNeighbours } from '../classify/nbnn/shards';
import { type ClassStatistics, decide } from '../classify/nbnn/vote';
import { type Prediction, unusable } from '../classify/prediction';
import { CALL_OPTION_NAMES, type CallOptions, Run } from '../classify/run';
import { checkSettings, QUERY_SETTING_NAMES, type Settings } from '../classify/settings';
import { type AnyIterable, checkIterable, lengthOf } from '../classify/training-set';
import { NbnnError } from '../core/errors';
import { checkBoolean, checkInteger, checkOptions } from '../core/validate';
import { imageName, type ImageSource } from '../images/types';
import { fileDigest } from './digest';
import { Cluster } from './cluster';
import { CLUSTER_OPTION_NAMES, type ClusterOptions } from './connection';
import type { ImageResults, ModelDescription, ModelOperations } from './model-service';
import { payloadBytes, payloadOf } from './payloads';
import { type Failure, failureOf } from './protocol';
import { mismatch } from './roster';

/** Options of {@link connectModel}. Query-time settings, such as `k`, replace the model's own. */
export interface RemoteModelOptions extends ClusterOptions, QuerySettings {
  /** A copy of the file that the workers must hold, or of any one shard. */
  model?: string;
  /** Images in one job. The default is 16. */
  batchSize?: number;
  /** Sends paths in place of the files' content. Workers must see the files in their `folders`. */
  sendPaths?: boolean;
}

const OPTION_NAMES = [
  ...CLUSTER_OPTION_NAMES,
  ...QUERY_SETTING_NAMES,
  'model',
  'batchSize',
  'sendPaths',
];
/** A batch of large files goes as several jobs of about this size. */
const JOB_BYTES = 16 << 20;

interface Sending {
  query: QuerySettings;
  batchSize: number;
  sendPaths: boolean;
}

function isFailure(result: object): result is Failure {
  return 'code' in result;
}

/** A model that workers hold, whole or in shards. `evaluate` takes it like any other. */
export class RemoteModel {
  /** The name of the method. */
  readonly method: string;
  /** The classes. */
  readonly labels: string[];
  /** The settings in use. */
  readonly settings: Readonly<Settings>;
  readonly #cluster: Cluster<ModelOperations>;
  readonly #sending: Sending;
  readonly #statistics: ClassStatistics | undefined;

  /** @internal */
  constructor(cluster: Cluster<ModelOperations>, shards: ModelDescription[], sending: Sending) {
    ({ method: this.method, labels: this.labels, settings: this.settings } = shards[0]);
    this.#cluster = cluster;
    this.#sending = sending;
    this.#statistics =
      shards[0].statistics &&
      mergeClassStatistics(shards.flatMap(({ statistics }) => statistics ?? []));
  }

  /** Classifies images. One that cannot be used gives `label: null` and an `error`. */
  async predict(
    images: AnyIterable<ImageSource>,
    options: CallOptions = {},
  ): Promise<Prediction[]> {
    return collect(this.predictStream(images, options));
  }

  /** Like `predict`, but yields each result, in order and once, as the workers give it. */
  async *predictStream(
    images: AnyIterable<ImageSource>,
    options: CallOptions = {},
  ): AsyncGenerator<Prediction> {
    const run = new Run(checkOptions('options', options, CALL_OPTION_NAMES));
    const total = lengthOf(checkIterable('images', images));
    const classify = this.#classify.bind(this);
    const batches = batchesOf(
      run.map(images, async (image) => image),
      this.#sending.batchSize,
    );
    let done = 0;
    for await (const predictions of this.#cluster.map(batches, classify, run.signal)) {
      yield* predictions;
      run.progress('classifying', (done += predictions.length), total);
    }
  }

  /** Disconnects. The workers go on. */
  dispose(): Promise<void> {
    return this.#cluster.close();
  }

  /** `dispose`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  async #classify(images: ImageSource[], signal: AbortSignal): Promise<Prediction[]> {
    const predictions: Prediction[] = [];
    const refuse = (at: number, { code, message }: Failure, sent = images[at]): Prediction =>
      unusable(
        new NbnnError(
          code,
          message.replace(imageName(sent), () => imageName(images[at])),
        ),
      );
    for (let next = 0; next < images.length;) {
      const payloads = new Map<number, ImageSource>();
      for (let bytes = 0; next < images.length && bytes < JOB_BYTES; next++) {
        try {
          const payload = await payloadOf(images[next], this.#sending.sendPaths);
          payloads.set(next, payload);
          bytes += payloadBytes(payload);
        } catch (error) {
          predictions[next] = refuse(next, failureOf(error));
        }
      }
      const results = await this.#ask([...payloads.values()], signal);
      [...payloads].forEach(([at, payload], place) => {
        const result = results[place];
        predictions[at] = isFailure(result) ? refuse(at, result, payload) : result;
      });
    }
    return predictions;
  }

  async #ask(images: ImageSource[], signal: AbortSignal): Promise<ImageResults<Prediction>> {
    const job = { images, settings: this.#sending.query };
    const statistics = this.#statistics;
    if (!statistics) return (await this.#cluster.ask('predict', job, signal))[0];
    const shards = await this.#cluster.ask('neighbours', job, signal);
    return images.map((_, at) => {
      const parts = shards.map((results) => results[at]);
      const found = parts.flatMap((part) => (isFailure(part) ? [] : part));
      const known = found.some(({ inTraining }) => inTraining) && { inTraining: true as const };
      return (
        parts.find(isFailure) ?? {
          ...decide(mergeNeighbours(found.map(({ neighbours }) => neighbours)), statistics),
          ...known,
        }
      );
    });
  }
}

/** Connects to the workers that hold a model. It fails within `timeout` if any shard has none. */
export async function connectModel(options: RemoteModelOptions): Promise<RemoteModel> {
  const {
    model,
    batchSize = 16,
    sendPaths = false,
  } = checkOptions('options', options, OPTION_NAMES);
  const sending = {
    query: checkSettings(options, QUERY_SETTING_NAMES),
    batchSize: checkInteger('batchSize', batchSize, 1, 256),
    sendPaths: checkBoolean('sendPaths', sendPaths),
  };
  const digest = model === undefined ? undefined : await fileDigest(model, 'model');
  return Cluster.join('model', options, async (cluster: Cluster<ModelOperations>) => {
    if (model !== undefined && !cluster.shards.some((shard) => shard.digest === digest)) {
      throw mismatch(cluster.shards[0], model);
    }
    return new RemoteModel(cluster, await cluster.ask('describe', sending.query), sending);
  });
}
