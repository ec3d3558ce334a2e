// Runs after tsc: bundles the libraries that draw the reports' plots, and gathers their licences.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { buildSync } from 'esbuild';
import { ROOT } from './run';

const LICENCES = 'plot-libraries.LICENSES.txt';
const folder = join(ROOT, 'dist', 'report');

const { metafile } = buildSync({
  absWorkingDir: ROOT,
  entryPoints: ['lib/report/plot-libraries.ts'],
  outdir: folder,
  bundle: true,
  minify: true,
  platform: 'node',
  target: 'node20',
  // linkedom tries this optional package, and does without it.
  external: ['canvas'],
  banner: { js: `// Bundled from the packages named in ${LICENCES}, under their licences.` },
  metafile: true,
});

const packages = new Set(
  Object.keys(metafile.inputs).flatMap(
    (input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? [],
  ),
);
const notices = [...packages].map((path) => {
  const read = (file: string): string => readFileSync(join(ROOT, path, file), 'utf8').trim();
  const { name, version, license, author } = JSON.parse(read('package.json')) as Record<
    string,
    string
  >;
  const file = readdirSync(join(ROOT, path)).find((each) => /^licen[cs]e/i.test(basename(each)));
  return `${name} ${version} (${license})\n\n${file ? read(file) : `By ${author}`}\n`;
});
writeFileSync(join(folder, LICENCES), notices.sort().join(`\n${'-'.repeat(80)}\n`));
