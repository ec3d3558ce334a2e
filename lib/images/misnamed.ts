import { existsSync } from 'node:fs';

/** Why a file that is there cannot be opened. */
export const MISNAMED = 'its name is not UTF-8. Rename it, as convmv does';

/** Whether Node has replaced bytes of a path that are not UTF-8, so that it leads nowhere. */
export function isMisnamed(path: string): boolean {
  return path.includes('\uFFFD') && !existsSync(path);
}
