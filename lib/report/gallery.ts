import { collect } from '../core/collect';
import { groupBy } from '../classify/statistics';
import { mapOrdered } from '../core/map-ordered';
import type { Trial } from '../evaluate/compare';
import type { ClassResult, Outcome } from '../evaluate/evaluate';
import { percent } from '../evaluate/wording';
import type { ImageSource } from '../images/types';
import { confusions } from './confusion';
import { type Content, type Html, html } from './html';
import { bar, type Column, note, table } from './page';
import { captioned, type Thumbnails } from './thumbnails';
import { type Explainer, imageWithVotes, VOTE_LEGEND, voteMap } from './vote-maps';

const SAMPLES = 3;
const TRAINING_SAMPLES = 2;
const MISTAKES_EXPLAINED = 12;
/** Only this many classes, the weakest, get thumbnails: that keeps a method under about 8 MB. */
const CLASSES_PICTURED = 256;

/** The thumbnails of one class. */
type ClassPictures = Record<'training' | 'right' | 'intruders' | 'missed' | 'votes', Content>;

/** The pictures of one trial, which are made while its model is alive. */
export interface Gallery {
  classes: Map<string, ClassPictures>;
  hasTraining: boolean;
  hasVotes: boolean;
  mistakes: Html[];
}

function weakestFirst(classes: readonly ClassResult[]): ClassResult[] {
  return classes.toSorted((a, b) => a.accuracy - b.accuracy);
}

/** Draws each class's samples and, given a model that can explain itself, the vote maps. */
export async function drawGallery(
  { split, evaluation, skippedInTraining }: Trial,
  model: Explainer | undefined,
  thumbnails: Thumbnails,
  signal: AbortSignal | undefined,
): Promise<Gallery> {
  const { outcomes, labels, untrained } = evaluation;
  const unusable = new Set(skippedInTraining.map(({ index }) => index));
  const training = groupBy(
    split.train.filter((_, index) => !unusable.has(index)),
    ({ label }) => label,
  );
  const byTruth = groupBy(outcomes, ({ label }) => label);
  const byPrediction = groupBy(outcomes, ({ predicted }) => predicted);
  const imageOf = ({ index }: Outcome): ImageSource => split.test[index].image;
  const isWrong = ({ label, predicted }: Outcome): boolean => label !== predicted;
  const known = (label: string): boolean => !untrained.includes(label);
  const strip = (some: Outcome[], caption?: 'label' | 'predicted'): Promise<Html[]> =>
    Promise.all(
      some.slice(0, SAMPLES).map(async (outcome) => {
        const text = caption && html`<span title="${outcome[caption]}">${outcome[caption]}</span>`;
        return captioned(await thumbnails.of(imageOf(outcome)), text);
      }),
    );

  const drawClass = async ({ label }: ClassResult): Promise<[string, ClassPictures]> => {
    const tested = byTruth.get(label) ?? [];
    const right = tested.filter((outcome) => !isWrong(outcome));
    const samples = (training.get(label) ?? []).slice(0, TRAINING_SAMPLES);
    const pictures = {
      training: await Promise.all(samples.map(({ image }) => thumbnails.of(image))),
      right: await strip(right),
      intruders: await strip((byPrediction.get(label) ?? []).filter(isWrong), 'label'),
      missed: await strip(tested.filter(isWrong), 'predicted'),
      votes: model && known(label) && (await voteMap(model, imageOf(right[0] ?? tested[0]), label)),
    };
    return [label, pictures];
  };
  const pictured = weakestFirst(evaluation.perClass).slice(0, CLASSES_PICTURED);
  const classes = new Map(await collect(mapOrdered(pictured, drawClass, { signal })));

  const drawMistake = async (outcome: Outcome): Promise<Html> => {
    const { label, predicted, image, confidence } = outcome;
    return html`<div class="card">
      <h3>${label}, taken for <span class="wrong">${predicted}</span></h3>
      ${confidence !== undefined && note(`${percent(confidence)} confidence`)}
      ${await imageWithVotes(model, imageOf(outcome), [predicted, label].filter(known))}
      ${note(image)}
    </div>`;
  };
  const typical = confusions(evaluation)
    .slice(0, model ? MISTAKES_EXPLAINED : 0)
    .flatMap(
      ({ row, column }) =>
        byTruth.get(labels[row])?.find(({ predicted }) => predicted === labels[column]) ?? [],
    );
  const mistakes = await collect(mapOrdered(typical, drawMistake, { signal }));
  return { classes, mistakes, hasTraining: split.train.length > 0, hasVotes: model !== undefined };
}

/** The votes behind the most frequent mistakes. */
export function mistakesView({ mistakes }: Gallery): Content {
  return (
    mistakes.length > 0 &&
    html`<h3>Why images fail</h3>
      ${note('One image of each frequent mistake, and the parts that voted for the wrong class and for the right one: ', VOTE_LEGEND)}
      <div class="cards">${mistakes}</div>`
  );
}

/** A row for each class: its accuracy over all splits, and the gallery's thumbnails. */
export function classesView(classes: readonly ClassResult[], gallery: Gallery | undefined): Html {
  const pictures = (title: string, part: keyof ClassPictures): Column<ClassResult> => ({
    title,
    cell: ({ label }) =>
      html`<div class="thumbnails ${part}-samples">${gallery?.classes.get(label)?.[part]}</div>`,
  });
  const summary: Column<ClassResult> = {
    title: 'Class and accuracy',
    cell: ({ label, accuracy, correct, count }) =>
      html`<span class="name">${label}</span>${bar(accuracy)} ${percent(accuracy)}
        <span class="note">${correct} of ${count}</span>`,
  };
  const layout = [
    summary,
    gallery?.hasTraining && pictures('Training images', 'training'),
    gallery?.hasVotes && pictures('Votes for the class', 'votes'),
    gallery && pictures('True positives', 'right'),
    gallery && pictures('False positives, with their true label', 'intruders'),
    gallery && pictures('False negatives, with the predicted label', 'missed'),
  ].filter((column) => !!column);
  return html`<h3>Classes, weakest first</h3>
    ${note(
      'Point at a thumbnail for its file name.',
      gallery?.hasVotes &&
        ' The vote map is of the first true positive, or else of the first false negative.',
      classes.length > CLASSES_PICTURED &&
        ` Only the ${CLASSES_PICTURED} weakest classes have thumbnails.`,
    )}
    <div class="gallery">${table(weakestFirst(classes), layout)}</div>`;
}
