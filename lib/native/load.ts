import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { Binding } from '../../binding';
import { messageOf, NbnnError } from '../core/errors';

/** Finds and loads the compiled addon. `NBNN_ADDON` names another build, such as a sanitized one. */
export function loadAddon(): Binding {
  const root = join(__dirname, '..', '..');
  const path = process.env.NBNN_ADDON ?? join(root, 'build', 'Release', 'nbnn.node');
  try {
    return createRequire(__filename)(path) as Binding;
  } catch (cause) {
    throw new NbnnError(
      'ADDON_UNAVAILABLE',
      `Cannot load the native addon. Build it with "npm run build" in ${root}. ${messageOf(cause)}`,
      { cause },
    );
  }
}
