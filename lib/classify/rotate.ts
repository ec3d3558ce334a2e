import type { Pixels } from '../images/types';
import type { Picture } from './picture';

/** A coordinate beyond the edge is reflected, so that the corners gain no edges of their own. */
function reflected(at: number, length: number): number {
  const folded = Math.abs(at + 0.5) % (2 * length);
  return Math.max(0, Math.min(length - 1, Math.min(folded, 2 * length - folded) - 0.5));
}

/** Turns pixels clockwise about their centre. The frame turns too, by the nearest quarter. */
function turnPixels({ data, width, height, channels }: Pixels, turn: number): Pixels {
  const [columns, rows] = Math.round(4 * turn) % 2 === 0 ? [width, height] : [height, width];
  const [cos, sin] = [Math.cos(2 * Math.PI * turn), Math.sin(2 * Math.PI * turn)];
  const turned = new Uint8Array(data.length);
  for (let row = 0, to = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      const across = column - (columns - 1) / 2;
      const down = row - (rows - 1) / 2;
      const x = reflected((width - 1) / 2 + cos * across + sin * down, width);
      const y = reflected((height - 1) / 2 - sin * across + cos * down, height);
      const left = Math.floor(x);
      const top = Math.floor(y);
      const right = x > left ? channels : 0;
      const below = y > top ? width * channels : 0;
      for (let c = 0, at = (top * width + left) * channels; c < channels; c++, at++) {
        const upper = data[at] + (x - left) * (data[at + right] - data[at]);
        const lower = data[at + below] + (x - left) * (data[at + below + right] - data[at + below]);
        turned[to++] = upper + (y - top) * (lower - upper) + 0.5;
      }
    }
  }
  return { data: turned, width: columns, height: rows, channels };
}

/** A picture turned clockwise by a share of the full circle. */
export function rotate(picture: Picture, turn: number): Picture {
  if (turn === 0) return picture;
  return {
    pixels: turnPixels(picture.pixels, turn),
    colours: turnPixels(picture.colours, turn),
    fingerprint: `${picture.fingerprint} turned ${turn}`,
    greyFingerprint: `${picture.greyFingerprint} turned ${turn}`,
  };
}
