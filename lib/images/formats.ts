import { extname } from 'node:path';

/** The formats that can be read. */
export type ImageFormat =
  'JPEG' | 'PNG' | 'WebP' | 'GIF' | 'TIFF' | 'AVIF' | 'HEIC' | 'BMP' | 'PNM';

/** How many leading bytes {@link sniffFormat} looks at. */
export const SIGNATURE_BYTES = 64;

// Tested against the leading bytes in Latin-1. AVIF comes before HEIC, whose brands it may share.
/* eslint-disable no-control-regex */
const SIGNATURES: readonly (readonly [ImageFormat, RegExp])[] = [
  ['JPEG', /^\xff\xd8\xff/],
  ['PNG', /^\x89PNG/],
  ['WebP', /^RIFF.{4}WEBP/s],
  ['GIF', /^GIF8[79]a/],
  ['TIFF', /^(II[*+]\0|MM\0[*+])/],
  ['AVIF', /^.{4}ftyp(.{4})*?avi[fs]/s],
  ['HEIC', /^.{4}ftyp(hei[cx]|hev[cx]|mif1|msf1)/s],
  ['BMP', /^BM.{12}[\x0c-\x7c]\0\0\0/s],
  ['PNM', /^P[1-6]\s+(#|\d+\s+[\d#])/],
];
/* eslint-enable no-control-regex */

const READABLE_EXTENSIONS =
  'jpg jpeg jpe jfif png apng webp gif tif tiff avif heic heif hif bmp dib pbm pgm ppm pnm';
// Listed although no decoder reads them, so that they are reported and not passed over.
const UNREADABLE_EXTENSIONS = 'svg jxl jp2 psd ico tga exr dcm cr3 raf orf rw2';
const IMAGE_EXTENSIONS = new Set(`${READABLE_EXTENSIONS} ${UNREADABLE_EXTENSIONS}`.split(' '));

/** The format of a file, judged by its leading bytes alone. */
export function sniffFormat(bytes: Buffer): ImageFormat | undefined {
  const head = bytes.toString('latin1', 0, SIGNATURE_BYTES);
  return SIGNATURES.find(([, signature]) => signature.test(head))?.[0];
}

/** Whether a file's name says that it is a picture. */
export function hasImageExtension(path: string): boolean {
  return IMAGE_EXTENSIONS.has(extname(path).slice(1).toLowerCase());
}
