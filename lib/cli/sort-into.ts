import { createHash } from 'node:crypto';
import { constants, createReadStream } from 'node:fs';
import { copyFile, link, lstat, mkdir, rename, rm, stat } from 'node:fs/promises';
import { basename, extname, join } from 'node:path';
import { fileError } from '../core/errors';

/** The folder for images that a person should look at. No class's folder has this name. */
export const REVIEW_FOLDER = '_review';

/** Leaves room for a hash within the 255 bytes that file systems allow. */
const LONGEST_NAME = 200;

// What would leave the folder, hide it, be refused by Windows, or read as an escape or the review.
const UNSAFE =
  /[\p{Cc}/\\:*?"<>|]|^\.|[. ]$|%(?=[\da-f]{2})|^_(?=review$)|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))./giu;

const shortHash = (text: string): string =>
  createHash('sha256').update(text).digest('hex').slice(0, 8);

/** The name of a class's folder: its label, with unsafe characters written as in a URL. */
export function folderNameOf(label: string): string {
  const name = label.replace(UNSAFE, (character) =>
    Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
  return Buffer.byteLength(name) > LONGEST_NAME ? withHash(name, shortHash(label)) : name;
}

function withHash(name: string, hash: string): string {
  const letters = [...name];
  while (Buffer.byteLength(letters.join('')) > LONGEST_NAME) letters.pop();
  return `${letters.join('')}-${hash}`;
}

/** Makes the folder now, so that one that cannot be written is found before the work. */
export async function prepareFolder(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true }).catch((cause: unknown) => {
    throw fileError('write', folder, cause);
  });
}

/**
 * Copies an image into its class's folder under `root`, or with no label into the one for review.
 * A copy that is there already is kept, and another file of that name makes this one take a hash.
 */
export async function sortInto(root: string, image: string, label: string | null): Promise<void> {
  // An image that cannot be opened has been reported as skipped.
  const digest = await digestOf(image).catch(() => undefined);
  if (digest === undefined) return;
  const folder = join(root, label === null ? REVIEW_FOLDER : folderNameOf(label));
  await prepareFolder(folder);
  const extension = extname(image);
  try {
    for (let attempt = 0; ; attempt++) {
      const name =
        attempt === 0
          ? basename(image)
          : `${withHash(basename(image, extension), shortHash(`${digest}${attempt}`))}${extension}`;
      const target = join(folder, name);
      const isFree = !(await lstat(target).catch(() => undefined));
      if (
        isFree &&
        (await copyWhole(image, target, join(folder, `.nbnn-${digest.slice(0, 16)}.tmp`)))
      ) {
        return;
      }
      if ((await digestOf(target).catch(() => undefined)) === digest) return;
    }
  } catch (cause) {
    throw fileError(`copy ${image} into`, folder, cause);
  }
}

async function digestOf(path: string): Promise<string | undefined> {
  if (!(await stat(path)).isFile()) return undefined;
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk as Buffer);
  return hash.digest('hex');
}

/** A copy gets its name only when it is whole. Resolves to false if the name has been taken. */
async function copyWhole(image: string, target: string, temporary: string): Promise<boolean> {
  // A run that was killed may have left it.
  await rm(temporary, { force: true });
  try {
    await copyFile(image, temporary, constants.COPYFILE_EXCL);
    return await link(temporary, target).then(
      () => true,
      async ({ code }: NodeJS.ErrnoException) => {
        // A link never replaces a file, but FAT and some network drives have none.
        if (code !== 'EEXIST') await rename(temporary, target);
        return code !== 'EEXIST';
      },
    );
  } finally {
    await rm(temporary, { force: true });
  }
}
