import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import type { Prediction } from '../classify/prediction';
import { parse, parseStream, stringify } from '../core/csv-libraries';
import { oneLine } from './output';

/** One way to write predictions, and to find the images again in what was written. */
export interface PredictionFormat {
  name: string;
  header?: string;
  record(image: string, prediction: Prediction, doubtful?: boolean): string;
  /** An image as `imagesIn` gives it back. */
  keyOf(image: string): string;
  /** Throws if the text is not of this format. */
  imagesIn(text: Readable): AsyncIterable<string>;
}

/** A number with as many digits as are worth printing. */
export const rounded = (score: number): number => Number(score.toPrecision(6));

function trustCells({ confidence, novelty }: Prediction): (number | '')[] {
  return [confidence, novelty].map((value) => (value === undefined ? '' : rounded(value)));
}

/** The best classes, of which a doubtful prediction does not name the first. */
function bestOf({ scores }: Prediction, count: number, doubtful?: boolean): [string, number][] {
  return scores
    .slice(0, count)
    .map(({ label, score }, rank) => [doubtful && rank === 0 ? '' : label, rounded(score)]);
}

async function* fromLines(
  text: Readable,
  imageOf: (line: string) => unknown,
): AsyncGenerator<string> {
  for await (const line of createInterface({ input: text })) {
    const image = imageOf(line);
    if (typeof image !== 'string') throw new Error('a line names no image');
    yield image;
  }
}

/**
 * Tab-separated: the image and its label, or with `top` that many labels and their scores. With
 * `showsTrust`, confidence and novelty follow.
 */
export function textFormat(top: number | undefined, showsTrust = false): PredictionFormat {
  return {
    name: 'text',
    record(image, prediction, doubtful) {
      const best = bestOf(prediction, top ?? 1, doubtful);
      const labels = top && best.length > 0 ? best.flat() : [best[0]?.[0] ?? ''];
      const cells = [image, ...labels, ...(showsTrust ? trustCells(prediction) : [])];
      return cells.map((cell) => oneLine(`${cell}`)).join('\t');
    },
    keyOf: oneLine,
    imagesIn: (text) => fromLines(text, (line) => /^(.*?)\t/s.exec(line)?.[1]),
  };
}

/** JSON Lines, with the scores of all classes unless `top` is given. */
export function jsonFormat(top: number | undefined): PredictionFormat {
  return {
    name: 'JSON',
    record: (image, { label, confidence, novelty, scores, error, inTraining }, doubtful) =>
      JSON.stringify({
        image,
        label: doubtful ? null : label,
        doubtful: doubtful || undefined,
        confidence,
        novelty,
        scores: scores.slice(0, top),
        error: error?.message,
        code: error?.code,
        inTraining,
      }),
    keyOf: (image) => image,
    imagesIn: (text) => fromLines(text, (line) => (JSON.parse(line) as { image?: unknown }).image),
  };
}

/** CSV with a header. Text that a spreadsheet would run as a formula gets a leading apostrophe. */
export function csvFormat(top: number = 1, showsTrust = false): PredictionFormat {
  const row = (cells: unknown[]): string =>
    stringify([cells], {
      eof: false,
      escape_formulas: true,
      cast: { number: (value) => ({ value: `${value}`, escape_formulas: false }) },
    });
  const ranks = Array.from({ length: top }, (_, rank) => rank);
  const suffixes = ranks.map((rank) => (rank === 0 ? '' : rank + 1));
  const header = row([
    'image',
    ...suffixes.flatMap((n) => [`label${n}`, `score${n}`]),
    'error',
    ...(showsTrust ? ['confidence', 'novelty'] : []),
  ]);
  return {
    name: 'CSV',
    header,
    record(image, prediction, doubtful) {
      const best = bestOf(prediction, top, doubtful);
      const ranked = ranks.flatMap((rank): unknown[] => best[rank] ?? ['', '']);
      return row([
        image,
        ...ranked,
        prediction.error?.message,
        ...(showsTrust ? trustCells(prediction) : []),
      ]);
    },
    keyOf: (image) => parse(row([image]))[0][0],
    async *imagesIn(text) {
      let first = true;
      for await (const cells of text.pipe(parseStream()) as AsyncIterable<string[]>) {
        if (!first) yield cells[0];
        else if (row(cells) !== header) throw new Error('its columns differ');
        first = false;
      }
    },
  };
}
