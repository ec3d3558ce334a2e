import { realpath } from 'node:fs/promises';
import { resolve } from 'node:path';
import { fileError, NbnnError } from '../core/errors';
import { checkPath } from '../core/validate';
import { isInside } from '../images/path-list';

/** The folders whose files a worker may read. */
export class Folders {
  /** Each folder as it was named, and as it is once links are followed. */
  readonly #roots: string[];

  private constructor(roots: string[]) {
    this.#roots = roots;
  }

  static async open(folders: readonly string[]): Promise<Folders> {
    const roots: string[] = [];
    for (const folder of folders) {
      const real = await realpath(checkPath('folders', folder)).catch((cause: unknown) => {
        throw fileError('open the folder', folder, cause);
      });
      roots.push(resolve(folder), real);
    }
    return new Folders(roots);
  }

  /** Refuses a path outside the folders by its spelling alone, before the disk is asked about it. */
  check(path: string): void {
    if (this.#holds(resolve(path))) return;
    const message = `The worker may not read ${path}: start it with a --folder that holds the file`;
    throw new NbnnError('CLUSTER_MISMATCH', message);
  }

  /** The real path of a file that passed `check`, unless a link leads out of the folders. */
  async follow(path: string): Promise<string> {
    const real = await realpath(resolve(path)).catch((cause: unknown) => {
      throw fileError('read the image', path, cause);
    });
    if (this.#holds(real)) return real;
    throw new NbnnError(
      'IO_ERROR',
      `Cannot read the image ${path}: it links out of the worker's folders`,
    );
  }

  #holds(path: string): boolean {
    return this.#roots.some((root) => isInside(root, path));
  }
}
