// Installs the package as users do. It needs the npm registry and takes minutes, so it has a command
// of its own: `npm run test:install`. NBNN_TARBALL names a tarball to test in place of a new one.
import { readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'chai';
import { buildSync } from 'esbuild';
import { Project, ROOT, shell } from './project';

const INSTALL = 'npm install --no-audit --no-fund --prefer-offline';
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
    const types = join(ROOT, 'node_modules', '@types');
    project().run(
      `node "${require.resolve('typescript/bin/tsc')}" typed.mts --strict --module nodenext ` +
        `--exactOptionalPropertyTypes --target es2022 --types node --typeRoots "${types}"`,
    );
    const output = project().runWithoutCompiler('node typed.mjs');
    expect(output.split('\n')).to.deep.equal(['far INVALID_ARGUMENT', 'upright true']);
  });
}

describe('installed from the tarball', function () {
  this.timeout(0);
  let project: Project;
  let tarball: string;
  let installed: string;

  before(() => {
    project = new Project();
    const pack = () => shell(`npm pack --pack-destination "${project.folder}"`, ROOT).split('\n');
    const given = process.env.NBNN_TARBALL;
    tarball = given ? resolve(given) : join(project.folder, pack().at(-1)!);
    project.runWithoutCompiler(`${INSTALL} --ignore-scripts "${tarball}"`);
    installed = join(project.folder, 'node_modules', 'nbnn');
  });
  after(() => rmSync(project.folder, { recursive: true }));

  itWorks(() => project);

  it('is at most 10 MB, and neither it nor a dependency has an install script', () => {
    expect(statSync(tarball).size).to.be.at.most(10e6);
    const lock = JSON.parse(readFileSync(join(project.folder, 'package-lock.json'), 'utf8'));
    const packages = Object.entries<{ hasInstallScript?: boolean }>(lock.packages);
    expect(packages.filter(([, { hasInstallScript }]) => hasInstallScript)).to.be.empty;
  });

  it('loads no other package to search, but the one that tells glibc from musl', () => {
    const script = `require('./search.cjs'); console.log(Object.keys(require.cache).join())`;
    const loaded = project.run(`node -e "${script}"`).matchAll(/node_modules[\\/]([^\\/]+)/g);
    expect(new Set(Array.from(loaded, ([, name]) => name))).to.have.keys('nbnn', 'detect-libc');
  });

  it('passes publint and attw', () => {
    shell(`npx --no -- publint run "${tarball}" --strict`, ROOT);
    shell(`npx --no -- attw "${tarball}"`, ROOT);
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
