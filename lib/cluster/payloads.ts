import { readFile, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { fileError, NbnnError } from '../core/errors';
import { invalid } from '../core/validate';
import { imageName, type ImageSource, isRawImage } from '../images/types';

/** The largest image that travels through Redis. */
const MAX_IMAGE_BYTES = 128 << 20;

function checkSize(image: ImageSource, bytes: number): void {
  if (bytes <= MAX_IMAGE_BYTES) return;
  throw new NbnnError(
    'LIMIT_EXCEEDED',
    `Cannot send the image ${imageName(image)}: its ${bytes} bytes are over the limit of 128 MiB. Send paths instead.`,
  );
}

async function contentOf(path: string): Promise<Buffer> {
  const stats = await stat(path);
  if (!stats.isFile()) throw new Error('it is not a file');
  checkSize(path, stats.size);
  return readFile(path);
}

/** About how many bytes an image adds to a job. */
export function payloadBytes(image: ImageSource): number {
  return isRawImage(image) ? image.data.length : image.length;
}

/** An image as it goes into a job: a file's content or, with `sendPaths`, its absolute path. */
export async function payloadOf(image: ImageSource, sendPaths: boolean): Promise<ImageSource> {
  if (typeof image === 'string') {
    if (sendPaths) return resolve(image);
    return contentOf(image).catch((cause: unknown) => {
      throw fileError('read the image', image, cause);
    });
  }
  const bytes = isRawImage(image) ? image.data : image;
  if (!ArrayBuffer.isView(bytes))
    throw invalid('an image', 'a path, a Buffer or raw pixels', image);
  checkSize(image, bytes.byteLength);
  if (!isRawImage(image)) return image;
  const { data, width, height, channels } = image;
  return { data, width, height, channels };
}
