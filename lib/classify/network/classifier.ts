import { setImmediate } from 'node:timers/promises';
import { Queue } from '../../core/queue';
import { loadDinov2 } from '../../images/dinov2';
import { TOKEN_DIMENSIONS, type Tokens } from '../../images/dinov2/tokens';
import { collect } from '../batches';
import type { Assessment } from '../calibration';
import { unusualMap } from '../nbnn/unusual';
import type { Picture } from '../picture';
import type { Run } from '../run';
import type { Settings } from '../settings';
import { argmax, unique } from '../statistics';
import type { TrainingSet } from '../training-set';
import type { Classifier, ClassVotes, Fold, Learned, NearImage } from '../types';
import { contrastOf, Discriminant } from './discriminant';
import { type LearnedImage, packImages } from './images';
import { PatchBank } from './patch-bank';
import { centresOf, imageVector, patchCodes, VECTOR_DIMENSIONS } from './pooling';
import { Triangle } from './triangle';
import { dot, meanOf, rowsOf, unit } from './vectors';

type Description = Omit<LearnedImage, 'classNumber'>;

/** Each held-out image of a defect check is a search of all patches. */
const MOST_HELD_OUT = { patches: 200, vectors: 2000 };

async function tokensOf(picture: Picture, run: Run): Promise<Tokens> {
  return (await loadDinov2(run))(picture.pixels, run.threads);
}

function describe(picture: Picture, withPatches: boolean, run: Run): Promise<Description> {
  const make = async (): Promise<Description> => {
    const tokens = await tokensOf(picture, run);
    return { vector: imageVector(tokens), patches: withPatches ? patchCodes(tokens) : undefined };
  };
  return run.cache.get(['dinov2', picture.fingerprint, withPatches], make, 'features');
}

async function momentsOf(images: readonly LearnedImage[]): Promise<Triangle> {
  const moments = new Triangle(VECTOR_DIMENSIONS);
  await moments.addOuterProducts(vectorsOf(images), 1);
  return moments;
}

const vectorsOf = (images: readonly Description[]): Float32Array[] =>
  images.map(({ vector }) => vector);
const patchesOf = (images: readonly Description[]): Int8Array[] =>
  images.flatMap(({ patches }) => patches ?? []);

async function assessPatches(
  bank: PatchBank,
  images: Description[],
  run: Run,
): Promise<Assessment[]> {
  const assessments: Assessment[] = [];
  for (const patches of patchesOf(images)) {
    const unusualness = await bank.unusualness(patches, run);
    assessments.push({ scores: Float64Array.of(-unusualness), unusualness });
  }
  return assessments;
}

async function assessVectors(
  discriminant: Discriminant,
  images: Description[],
  classCount: number,
): Promise<Assessment[]> {
  const assessments: Assessment[] = [];
  for (const { vector } of images) {
    assessments.push(discriminant.assess(vector, classCount));
    await setImmediate();
  }
  return assessments;
}

/** Tells classes apart by one vector of each image, and checks a lone class patch by patch. */
export class NetworkClassifier implements Classifier {
  readonly batchSize = 16;
  #images: readonly LearnedImage[];
  #classCount: number;
  /** What follows from the images. It is made again after a change. */
  #judge: Discriminant | PatchBank | undefined;
  readonly #preparing = new Queue();

  constructor(
    readonly settings: Settings,
    images: readonly LearnedImage[] = [],
    factor?: Triangle,
  ) {
    this.#images = images;
    this.#classCount = unique(images.map(({ classNumber }) => classNumber)).length;
    this.#judge = factor && new Discriminant(images, factor);
  }

