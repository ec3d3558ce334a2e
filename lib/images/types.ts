import { isUint8Array } from 'node:util/types';

/** Uncompressed pixels: 8 bits a channel, interleaved, row by row from the top left. */
export interface Pixels {
  data: Uint8Array;
  width: number;
  height: number;
  /** 1 is grey, 2 grey and alpha, 3 RGB and 4 RGBA. */
  channels: 1 | 2 | 3 | 4;
}

/** An image: the path of a file, a file's bytes, or raw pixels. */
export type ImageSource = string | Uint8Array | Pixels;

/** An image and the class that it belongs to. */
export interface Example {
  image: ImageSource;
  label: string;
}

/** An example that was listed from a folder or a labels file, so its image is a path. */
export interface FileExample extends Example {
  image: string;
}

/** Receives a message about something that was left out or assumed. */
export type Warn = (message: string) => void;

/** Where warnings go unless the caller takes them. */
export function emitWarning(message: string): void {
  process.emitWarning(message, 'NbnnWarning');
}

/** The local descriptors of one image. */
export interface Descriptors<Values = Uint8Array> {
  count: number;
  dimensions: number;
  /** `count` rows of `dimensions` values. */
  descriptors: Values;
  /** Each patch's centre as x and y, from 0 to 1 across the image. */
  positions: Float32Array;
}

/** What messages call an image: its path, or a short description when it has none. */
export function imageName(image: ImageSource): string {
  if (typeof image === 'string') return image;
  if (isUint8Array(image)) return `<buffer of ${image.length} bytes>`;
  return isRawImage(image) ? `<${image.width}x${image.height} pixels>` : '<not an image>';
}

/** Whether a value from the caller is meant as raw pixels. Its fields are still unchecked. */
export function isRawImage(value: unknown): value is Pixels {
  return typeof value === 'object' && value !== null && 'data' in value && 'width' in value;
}
