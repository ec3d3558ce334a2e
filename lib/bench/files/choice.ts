import { show } from '../../core/validate';
import { damaged } from './damaged';

/** What the user says of a file whose layout could be read in more than one way. */
export interface Choice {
  /** The one field, column or data set that holds whole vectors. */
  field?: string;
  /** The columns that each hold one dimension: headings, numbers from 1, or ranges such as 2-385. */
  columns?: string[];
  /** Whether the first row of a table is a heading. */
  header?: boolean;
}

/** A field or column, and whether it seems to hold lists of numbers. */
export interface Candidate {
  name: string;
  holdsLists: boolean;
}

/** The names under which vector stores and embedding services keep a vector, the surest first. */
const VECTOR_NAMES = [
  /^(embeddings?|emb|vectors?|vec|values)$/i,
  /(embeddings?|vectors?|[_. -](emb|vec))$/i,
];

/**
 * Which candidate holds the vectors, if any. A telling name counts even where the content cannot be
 * read, so that the result is an error and not the numbers of some other field.
 */
export function chooseField(candidates: readonly Candidate[]): number | undefined {
  const where = (test: (candidate: Candidate) => boolean): Candidate[] => candidates.filter(test);
  const found = [
    ...VECTOR_NAMES.map((pattern) => where(({ name }) => pattern.test(name))),
    where(({ holdsLists }) => holdsLists),
  ].find((some) => some.length > 0);
  if (!found) return undefined;
  if (found.length === 1) return candidates.indexOf(found[0]);
  const names = found.map(({ name }) => show(name)).join(' and ');
  throw damaged(`${names} could each be the vector; choose one with --field`);
}
