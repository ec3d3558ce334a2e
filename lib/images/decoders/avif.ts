const MAJOR_BRAND = 8;

/** libvips refuses an animated AVIF by its brand, although it can read the still picture in it. */
export function asStillAvif(file: Buffer): Buffer {
  if (file.toString('latin1', MAJOR_BRAND, MAJOR_BRAND + 4) !== 'avis') return file;
  const copy = Buffer.from(file);
  copy.write('avif', MAJOR_BRAND, 'latin1');
  return copy;
}
