// The writes of the public API, as drafts.
import { NbnnError } from '../core/errors';
import { inSequence, type Loop, loopOver } from '../core/turns';
import { checkOptions, invalid } from '../core/validate';
import { Draft, drafting, type Drafting, type DraftTarget, LISTS } from './draft';
import { invalidId, isId, writeId } from './ids';
import { writeMetadata } from './metadata';
import type { Change, Id, Vectors, Where, WithMetadata } from './types';
import { borrowWriter, giveBack } from './values';
import { countRows } from './vectors';
import { encodeWhere, hasNoCondition } from './where';

const IDS_PER_STEP = 2 ** 15;

/** Inside the package, the vectors may be in a draft already. Its default ids are not listed. */
export interface InnerChange extends Omit<Change, 'add'> {
  add?: { vectors: Vectors | Draft; ids?: Iterable<Id> } & WithMetadata;
}

export interface Writing extends Drafting {
  /** Those of the added vectors, once `listIds` has run. */
  ids(): Id[];
  listIds(firstDefault: number): Loop;
}

export function checkChange(change: Change): Change {
  checkOptions('the change', change, ['remove', 'removeWhere', 'add']);
  if (change.add !== undefined)
    checkOptions('add', change.add, ['vectors', 'ids', 'metadata', 'runs']);
  return change;
}

function encodeRemoval(where: Where): Uint8Array {
  const encoded = encodeWhere(where);
  if (!hasNoCondition(where)) return encoded;
  throw new NbnnError(
    'INVALID_ARGUMENT',
    'This where has no condition, so it would remove every vector. To do that, remove ids()',
  );
}

export function draftChange(
  target: DraftTarget,
  { remove, removeWhere, add }: InnerChange,
): Writing {
  const where = removeWhere === undefined ? undefined : encodeRemoval(removeWhere);
  const given = add?.vectors instanceof Draft ? add.vectors : undefined;
  const vectors = given ? undefined : (add?.vectors as Vectors);
  const draft =
    given ??
    new Draft(target, add ? countRows('vectors', vectors!, target.config.dimensions) : 0, true);
  if (where) draft.values(LISTS.removedWhere, where);

  let ids: Id[] = [];
  // Growing a long array would copy it. Making one takes long too, so that is a step of its own.
  const makeIds = (): Loop | undefined => {
    if (given && add?.ids === undefined) return undefined;
    if (draft.count <= IDS_PER_STEP) return void (ids = new Array<Id>(draft.count));
    return loopOver(3, 1, (step) => step === 1 && (ids = new Array<Id>(draft.count)));
  };
  let idCount = 0;
  const note = (id: Id, row: number): void => {
    if (row > 0 && typeof id !== typeof ids[0]) {
      throw invalid(
        `row ${row} of ids`,
        `a ${typeof ids[0]}, like the other ids,`,
        id,
        'INVALID_ID',
      );
    }
    if (row > draft.count) checkIdCount(`more than ${row}`);
    ids[idCount++] = id === 0 ? 0 : id;
  };
  const checkIdCount = (found: number | string = idCount): undefined => {
    if (add?.ids === undefined || found === draft.count) return;
    throw new NbnnError(
      'INVALID_ID',
      `Expected one id for each of ${draft.count} vectors, but got ${found}`,
    );
  };
  const fill = inSequence([
    () => (remove === undefined ? undefined : draft.ids(LISTS.removedIds, 'ids', remove)),
    () => vectors && draft.rows(vectors, 'vectors'),
    makeIds,
    () => (add?.ids === undefined ? undefined : draft.ids(LISTS.ids, 'ids', add.ids, note)),
    checkIdCount,
    () => add && draft.metadata(add),
  ]);
  return {
    ...drafting(draft, fill),
    ids: () => ids,
    listIds: (firstDefault) =>
      loopOver(add?.ids === undefined ? ids.length : 0, IDS_PER_STEP, (first, end) => {
        for (let row = first; row < end; row++) ids[row] = firstDefault + row;
      }),
  };
}

export function draftEdit(target: DraftTarget, id: unknown, metadata: unknown): Writing {
  if (!isId(id)) throw invalidId('id', id);
  if (metadata === undefined) throw invalid('metadata', 'a plain object', metadata);
  const writer = borrowWriter();
  writeId(writer, id);
  writeMetadata(writer, metadata, () => 'metadata');
  const draft = new Draft(target);
  draft.values(LISTS.edits, writer.bytes, writer.length);
  giveBack(writer);
  return { draft, fill: () => false, ids: () => [], listIds: () => () => false };
}
