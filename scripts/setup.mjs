// Installs and builds a fresh clone, so that `npm start` and `npm test` need no other command.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// Standard output is kept for results.
const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] });

if (!existsSync('node_modules/typescript')) run('npm ci --include=dev --ignore-scripts');
run('npm run --silent build');
