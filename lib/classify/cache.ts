import { invalid } from '../core/validate';
import { type CacheKind, Workspace } from './workspace';

/** What one call keeps: in the caller's workspace, in one of its own, or nowhere. */
export class Cache {
  readonly #workspace: Workspace | undefined;
  readonly #outlivesCall: boolean;
  readonly #features: string | undefined;

  /** A call that `rereads` its images gets a workspace in any case. */
  constructor(shared: Workspace | undefined, rereads: boolean, features: string | undefined) {
    if (shared !== undefined && !(shared instanceof Workspace)) {
      throw invalid('workspace', 'a Workspace', shared);
    }
    this.#workspace = shared ?? (rereads ? new Workspace() : undefined);
    this.#outlivesCall = shared !== undefined;
    this.#features = features;
  }

  /**
   * Shares a value, such as a vocabulary, with other calls in the same workspace. `key` must hold
   * all that the value depends on (`set.key`, settings), but for the features, which are added.
   * The value must be plain data: objects, arrays and typed arrays.
   */
  get<T>(key: unknown[], make: () => Promise<T>, kind: CacheKind = 'costly'): Promise<T> {
    // Only a later call could want these again.
    if (!this.#outlivesCall && (kind === 'sift' || kind === 'encoded')) return make();
    return this.#workspace?.get([this.#features, ...key], kind, make) ?? make();
  }

  /** The same for what is decoded from a path or an object. */
  decoded<T>(image: unknown, decoding: object, make: () => Promise<T>): Promise<T> {
    const workspace = this.#workspace;
    if (!workspace || !(typeof image === 'string' || (typeof image === 'object' && image !== null)))
      return make();
    return workspace.get([workspace.keyOf(image), decoding], 'pixels', make);
  }
}
