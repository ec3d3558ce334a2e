// Compiles hnswlib-node, which tests and benchmarks compare with. A clone is installed with scripts off.
import { execSync } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';

const root = join(import.meta.dirname, '..');
const prefix = join(realpathSync(process.execPath), '..', '..');
// Where Node came with its headers, node-gyp need not download them.
const headers = existsSync(join(prefix, 'include/node/node.h')) && { npm_config_nodedir: prefix };

if (!existsSync(join(root, 'node_modules/hnswlib-node/build/Release/addon.node'))) {
  const env = { ...process.env, ...headers };
  execSync('npm rebuild hnswlib-node --ignore-scripts=false', { cwd: root, env, stdio: 'inherit' });
}
