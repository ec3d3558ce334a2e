// Runs after tsc: replaces each module below with a bundle of the packages that it names, which is a
// fraction of their installed size, and gathers their licences beside it.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { buildSync } from 'esbuild';
import { ROOT } from './run';

const MODULES = [
  'report/plot-libraries',
  'core/csv-libraries',
  'images/dinov2/protobuf-library',
  'images/decoders/bmp-library',
  'bench/files/npy-library',
  'cli/cli-libraries',
  'cli/lock-library',
];

function licenceNotice(folder: string): string {
  const read = (file: string): string => readFileSync(join(ROOT, folder, file), 'utf8').trim();
  const { name, version, license, author } = JSON.parse(read('package.json')) as Record<
    string,
    string
  >;
  const file = readdirSync(join(ROOT, folder)).find((each) => /^licen[cs]e/i.test(each));
  return `${name} ${version} (${license})\n\n${file ? read(file) : `By ${author}`}\n`;
}

for (const module of MODULES) {
  const licences = join(ROOT, 'dist', `${module}.LICENSES.txt`);
  const { metafile } = buildSync({
    absWorkingDir: ROOT,
    entryPoints: [`lib/${module}.ts`],
    outfile: `dist/${module}.js`,
    bundle: true,
    minify: true,
    platform: 'node',
    target: 'node20',
    // linkedom tries this optional package, and does without it.
    external: ['canvas'],
    banner: {
      js: `// Bundled from the packages named in ${basename(licences)}, under their licences.`,
    },
    metafile: true,
  });
  const packages = new Set(
    Object.keys(metafile.inputs).flatMap(
      (input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? [],
    ),
  );
  const notices = [...packages].map(licenceNotice).sort();
  writeFileSync(licences, notices.join(`\n${'-'.repeat(80)}\n`));
}
