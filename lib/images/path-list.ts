import { isAbsolute, join, relative, sep } from 'node:path';

/** Paths that are put together as they are read, since a long array of them is large. */
export interface PathList extends Iterable<string> {
  readonly length: number;
}

/** The paths of the files with these names. */
export function pathsIn(folder: string, names: readonly string[]): PathList {
  return {
    length: names.length,
    *[Symbol.iterator]() {
      for (const name of names) yield join(folder, name);
    },
  };
}

/** Whether a path is a folder or lies below it. */
export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

/** One list after another. */
export function concatenate(lists: readonly PathList[]): PathList {
  return {
    length: lists.reduce((sum, { length }) => sum + length, 0),
    *[Symbol.iterator]() {
      for (const list of lists) yield* list;
    },
  };
}