  /** A class that was left over from several has no patches, so it is judged by its vectors. */
  get #checksPatches(): boolean {
    return this.#classCount === 1 && this.#images.every(({ patches }) => patches);
  }

  get mostHeldOut(): number {
    return MOST_HELD_OUT[this.#checksPatches ? 'patches' : 'vectors'];
  }

  async add(set: TrainingSet, run: Run): Promise<string[]> {
    // A download must end before the next phase of progress starts.
    await loadDinov2(run);
    const work = (picture: Picture): Promise<Description> =>
      describe(picture, set.labels.length === 1, run);
    const found = await collect(set.map('describing images', work));
    const labelOf = (index: number): string => set.labels[set.classes[index]];
    const known = set.labels.slice(0, this.#classCount);
    const labels = unique([...known, ...found.map(({ index }) => labelOf(index))]);
    const numbers = new Map(labels.map((label, number) => [label, number]));
    const added = found.map(({ index, value }) => ({
      ...value,
      classNumber: numbers.get(labelOf(index)) ?? 0,
    }));
    this.#classCount = labels.length;
    if (added.length > 0) this.#change([...this.#images, ...added]);
    return labels;
  }

  async remove(images: readonly number[]): Promise<void> {
    const gone = new Set(images);
    this.#change(this.#images.filter((_, image) => !gone.has(image)));
  }

  async removeClass(gone: number): Promise<void> {
    const kept = this.#images.filter(({ classNumber }) => classNumber !== gone);
    this.#classCount--;
    this.#change(
      kept.map((image) => ({
        ...image,
        classNumber: image.classNumber - Number(image.classNumber > gone),
      })),
    );
  }

  async settle(run: Run): Promise<void> {
    await this.#prepared(run);
  }

  async score(pictures: Picture[], _: Settings, run: Run): Promise<Assessment[]> {
    const judge = await this.#prepared(run);
    const images = await collect(
      run.map(pictures, (picture) => describe(picture, judge instanceof PatchBank, run)),
    );
    if (judge instanceof PatchBank) return assessPatches(judge, images, run);
    return assessVectors(judge, images, this.#classCount);
  }

  async *holdOut(folds: readonly Fold[], run: Run): AsyncGenerator<Assessment[]> {
    const moments = this.#checksPatches ? undefined : await momentsOf(this.#images);
    for (const fold of folds) {
      const isHeld = new Set(fold);
      const held = fold.map((image) => this.#images[image]);
      const rest = this.#images.filter((_, image) => !isHeld.has(image));
      if (moments) {
        const reduced = moments.copy();
        await reduced.addOuterProducts(vectorsOf(held), -1);
        yield assessVectors(await Discriminant.fit(rest, reduced), held, this.#classCount);
      } else {
        const bank = await PatchBank.of(patchesOf(rest), run);
        yield assessPatches(bank, held, run).finally(() => bank.dispose());
      }
    }
  }

  async similar(picture: Picture, k: number, _: Settings, run: Run): Promise<NearImage[]> {
    const query = (await describe(picture, false, run)).vector;
    return this.#images
      .map(({ vector }, image) => ({ image, distance: Math.max(0, 1 - dot(query, vector)) }))
      .sort((a, b) => a.distance - b.distance)
      .slice(0, k);
  }

  async explain(
    picture: Picture,
    asked: number | undefined,
    _: Settings,
    run: Run,
  ): Promise<ClassVotes> {
    const judge = await this.#prepared(run);
    const tokens = await tokensOf(picture, run);
    const positions = centresOf(tokens);
    if (judge instanceof PatchBank) {
      const votes = unusualMap(await judge.distances(patchCodes(tokens), run));
      return { classNumber: 0, positions, votes };
    }
    const classNumber = asked ?? argmax(judge.assess(imageVector(tokens), this.#classCount).scores);
    // Class tokens and patches share one space, so both halves of a vector can be laid over a patch.
    const direction = unit(meanOf(rowsOf(contrastOf(this.#images, classNumber), TOKEN_DIMENSIONS)));
    const likeness = Float32Array.from(rowsOf(tokens.patches, TOKEN_DIMENSIONS), (patch) =>
      dot(unit(patch), direction),
    );
    const votes =
      this.#classCount === 1
        ? unusualMap(likeness.map((cosine) => 1 - cosine))
        : likeness.map((cosine) => Math.max(0, cosine));
    return { classNumber, positions, votes };
  }

  save(): Learned {
    const factor =
      this.#judge instanceof Discriminant ? this.#judge.factor.values : new Float32Array();
    return { arrays: { ...packImages(this.#images), factor } };
  }

  dispose(): void {
    if (this.#judge instanceof PatchBank) this.#judge.dispose();
    this.#judge = undefined;
  }

  #change(images: readonly LearnedImage[]): void {
    this.dispose();
    this.#images = images;
  }

  #prepared(run: Run): Promise<Discriminant | PatchBank> {
    const prepare = async (): Promise<Discriminant | PatchBank> =>
      this.#checksPatches
        ? PatchBank.of(patchesOf(this.#images), run)
        : Discriminant.fit(this.#images, await momentsOf(this.#images));
    return this.#preparing.run(async () => (this.#judge ??= await prepare()), run.signal);
  }
}
