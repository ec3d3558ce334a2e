import { setImmediate } from 'node:timers/promises';
import { Queue } from '../../core/queue';
import { loadDinov2 } from '../../images/dinov2';
import { TOKEN_DIMENSIONS } from '../../images/dinov2/tokens';
import { collect } from '../../core/collect';
import type { Assessment } from '../calibration';
import { unusualMap } from '../nbnn/unusual';
import type { Picture } from '../picture';
import type { Run } from '../run';
import type { Settings } from '../settings';
import { argmax, unique } from '../statistics';
import type { TrainingSet } from '../training-set';
import type { Classifier, ClassVotes, Fold, Learned, NearImage } from '../types';
import { DEFECT_GRID, patchesOf, tokensOf, vectorOf } from './describe';
import { contrastOf, Discriminant } from './discriminant';
import {
  isDefectCheck,
  type LearnedImage,
  packImages,
  samplesOf,
  type Views,
  viewsOf,
} from './images';
import { PatchBank } from './patch-bank';
import { centresOf, imageVector, VECTOR_DIMENSIONS } from './pooling';
import { Triangle } from './triangle';
import { dot, meanOf, rowsOf, unit } from './vectors';

/** Each held-out image of a defect check is a search of all patches. */
const MOST_HELD_OUT = { patches: 200, vectors: 2000 };

const allVectors = (images: readonly LearnedImage[]): Float32Array[] =>
  images.flatMap(({ vectors }) => vectors);

async function momentsOf(images: readonly LearnedImage[]): Promise<Triangle> {
  const moments = new Triangle(VECTOR_DIMENSIONS);
  await moments.addOuterProducts(allVectors(images), 1);
  return moments;
}

function bankOf(images: readonly LearnedImage[], run: Run): Promise<PatchBank> {
  const all = images.flatMap(({ patches }) => patches);
  return PatchBank.of(all, run);
}

/** Tells classes apart by one vector of each image, and checks a lone class patch by patch. */
export class NetworkClassifier implements Classifier {
  readonly batchSize = 16;
  #images: readonly LearnedImage[];
  #classCount: number;
  /** What is fitted to the images. It is made again after a change. */
  #scorer: Discriminant | PatchBank | undefined;
  readonly #preparing = new Queue();

  constructor(
    readonly settings: Settings,
    images: readonly LearnedImage[] = [],
    factor?: Triangle,
  ) {
    this.#images = images;
    this.#classCount = unique(images.map(({ classNumber }) => classNumber)).length;
    this.#scorer = factor && new Discriminant(samplesOf(images), factor);
  }

  get mostHeldOut(): number {
    return MOST_HELD_OUT[isDefectCheck(this.#images) ? 'patches' : 'vectors'];
  }

  async add(set: TrainingSet, run: Run): Promise<string[]> {
    // A download must end before the next phase of progress starts.
    await loadDinov2(run);
    const work = (picture: Picture): Promise<Views> =>
      viewsOf(picture, this.settings.rotations ?? 1, set.labels.length === 1, run);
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
    const scorer = await this.#prepared(run);
    const assess = async (picture: Picture): Promise<Assessment> =>
      scorer instanceof PatchBank
        ? scorer.assess(await patchesOf(picture, run), run)
        : scorer.assess(await vectorOf(picture, run), this.#classCount);
    return collect(run.map(pictures, assess));
  }

  async *holdOut(folds: readonly Fold[], run: Run): AsyncGenerator<Assessment[]> {
    const moments = isDefectCheck(this.#images) ? undefined : await momentsOf(this.#images);
    for (const fold of folds) {
      const isHeld = new Set(fold);
      const held = fold.map((image) => this.#images[image]);
      const rest = this.#images.filter((_, image) => !isHeld.has(image));
      const assessments: Assessment[] = [];
      if (moments) {
        const reduced = moments.copy();
        await reduced.addOuterProducts(allVectors(held), -1);
        const discriminant = await Discriminant.fit(samplesOf(rest), reduced);
        for (const { vectors } of held) {
          assessments.push(discriminant.assess(vectors[0], this.#classCount));
          await setImmediate();
        }
      } else {
        const bank = await bankOf(rest, run);
        try {
          for (const { patches } of held) assessments.push(await bank.assess(patches[0], run));
        } finally {
          bank.dispose();
        }
      }
      yield assessments;
    }
  }

  async similar(picture: Picture, k: number, _: Settings, run: Run): Promise<NearImage[]> {
    const query = await vectorOf(picture, run);
    const distanceTo = (vector: Float32Array): number => Math.max(0, 1 - dot(query, vector));
    return this.#images
      .map(({ vectors }, image) => ({ image, distance: Math.min(...vectors.map(distanceTo)) }))
      .sort((a, b) => a.distance - b.distance)
      .slice(0, k);
  }

  async explain(
    picture: Picture,
    asked: number | undefined,
    _: Settings,
    run: Run,
  ): Promise<ClassVotes> {
    const scorer = await this.#prepared(run);
    if (scorer instanceof PatchBank) {
      const votes = unusualMap(await scorer.distances(await patchesOf(picture, run), run));
      return { classNumber: 0, positions: centresOf(DEFECT_GRID), votes };
    }
    const tokens = await tokensOf(picture, run);
    const classNumber =
      asked ?? argmax(scorer.assess(imageVector(tokens), this.#classCount).scores);
    // Class tokens and patches share one space, so both halves of a vector can be laid over a patch.
    const direction = unit(
      meanOf(rowsOf(contrastOf(samplesOf(this.#images), classNumber), TOKEN_DIMENSIONS)),
    );
    const likeness = Float32Array.from(rowsOf(tokens.patches, TOKEN_DIMENSIONS), (patch) =>
      dot(unit(patch), direction),
    );
    const votes =
      this.#classCount === 1
        ? unusualMap(likeness.map((cosine) => 1 - cosine))
        : likeness.map((cosine) => Math.max(0, cosine));
    return { classNumber, positions: centresOf(tokens), votes };
  }

  save(): Learned {
    const factor =
      this.#scorer instanceof Discriminant ? this.#scorer.factor.values : new Float32Array();
    return { arrays: { ...packImages(this.#images), factor } };
  }

  dispose(): void {
    if (this.#scorer instanceof PatchBank) this.#scorer.dispose();
    this.#scorer = undefined;
  }

  #change(images: readonly LearnedImage[]): void {
    this.dispose();
    this.#images = images;
  }

  #prepared(run: Run): Promise<Discriminant | PatchBank> {
    const prepare = async (): Promise<Discriminant | PatchBank> =>
      isDefectCheck(this.#images)
        ? bankOf(this.#images, run)
        : Discriminant.fit(samplesOf(this.#images), await momentsOf(this.#images));
    return this.#preparing.run(async () => (this.#scorer ??= await prepare()), run.signal);
  }
}
