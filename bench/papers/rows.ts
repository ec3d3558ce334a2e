import type { Settings } from '../../lib/classify/settings';

/** The data sets' protocols. Folders are relative to `NBNN_DATA`. */
export const PROTOCOLS = {
  scene15: {
    title: '15-Scene',
    method: '100 training and 100 test images of each of 15 classes. The paper is the report.',
    train: 'scene15/train',
    test: 'scene15/test',
    draws: 1,
  },
  flowers: {
    title: 'Flowers',
    method: 'Seeded draws of 40 training and 40 test images of each of 9 species.',
    train: 'flowers',
    perClass: 40,
    testPerClass: 40,
    draws: 3,
  },
  caltech15: {
    title: 'Caltech-101, 15 training images',
    method: `A seeded draw takes 15 training images of each class and up to 15 others to test, from a sample of 31 to 45
      a class. The paper is the poster. The long row has its settings, but for its \`--step 3\`.`,
    train: 'caltech101',
    perClass: 15,
    draws: 5,
  },
  caltech30: {
    title: 'Caltech-101, 30 training images',
    method: 'The same with 30 training images, which leaves 1 to 15 of each class to test.',
    train: 'caltech101',
    perClass: 30,
    draws: 5,
  },
};

export interface Protocol {
  title: string;
  method: string;
  train: string;
  /** Without it, `perClass` images of each class are drawn to train, and others to test. */
  test?: string;
  perClass?: number;
  /** The most test images of a class. The default is 15. */
  testPerClass?: number;
  draws: number;
}

export interface Row {
  settings: Settings & { method: string };
  /** The accuracy that the paper gives, if it has this row. */
  paper?: string;
}

/** Rows that run in one process, where they share descriptors and vocabularies. */
export interface Group {
  protocol: keyof typeof PROTOCOLS;
  rows: Row[];
  /** Fewer than the protocol's, for a slow method. */
  draws?: number;
}

const row = (method: string, settings: Settings = {}, paper?: string): Row => ({
  settings: { method, ...settings },
  paper,
});

/** McCann and Lowe's settings, but on a coarser grid than their step of 3. */
const POSTER: Settings = {
  step: 8,
  binSizes: [4, 6, 9],
  normalize: 'l2',
  colour: false,
  blur: 'scaled',
  votes: 'plain',
  position: [1.6, 1.6],
  k: 10,
};

export const GROUPS: Group[] = [
  { protocol: 'scene15', rows: [row('tiny-knn', { knnK: 4 }, '19.5')] },
  {
    protocol: 'scene15',
    rows: [
      row('bow-knn', { words: 200 }, '61.7'),
      row('bow-knn', { words: 200, knnK: 7, weighted: false }, '60.8'),
      row('bow-svm', { words: 200 }, '64.7'),
      row('soft-svm', { words: 200 }, '69.8'),
    ],
  },
  { protocol: 'scene15', rows: [row('bow-knn', { words: 200, step: 20 }, '43.2')] },
  { protocol: 'scene15', rows: [row('nbnn', { index: 'flat', step: 20 }, '60.8')] },
  { protocol: 'scene15', rows: [row('fisher-svm', { words: 100 }, '76.7')] },
  { protocol: 'scene15', rows: [row('spm-svm')] },
  { protocol: 'scene15', rows: [row('local-nbnn')] },
  { protocol: 'scene15', rows: [row('fisher-svm')] },
  {
    protocol: 'caltech15',
    rows: [row('spm-knn', {}, '42.1 ± 0.81'), row('spm-svm', {}, '56.4; 59 (Griffin)')],
  },
  { protocol: 'caltech15', rows: [row('nbnn', {}, '61.1 ± 1.32')], draws: 1 },
  { protocol: 'caltech15', rows: [row('local-nbnn', {}, '65.6 ± 0.42')] },
  { protocol: 'caltech15', rows: [row('local-nbnn', POSTER)], draws: 1 },
  { protocol: 'caltech15', rows: [row('local-nbnn', { index: 'kdforest' })], draws: 1 },
  { protocol: 'caltech15', rows: [row('fisher-svm')] },
  { protocol: 'caltech30', rows: [row('fisher-svm')], draws: 1 },
  { protocol: 'flowers', rows: [row('local-nbnn'), row('local-nbnn', { colour: false })] },
  { protocol: 'flowers', rows: [row('fisher-svm')] },
];
