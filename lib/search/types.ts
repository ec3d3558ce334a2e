/** `l2` is the squared Euclidean distance, `cosine` is 1 − cos, and `ip` is 1 − dot. */
export type Metric = 'l2' | 'cosine' | 'ip';

/** The type of the caller's values. */
export type Dtype = 'float32' | 'uint8' | 'int8';

/** How float vectors are kept: as given, in 16 bits a value, or in as few bits as hold `recall`. */
export type Storage = 'exact' | 'float16' | 'compact';

/** A way to organise vectors. */
export type StructureType = 'flat' | 'kdforest' | 'ivf' | 'graph';

/** `auto` is exact while the data is small, and then whatever is fastest for `optimizeFor`. */
export type IndexType = StructureType | 'auto';

/** The ids of one index are all safe integers or all strings. */
export type Id = number | string;

/** One vector: a typed array, or a plain array of numbers. */
export type Vector = ArrayLike<number>;

/** Vectors one after another in a single array, or an array of rows. */
export type Vectors = Vector | readonly Vector[];

/** What metadata may hold. Numbers are finite. */
export type MetadataValue =
  string | number | boolean | null | Date | readonly MetadataValue[] | Metadata;

/** The metadata of one vector. A key whose value is `undefined` is left out. */
export interface Metadata {
  [key: string]: MetadataValue | undefined;
}

/** Tests of the value under one key, with MongoDB's meaning. All must hold. */
export interface Condition {
  $eq?: MetadataValue;
  $ne?: MetadataValue;
  $gt?: MetadataValue;
  $gte?: MetadataValue;
  $lt?: MetadataValue;
  $lte?: MetadataValue;
  $in?: readonly MetadataValue[];
  $nin?: readonly MetadataValue[];
  $all?: readonly MetadataValue[];
  $exists?: boolean;
  $not?: Condition;
}

/** A filter on metadata, in MongoDB's query language. A key may have dots. */
export interface Where {
  $and?: readonly Where[];
  $or?: readonly Where[];
  $nor?: readonly Where[];
  [key: string]: MetadataValue | Condition | readonly Where[] | undefined;
}

/** The settings that belong to one type. Their defaults are chosen from the data. */
export interface StructureSettings {
  /** `ivf`: the number of inverted lists. */
  lists?: number;
  /** `ivf`: the percentage of vectors that are also kept in a second list, to be found sooner. */
  spill?: number;
  /** `kdforest`: the number of trees. Each holds a copy of the codes. */
  trees?: number;
  /** `kdforest`: about how many vectors a leaf holds. */
  leafSize?: number;
  /** `graph`: the most links that a vector has. */
  degree?: number;
}

/** The options of `new VectorIndex()`. */
export interface VectorIndexOptions extends StructureSettings {
  /** From 1 to 65,536. */
  dimensions: number;
  /** Smaller is always nearer. The default is `l2`. */
  metric?: Metric;
  /** The default is `auto`. */
  type?: IndexType;
  /** What `auto` aims at: one query at a time (the default), or batches. */
  optimizeFor?: 'latency' | 'throughput';
  /** The default is `float32`. */
  dtype?: Dtype;
  /** The default is `exact`. Bytes are always kept as they are. */
  storage?: Storage;
  /** The share of true neighbours that searches find by default: 0.95 unless given. */
  recall?: number;
  /** A default for the search option, in place of `recall`. Builds then skip measuring recall. */
  checks?: number;
  /** The same seed and calls give the same results. The default is 0. */
  seed?: number;
  /** The default is all the cores that the process may use. */
  threads?: number;
}

/** The options of `VectorIndex.load`. */
export interface LoadOptions {
  /** Maps the file in place of reading it: it opens at once, and processes share its pages. */
  mmap?: boolean;
  threads?: number;
  signal?: AbortSignal;
}

/** The options of `VectorIndex.open`. Only a new index needs `dimensions`. */
export interface OpenOptions extends Partial<VectorIndexOptions> {
  /** Any number of readers may open a folder beside its one writer. */
  readOnly?: boolean;
  signal?: AbortSignal;
}

/** The metadata of the vectors that are added. */
export interface WithMetadata {
  /** One object for each vector or, with `runs`, for each run. */
  metadata?: readonly (object | undefined)[];
  /** How many consecutive vectors share each object, such as the tokens of a document. */
  runs?: ArrayLike<number>;
}

/** The options of `add`. */
export interface AddOptions extends WithMetadata, Abortable {}

/** What `write` does as one change: it removes, and then adds. */
export interface Change<I extends Id = Id> {
  remove?: I | Iterable<I>;
  removeWhere?: Where;
  add?: { vectors: Vectors; ids?: Iterable<I> } & WithMetadata;
}

