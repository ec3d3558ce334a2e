import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'chai';

describe('the C++ tests', () => {
  it('pass at every SIMD level of this CPU', function () {
    this.timeout(600_000);
    const build = join(__dirname, '../../build');
    execFileSync('cmake', ['--build', build, '--target', 'nbnn_tests']);
    const { status, stdout } = spawnSync(join(build, 'nbnn_tests'), { encoding: 'utf8' });
    expect(stdout).to.match(/native tests: ([1-9]\d*) of \1 succeeded/);
    expect(status).to.equal(0);
  });
});
