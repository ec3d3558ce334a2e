import type { DocumentInterface } from '@langchain/core/documents';
import type { VectorIndex } from '../../search';
import { fieldsOf } from './documents';

/**
 * The documents that filter functions have been shown. Such a function may see every document in
 * each search, and reading one from the index costs far more than testing it.
 */
export class DocumentCache {
  readonly #documents = new Map<string, DocumentInterface>();
  #writes = 0;

  get(index: VectorIndex<string>, id: string): DocumentInterface {
    let document = this.#documents.get(id);
    if (document) return document;
    document = fieldsOf(id, index.getMetadata(id));
    // A write shows in searches before it resolves, so what is read meanwhile may not last.
    if (this.#writes === 0) this.#documents.set(id, document);
    return document;
  }

  /** Runs a write that changes these ids or, without them, any. */
  async during<T>(write: () => Promise<T>, ids?: readonly string[]): Promise<T> {
    if (!ids) this.#documents.clear();
    else if (this.#documents.size > 0) for (const id of ids) this.#documents.delete(id);
    this.#writes++;
    try {
      return await write();
    } finally {
      this.#writes--;
    }
  }
}
