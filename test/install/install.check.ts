// Installs the package as users do. It needs the npm registry and takes minutes, so it has a command
// of its own: `npm run test:install`. NBNN_TARBALL names a tarball to test in place of a new one.
import {
  copyFileSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'chai';
import { buildSync } from 'esbuild';
import { Project, ROOT, shell } from './project';

const INSTALL = 'npm install --no-audit --no-fund --prefer-offline';
const TSC =
  `node "${require.resolve('typescript/bin/tsc')}" --strict --target es2022 --types node ` +
  `--typeRoots "${join(ROOT, 'node_modules', '@types')}"`;
const SEARCHED = 'far 1';

function itWorks(project: () => Project): void {
  it('classifies a folder through npx', () => {
    const command = 'npx --no nbnn evaluate photos/train photos/test --json';
    expect(JSON.parse(project().runWithoutCompiler(command)).accuracy).to.equal(1);
  });

  it('searches from import and from require', () => {
    expect(project().runWithoutCompiler('node search.mjs')).to.equal(`${SEARCHED} string function`);
    expect(project().runWithoutCompiler('node search.cjs')).to.equal(SEARCHED);
  });

  it('compiles and runs under strict TypeScript', () => {
    project().run(`${TSC} typed.mts --module nodenext --exactOptionalPropertyTypes`);
    const output = project().runWithoutCompiler('node typed.mjs');
    expect(output.split('\n')).to.deep.equal(['far INVALID_ARGUMENT', 'upright true']);
  });
}

let packed: string | undefined;
function tarball(): string {
  if (process.env.NBNN_TARBALL) return resolve(process.env.NBNN_TARBALL);
  const pack = () => shell(`npm pack --pack-destination "${tmpdir()}"`, ROOT).split('\n');
  return (packed ??= join(tmpdir(), pack().at(-1)!));
}
after(() => packed && rmSync(packed));

describe('installed from the tarball', function () {
  this.timeout(0);
  let project: Project;
  let installed: string;

  before(() => {
    project = new Project();
    project.runWithoutCompiler(`${INSTALL} --ignore-scripts "${tarball()}"`);
    installed = join(project.folder, 'node_modules', 'nbnn');
  });
  after(() => rmSync(project.folder, { recursive: true }));

  itWorks(() => project);

  it('relies rightly on the threads, files, mappings and locks of this system', () => {
    expect(project.runWithoutCompiler('node system.cjs')).to.match(/all passed$/);
  });

  it('takes at most 40 MB with every dependency', () => {
    const folder = join(project.folder, 'node_modules');
    const files = readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .map((name) => lstatSync(join(folder, name)))
      .filter((entry) => entry.isFile());
    expect(files.reduce((sum, { size }) => sum + size, 0)).to.be.at.most(40e6);
  });

  it('is at most 10 MB, and neither it nor a dependency has an install script', () => {
    expect(statSync(tarball()).size).to.be.at.most(10e6);
    const lock = JSON.parse(readFileSync(join(project.folder, 'package-lock.json'), 'utf8'));
    const packages = Object.entries<{ hasInstallScript?: boolean }>(lock.packages);
    expect(packages.filter(([, { hasInstallScript }]) => hasInstallScript)).to.be.empty;
  });

  it('loads no other package to search, but the one that tells glibc from musl', () => {
    const script = `require('./search.cjs'); console.log(Object.keys(require.cache).join())`;
    const loaded = project.run(`node -e "${script}"`).matchAll(/node_modules[\\/]([^\\/]+)/g);
    expect(new Set(Array.from(loaded, ([, name]) => name))).to.have.keys('nbnn', 'detect-libc');
  });

  it('names the command that installs the reader of HDF5', () => {
    copyFileSync(join(ROOT, 'test/fixtures/vectors/lzf.h5'), join(project.folder, 'a.h5'));
    expect(() => project.run('npx --no nbnn bench a.h5')).to.throw('npm install h5wasm');
  });

  it('names the command that installs the reader of Parquet', () => {
    writeFileSync(join(project.folder, 'a.parquet'), 'PAR1');
    expect(() => project.run('npx --no nbnn bench a.parquet')).to.throw('npm install hyparquet');
  });

  it('passes publint and attw', () => {
    shell(`npx --no -- publint run "${tarball()}" --strict`, ROOT);
    shell(`npx --no -- attw "${tarball()}"`, ROOT);
  });

  it('runs in a bundle beside the package, and says what a bundle without it needs', () => {
    const lonely = new Project();
    try {
      for (const { folder } of [project, lonely]) {
        const entryPoints = [join(project.folder, 'search.cjs')];
        buildSync({
          entryPoints,
          bundle: true,
          platform: 'node',
          outfile: join(folder, 'out.cjs'),
        });
      }
      expect(project.run('node out.cjs')).to.equal(SEARCHED);
      expect(() => lonely.run('node out.cjs')).to.throw('--external:nbnn');
    } finally {
      rmSync(lonely.folder, { recursive: true });
    }
  });

  it('names the command that builds from source where no addon fits, and that works', () => {
    renameSync(join(installed, 'prebuilds'), join(installed, 'unfit'));
    const script = `try { require('./search.cjs') } catch (e) { console.log(e.code, e.message) }`;
    const message = project.run(`node -e "${script}"`);
    expect(message).to.match(/^ADDON_UNAVAILABLE nbnn has no native addon for /);
    project.run(message.split('\n').at(-1)!);
    expect(project.run('node search.cjs')).to.equal(SEARCHED);
  });
});

describe('the tarball inside other programs', function () {
  this.timeout(0);
  let project: Project;

  before(() => {
    project = new Project();
    // Without the flag, @langchain/community brings a browser and two SDKs.
    const install = `${INSTALL} --ignore-scripts --legacy-peer-deps`;
    const hosts = 'jest@30 vitest@3 @langchain/core@1 @langchain/community@1 @mastra/core@1 zod@4';
    project.run(`${install} --package-lock-only "${tarball()}" ${hosts}`);
    rmSync(join(project.folder, 'package-lock.json'));
    const { dependencies } = JSON.parse(readFileSync(join(project.folder, 'package.json'), 'utf8'));
    // As docs/hnswlib.md has it. An install from nothing is the one that needs the override.
    const manifest = {
      dependencies: { ...dependencies, 'hnswlib-node': 'file:node_modules/nbnn/hnswlib-node' },
      overrides: { 'hnswlib-node': '$hnswlib-node' },
    };
    writeFileSync(join(project.folder, 'package.json'), JSON.stringify(manifest));
    project.run(install);
  });
  after(() => rmSync(project.folder, { recursive: true }));

  it("does both jobs under Jest's defaults", () => {
    expect(project.run('npx --no jest hosted/jest 2>&1')).to.match(/Tests: +5 passed, 5 total/);
  });

  it("does both jobs under Vitest's defaults", () => {
    expect(project.run('npx --no vitest run hosted/vitest')).to.match(/Tests.*5 passed/);
  });

  it("leaves the host's sharp as it was, and reads a replaced file anew", () => {
    expect(project.run('node hosted/sharp.mjs')).to.equal('77,7,70,3 true');
  });

  for (const kind of ['m', 'c']) {
    it(`binds to the caller's own LangChain in a .${kind}ts file`, () => {
      const source = `hosted/langchain.${kind}ts`;
      copyFileSync(join(project.folder, 'hosted/langchain.ts'), join(project.folder, source));
      project.run(`${TSC} ${source} --module nodenext --skipLibCheck`);
      expect(project.run(`node hosted/langchain.${kind}js`)).to.equal('bb true true true');
    });
  }

  it("binds to the caller's own Mastra, from import and from require", () => {
    expect(project.run('node hosted/mastra.mjs')).to.equal('a true\na true');
  });

  it('type-checks with LangChain as a bundler resolves it', () => {
    const flags = '--module esnext --moduleResolution bundler --skipLibCheck --noEmit';
    expect(project.run(`${TSC} hosted/langchain.ts ${flags}`)).to.equal('');
  });

  it("stands in for hnswlib-node under LangChain's HNSWLib", () => {
    expect(project.run('node hosted/hnswlib.mjs')).to.equal('bb bc true');
  });
});

describe('installed from a git URL', function () {
  this.timeout(0);
  let project: Project;

  before(() => {
    project = new Project();
    project.run(`${INSTALL} "git+${pathToFileURL(ROOT)}#${shell('git rev-parse HEAD', ROOT)}"`);
  });
  after(() => rmSync(project.folder, { recursive: true }));

  itWorks(() => project);
});
