import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { nbnn } from '../report/command';
import { useShapes } from '../report/shapes';

describe('nbnn sweep', () => {
  const shapes = useShapes();

  it('prints a line for each point, and plots them', async () => {
    const [train, test, report] = ['train', 'test', 'k.html'].map((name) =>
      join(shapes.folder, name),
    );
    const flags =
      '--vary k=1,64 --vary bin-sizes=4,4/6 --max-size 60 --step 8 --test-sample 5 --json';
    const { status, stdout, stderr } = await nbnn(
      'sweep',
      train,
      test,
      ...flags.split(' '),
      '--report',
      report,
    );
    expect(status, stderr).to.equal(0);
    const points = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(
      points.map(({ settings, testImages }) => `${settings.k} ${settings.binSizes} ${testImages}`),
    ).to.eql(['1 4 5', '64 4 5', '1 4,6 5', '64 4,6 5']);
    expect(stderr).to.include(report);
    for (const text of ['sample of at most 5 images', 'local-nbnn bin-sizes=4/6', '>64</text>']) {
      expect(readFileSync(report, 'utf8')).to.include(text);
    }
  });

  it('lists the valid settings for an unknown one', async () => {
    const { status, stderr } = await nbnn('sweep', shapes.folder, '--vary', 'kay=1,2');
    expect(status).to.equal(2);
    expect(stderr).to.include('knn-k').and.include('classes').and.include('kay');
  });
});
