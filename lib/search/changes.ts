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

/** A write that is being drafted, and the ids of the vectors that it adds. */
export class Writing implements Drafting {
  /** Whole once `listIds` has run. */
  ids: Id[] = [];
  fill: Loop = nothingLeft;
  #idCount = 0;

  constructor(readonly draft: Draft) {}

  /** Growing a long array would copy it. Making one takes long too, so that is a step of its own. */
  makeIds(): Loop | undefined {
    const { count } = this.draft;
    if (count <= IDS_PER_STEP) return void (this.ids = new Array<Id>(count));
    return loopOver(3, 1, (step) => step === 1 && (this.ids = new Array<Id>(count)));
  }

  noteId(id: Id, row: number): void {
    const { ids } = this;
    if (row > 0 && typeof id !== typeof ids[0]) {
      throw invalid(
        `row ${row} of ids`,
        `a ${typeof ids[0]}, like the other ids,`,
        id,
        'INVALID_ID',
      );
    }
    if (row > this.draft.count) this.checkIdCount(`more than ${row}`);
    ids[this.#idCount++] = id === 0 ? 0 : id;
  }

  checkIdCount(found: number | string = this.#idCount): undefined {
    if (found === this.draft.count) return;
    throw new NbnnError(
      'INVALID_ID',
      `Expected one id for each of ${this.draft.count} vectors, but got ${found}`,
    );
  }

  /** Fills in the default ids, if there are any. */
  listIds(firstDefault: number): Loop | undefined {
    const { ids } = this;
    if (this.#idCount === ids.length) return undefined;
    return loopOver(ids.length, IDS_PER_STEP, (first, end) => {
      for (let row = first; row < end; row++) ids[row] = firstDefault + row;
    });
  }
}

function nothingLeft(): boolean {
  return false;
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

  const writing = new Writing(draft);
  const ids = add?.ids;
  const steps = inSequence([
    () => (remove === undefined ? undefined : draft.ids(LISTS.removedIds, 'ids', remove)),
    () => vectors && draft.rows(vectors, 'vectors'),
    () => (given && ids === undefined ? undefined : writing.makeIds()),
    () =>
      ids === undefined
        ? undefined
        : draft.ids(LISTS.ids, 'ids', ids, (id, row) => writing.noteId(id, row)),
    () => (ids === undefined ? undefined : writing.checkIdCount()),
    () => add && draft.metadata(add),
  ]);
  writing.fill = drafting(draft, steps).fill;
  return writing;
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
  return new Writing(draft);
}
