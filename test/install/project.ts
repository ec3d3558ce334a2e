import { execSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { encodePnm } from '../images/encoders';
import { draw } from '../images/drawings';

export const ROOT = join(__dirname, '..', '..');

// What `npm run` sets would point the inner npm back at this checkout.
const USER_ENV = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(package|lifecycle|config_local_prefix)|NBNN_ADDON|NODE_PATH)/i.test(name),
  ),
);

export function shell(command: string, cwd: string, env = USER_ENV): string {
  try {
    return execSync(command, { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();
  } catch (error: any) {
    // tsc and the test runners explain themselves on standard output.
    error.message += error.stdout;
    throw error;
  }
}

// A user's project outside the checkout, with a few programs and a folder of photos.
export class Project {
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), 'nbnn install ')));

  constructor() {
    cpSync(join(__dirname, 'consumer'), this.folder, { recursive: true });
    writeFileSync(join(this.folder, 'package.json'), '{ "private": true }');
    drawPhotos(join(this.folder, 'photos'));
  }

  run(command: string): string {
    return shell(command, this.folder);
  }

  // With nothing on PATH but Node, npm and a shell.
  runWithoutCompiler(command: string): string {
    if (process.platform === 'win32') return this.run(command);
    this.bareBin ??= this.linkPrograms(['node', 'npm', 'npx', 'sh']);
    return shell(command, this.folder, { ...USER_ENV, PATH: this.bareBin });
  }

  private bareBin?: string;

  private linkPrograms(names: string[]): string {
    const bin = join(this.folder, 'bin');
    mkdirSync(bin);
    for (const name of names) symlinkSync(this.run(`command -v ${name}`), join(bin, name));
    return bin;
  }
}

function drawPhotos(root: string): void {
  for (const [offset, split] of ['train', 'test'].entries()) {
    for (const label of ['upright', 'level']) {
      mkdirSync(join(root, split, label), { recursive: true });
      for (let i = 0; i < 3; i++) {
        const stripes = draw(96, 96, 1, (x, y) => {
          const across = label === 'upright' ? x + y / 9 : y + x / 9;
          return 128 + 100 * Math.sin(across / (2 + i + offset / 2));
        });
        writeFileSync(join(root, split, label, `${i}.pgm`), encodePnm(stripes));
      }
    }
  }
}
