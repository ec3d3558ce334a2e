// Type-checks and runs every ```ts block of the README and docs/, as a user's program would.
// A fragment that cannot run alone is marked ```ts no-run.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { drawSample } from '../lib/cli/sample';
import { ROOT } from './run';

function examplesIn(page: string): [name: string, code: string][] {
  const blocks = fs.readFileSync(join(ROOT, page), 'utf8').matchAll(/^```ts\n(.*?)^```$/gms);
  return [...blocks].map(([, code], i) => [`${basename(page, '.md')}-${i + 1}`, code]);
}

/** A project that has the package and its optional peers, photos/{train,test} and new.jpg. */
async function createProject(folder: string): Promise<void> {
  fs.mkdirSync(join(folder, 'node_modules'));
  fs.symlinkSync(ROOT, join(folder, 'node_modules/nbnn'));
  for (const name of ['@langchain', '@mastra', '@types', 'sharp']) {
    fs.symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name));
  }
  await drawSample(join(folder, 'photos'));
  const images = fs.readdirSync(join(folder, 'photos/test'), { recursive: true, encoding: 'utf8' });
  const image = images.sort().find((name) => /\.\w+$/.test(name))!;
  fs.copyFileSync(join(folder, 'photos/test', image), join(folder, 'new.jpg'));
}

async function main(): Promise<void> {
  const pages = ['README.md', ...fs.readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)];
  const examples = pages.filter((page) => page.endsWith('.md')).flatMap(examplesIn);
  const folder = fs.mkdtempSync(join(tmpdir(), 'nbnn-docs-'));
  const node = (...args: string[]): void =>
    void execFileSync(process.execPath, args, { cwd: folder, stdio: 'pipe', encoding: 'utf8' });
  try {
    await createProject(folder);
    for (const [name, code] of examples) fs.writeFileSync(join(folder, `${name}.mts`), code);
    const flags = '--strict --skipLibCheck --module nodenext --target es2023 --types node'.split(
      ' ',
    );
    node(
      require.resolve('typescript/bin/tsc'),
      ...flags,
      ...examples.map(([name]) => `${name}.mts`),
    );
    for (const [name] of examples) node(`${name}.mjs`);
    console.log(`All ${examples.length} examples of the docs compile and run.`);
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

void main();
