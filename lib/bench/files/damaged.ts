import { NbnnError } from '../../core/errors';

/** A fault in a file of vectors. `readVectorFile` puts the file's name before the cause. */
export function damaged(cause: string): NbnnError {
  return new NbnnError('DAMAGED_FILE', cause);
}
