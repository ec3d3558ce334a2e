import { type ErrorCode, messageOf, NbnnError } from '../core/errors';
import { checkInteger } from '../core/validate';
import { IMAGE_LIMITS } from './limits';
import { isMisnamed, MISNAMED } from './misnamed';
import { openImage } from './open';
import { amplify, isFlat, toGrey } from './pixels';
import { render } from './render';
import { imageName, type ImageSource, type Pixels } from './types';

/** Options of {@link decodeImage}. */
export interface DecodeOptions {
  /** `grey` gives one channel, `rgb` three. */
  colour: 'grey' | 'rgb';
  /** Larger images are scaled down until their longest side is this many pixels. */
  maxSize: number;
  /**
   * Smaller images are scaled up until their shortest side is this many pixels. A strip too thin
   * to meet both sizes is stretched.
   */
  minSize?: number;
  /** Also scale small images up to `maxSize`. */
  enlarge?: boolean;
  /** Crop to the central square, and scale that to `maxSize`. */
  square?: boolean;
}

type Input = Awaited<ReturnType<typeof openImage>>;

/** The longest side at which a picture is looked at before it is taken to be flat. */
const DETAIL_SIZE = 2048;

/**
 * Reads an image of any supported format, upright, opaque and scaled. It rejects with
 * an `NbnnError` that names the image and the cause.
 */
export async function decodeImage(image: ImageSource, options: DecodeOptions): Promise<Pixels> {
  checkInteger('maxSize', options.maxSize, 1, IMAGE_LIMITS.maxSize);
  try {
    const input = await openImage(image);
    const scaled = await scale(input, options);
    const rgb = isFlat(scaled) ? await recoverDetail(input, scaled) : scaled;
    return options.colour === 'grey' ? toGrey(rgb) : rgb;
  } catch (cause) {
    throw unreadable(image, cause);
  }
}

async function scale(input: Input, options: DecodeOptions): Promise<Pixels> {
  const { maxSize, minSize = 1, enlarge = false, square = false } = options;
  const box = { width: maxSize, height: maxSize };
  if (square) return render(input, { ...box, fit: 'cover' });

  // Asking for the size first would open every image twice, for the sake of a few.
  const fitted = await render(input, { ...box, fit: 'inside', withoutEnlargement: !enlarge });
  const growth = minSize / Math.min(fitted.width, fitted.height);
  if (growth <= 1) return fitted;
  const grown = (side: number): number =>
    Math.max(minSize, Math.min(maxSize, Math.round(side * growth)));
  return render(input, { width: grown(fitted.width), height: grown(fitted.height), fit: 'fill' });
}

/** A picture that is faint, fine or off centre can come out flat from scaling and cropping. */
async function recoverDetail(input: Input, flat: Pixels): Promise<Pixels> {
  const box = { width: DETAIL_SIZE, height: DETAIL_SIZE };
  const large = await render(input, { ...box, fit: 'inside', withoutEnlargement: true });
  if (isFlat(large)) return flat;
  return render(amplify(large, flat.data), { width: flat.width, height: flat.height, fit: 'fill' });
}

function unreadable(image: ImageSource, cause: unknown): NbnnError {
  const fail = (code: ErrorCode, reason: string): NbnnError =>
    new NbnnError(code, `Cannot read the image ${imageName(image)}: ${reason}`, { cause });
  if (cause instanceof NbnnError) return fail(cause.code, cause.message);
  const { code } = cause as NodeJS.ErrnoException;
  if (code === 'ENOENT' && isMisnamed(imageName(image))) return fail('UNREADABLE_IMAGE', MISNAMED);
  if (code === 'ENOENT') return fail('FILE_NOT_FOUND', 'there is no such file');
  if (messageOf(cause).includes('tiff2vips: samples out of range')) {
    return fail('UNREADABLE_IMAGE', 'its samples have over 32 bits: save it with 32 or fewer');
  }
  // libvips repeats its complaint on further lines.
  return fail('UNREADABLE_IMAGE', messageOf(cause).trim().split('\n')[0]);
}