/** What `write` did. */
export interface WriteResult<I extends Id = Id> {
  /** By `remove` and `removeWhere`. Replaced vectors do not count. */
  removed: number;
  /** Of the added vectors. */
  ids: I[];
}

/** The option of every call that takes long. */
export interface Abortable {
  signal?: AbortSignal;
}

/** The options of `search` and `searchBatch`. */
export interface SearchOptions<I extends Id = Id> extends Abortable {
  /** About how many stored vectors a query may examine. `Infinity` is an exact search. */
  checks?: number;
  /**
   * How far past its results a search looks: a budget that follows each query's difficulty. Given
   * with `checks`, a graph stops at whichever ends first, and the other types go by `checks`.
   */
  reach?: number;
  /** The ids that may be returned, or a test that runs on the calling thread. */
  filter?: Iterable<I> | ((id: I) => boolean);
  /** The metadata that a result must match. */
  where?: Where;
  /** The largest distance that is returned, in the metric's own units. */
  radius?: number;
  /** Return each result's metadata. */
  metadata?: boolean;
  /** Return what the search did. */
  work?: boolean;
}

/** What a search did, over all its queries. */
export interface Work {
  /** How many codes it compared with a query. */
  examined: number;
  /** How many stored vectors it measured exactly. */
  reranked: number;
  /** How often a query was scanned for, because the structure would have cost more. */
  scans: number;
}

/** What results have on request. */
export interface Extras {
  /** In step with `ids`. A vector that was given none has `undefined`. */
  metadata?: (Metadata | undefined)[];
  work?: Work;
}

/** The neighbours of one query, nearest first. */
export interface SearchResult<I extends Id = Id> extends Extras {
  ids: I[];
  distances: number[];
}

/** The neighbours of query `i` run from `offsets[i]` up to `offsets[i + 1]`. */
export interface BatchResult<I extends Id = Id> extends Extras {
  ids: ArrayLike<I> &
    Iterable<I> & { slice(start?: number, end?: number): ArrayLike<I> & Iterable<I> };
  distances: Float64Array;
  offsets: Uint32Array;
}

/** The options of `searchGroups`. `radius` bounds the distance of a group. */
export interface GroupSearchOptions<I extends Id = Id> extends SearchOptions<I> {
  /** The metadata key, perhaps dotted. The vectors that have one value under it are a group. */
  by: string;
}

/** The nearest groups. `ids` and `metadata` are of each one's vector that is nearest to any query. */
export interface GroupResult<I extends Id = Id> extends SearchResult<I> {
  /** Each group's value under the key `by`. */
  groups: MetadataValue[];
}

/** The options of `knnGraph`. */
export type KnnGraphOptions = Pick<
  SearchOptions,
  'radius' | 'checks' | 'reach' | 'work' | 'signal'
>;

/** The options of `kmeans`. */
export interface KmeansOptions
  extends Pick<VectorIndexOptions, 'dimensions' | 'metric' | 'seed' | 'threads'>, Abortable {}

/** What `kmeans` found. */
export interface Clusters {
  /** One after another. Under `cosine` and `ip` they have unit length. */
  centroids: Float32Array;
  /** For each vector, the number of its nearest centroid. */
  assignments: Uint32Array;
}

/** What `stats()` returns. */
export interface IndexStats extends StructureSettings {
  /** The type in use. */
  type: StructureType;
  dimensions: number;
  metric: Metric;
  dtype: Dtype;
  storage: Storage;
  size: number;
  /** Removed vectors that still take memory, until a merge or `compact`. */
  removed: number;
  /** The parts that a search visits. Merges in the background keep them few. */
  segments: number;
  /** The values in each code that searches read, of 8 or 4 bits. A projection may change it. */
  codeDimensions: number;
  recall: number;
  /** The default effort at k = 10: a fixed budget, an adaptive one, or `Infinity` checks. */
  checks?: number;
  reach?: number;
  /** Native memory or mapped pages, with ids and metadata. */
  bytes: number;
}

/** The options of `tune`. */
export interface TuneOptions extends Abortable {
  /** The default is the index's own. */
  recall?: number;
  /** Real queries. The default is stored vectors, held out. */
  queries?: Vectors;
  /** What a second of building costs, against a second spent on 1,000 queries: 0.01 by default. */
  buildWeight?: number;
  /** What each copy of the data costs, against doubling the best time: 0 by default. */
  memoryWeight?: number;
}

/** A candidate that `tune` measured. */
export interface TuneCandidate extends StructureSettings {
  type: StructureType;
  /** As measured, at k = 10. */
  recall: number;
  /** How many stored vectors a query examined, on average. */
  checks: number;
  queriesPerSecond: number;
  buildSeconds: number;
  bytes: number;
}

/** The candidate that `tune` set, and all those that it measured. */
export interface TuneResult extends TuneCandidate {
  candidates: TuneCandidate[];
}
