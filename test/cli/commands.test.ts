import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { cp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { NBNN, nbnn } from '../report/command';
import { useShapes } from '../report/shapes';

const QUICK = '--max-size 80 --step 6 --bin-sizes 4'.split(' ');
const objectsIn = (text: string) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

describe('nbnn train, predict and evaluate', () => {
  const shapes = useShapes();
  const path = (...names: string[]) => join(shapes.folder, ...names);
  let trained: any;

  before(async () => {
    await writeFile(path('train', 'fish', 'torn.jpg'), 'not a picture');
    trained = await nbnn('train', path('train'), '-o', path('model'), '--json', ...QUICK);
  });

  it('trains past an unreadable image, and names it', () => {
    expect(trained.status, trained.stderr).to.equal(0);
    expect(trained.stderr).to.include('torn.jpg');
    const [summary] = objectsIn(trained.stdout);
    expect(summary).to.include({ method: 'local-nbnn', images: 24 });
    expect(summary.skipped).to.have.length(1);
  });

  it('answers each path from standard input as it comes, and stops on Ctrl-C', async () => {
    const child = spawn(process.execPath, [
      ...NBNN,
      'predict',
      path('model'),
      '-',
      '--json',
      '--top',
      '2',
    ]);
    child.stdin.write(`${shapes.train[0].image}\r\n`);
    const [first] = objectsIn(`${await once(child.stdout, 'data')}`);
    expect(first).to.include({ ...shapes.train[0], inTraining: true });
    expect(first.scores).to.have.length(2);
    child.stdin.write('missing.jpg\n');
    expect(objectsIn(`${await once(child.stdout, 'data')}`)[0]).to.include({
      label: null,
      code: 'FILE_NOT_FOUND',
    });
    child.kill('SIGINT');
    expect(await once(child, 'exit')).to.eql([130, null]);
  });

  it('resumes an output file that was cut off', async () => {
    const call = ['predict', path('model'), path('test'), '--csv', '-o', path('labels.csv')];
    await nbnn(...call);
    const whole = await readFile(path('labels.csv'), 'utf8');
    await writeFile(path('labels.csv'), whole.slice(0, whole.indexOf('heart')));
    const { stderr } = await nbnn(...call, '--resume');
    expect(stderr).to.match(/holds \d images already/);
    expect(await readFile(path('labels.csv'), 'utf8')).to.equal(whole);
    expect(whole.trim().split('\n')).to.have.length(19);
  });

  it('evaluates several methods over several draws', async () => {
    const flags = '--method nbnn,sparse-nbnn --train-per-class 2 --splits 2 --json'.split(' ');
    const results = objectsIn((await nbnn('evaluate', path('test'), ...flags, ...QUICK)).stdout);
    expect(results.map(({ method }) => method)).to.eql(['nbnn', 'local-nbnn']);
    for (const { accuracy, splits, seconds, perClass } of results) {
      expect(accuracy).to.be.closeTo((splits[0].accuracy + splits[1].accuracy) / 2, 1e-12);
      expect(seconds).to.have.keys('train', 'predict');
      expect(perClass.map(({ count }: any) => count)).to.eql(Array(6).fill(2));
    }
  });

  it('evaluates a saved model, and warns of what distorts its accuracy', async () => {
    await cp(path('train', 'star'), path('odd', 'star'), { recursive: true });
    await cp(path('test', 'tree'), path('odd', 'bush'), { recursive: true });
    const { status, stdout, stderr } = await nbnn('evaluate', path('model'), path('odd'));
    expect(status).to.equal(0);
    expect(stdout)
      .to.match(/star +4 +100\.0%/)
      .and.match(/local-nbnn +50\.0%/);
    expect(stderr)
      .to.match(/inflates.*4 test images/)
      .and.match(/Never trained.*bush/);
  });

  it('exits with 1 when no image could be classified', async () => {
    const { status, stderr } = await nbnn(
      'predict',
      path('model'),
      path('train', 'fish', 'torn.jpg'),
    );
    expect(status).to.equal(1);
    expect(stderr).to.contain('No image could be classified');
  });

  it('writes the files it was asked for when its output and its errors are closed', async () => {
    const withClosedPipes = async (...args: string[]) => {
      const child = spawn(process.execPath, [...NBNN, 'predict', path('model'), ...args]);
      child.stdout.destroy();
      child.stderr.destroy();
      return (await once(child, 'exit'))[0];
    };
    const statuses = await Promise.all([
      withClosedPipes(path('train', 'fish'), '--report', path('piped.html')),
      // Its standard input never ends, so only the closed pipe can stop it.
      withClosedPipes(path('test'), '-'),
    ]);
    expect(statuses).to.eql([0, 0]);
    expect(await readFile(path('piped.html'), 'utf8')).to.contain('4 images');
  });

  it('exits with 2 on a wrong call and with 1 on a failure', async () => {
    const cases: [string[], number, RegExp][] = [
      [['train', path('train')], 2, /--output/],
      [['evaluate', path('train'), '--k', 'many'], 2, /--k.*many/],
      [['evaluate', path('train'), '--method', 'magic'], 2, /local-nbnn, nbnn/],
      [['train', path('nowhere'), '-o', path('unmade')], 1, /nowhere/],
      [['predict', shapes.test[0].image, path('test')], 1, /not an nbnn file/],
    ];
    const results = await Promise.all(cases.map(([args]) => nbnn(...args)));
    results.forEach(({ status, stdout, stderr }, i) => {
      expect([status, stdout]).to.eql([cases[i][1], '']);
      expect(stderr).to.match(cases[i][2]);
    });
    expect(existsSync(path('unmade'))).to.be.false;
  });
});
