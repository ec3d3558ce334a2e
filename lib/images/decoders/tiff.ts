/** Gives up to `length` bytes of a file, from `position`. */
export type ReadAt = (position: number, length: number) => Promise<Buffer>;

const EXTRA_SAMPLES = 338;
const BIG_TIFF = 43;
const MOST_ENTRIES = 0xffff;

/**
 * Whether the first band after the colours of a TIFF is declared to be alpha. libvips does not
 * say: it takes any further band, such as infrared, for alpha.
 */
export async function declaresAlpha(read: ReadAt): Promise<boolean> {
  const header = await read(0, 16);
  const isLittleEndian = header.toString('latin1', 0, 2) === 'II';
  const number = (bytes: Buffer, at: number, length: number): number => {
    const digits = [...bytes.subarray(at, at + length)];
    return (isLittleEndian ? digits.reverse() : digits).reduce((sum, byte) => 256 * sum + byte, 0);
  };
  const [word, countBytes] = number(header, 2, 2) === BIG_TIFF ? [8, 8] : [4, 2];
  const entryBytes = 4 + 2 * word;

  const directory = number(header, word, word);
  const count = Math.min(MOST_ENTRIES, number(await read(directory, countBytes), 0, countBytes));
  const entries = await read(directory + countBytes, count * entryBytes);
  for (let at = 0; at < entries.length; at += entryBytes) {
    if (number(entries, at, 2) !== EXTRA_SAMPLES) continue;
    const values = at + 4 + word;
    const isInline = 2 * number(entries, at + 4, word) <= word;
    const first = isInline
      ? entries.subarray(values)
      : await read(number(entries, values, word), 2);
    return number(first, 0, 2) !== 0;
  }
  // Some writers of RGBA leave the tag out.
  return true;
}
