import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { train } from '../../lib/classify';
import { compareMethods, type MethodResult } from '../../lib/evaluate';
import { sweep, type SweepPoint, type Variations } from '../../lib/evaluate/sweep';
import type { FileExample } from '../../lib/images';
import { EvaluationReport, PredictionReport, writeSweepReport } from '../../lib/report';
import { confusionView } from '../../lib/report/confusion';
import { voteDensity } from '../../lib/report/heat-map';
import { page, writePage } from '../../lib/report/page';
import { useBrowser } from './browser';
import { QUICK, useShapes } from './shapes';

const ODD_LABELS: Record<string, string> = {
  arrow: '<b>&amp;</b>',
  fish: '"><script>1</script>',
  heart: 'constructor',
  house: '10',
  star: 'red',
  tree: 'é 木',
};
const relabel = (examples: FileExample[]) =>
  examples.map(({ image, label }) => ({ image, label: ODD_LABELS[label] }));

describe('reports in a browser', () => {
  const open = useBrowser();
  const shapes = useShapes();
  const inFolder = (name: string) => join(shapes.folder, name);

  it('show an evaluation as it was, with labels and file names as text', async () => {
    const [odd, broken] = [inFolder('<u>"x.jpg'), inFolder('<u>broken.jpg')];
    copyFileSync(shapes.train[0].image, odd);
    writeFileSync(broken, 'no image');
    const extra = [odd, broken].map((image) => ({ image, label: 'never <b>trained' }));
    const split = { train: relabel(shapes.train), test: [...relabel(shapes.test), ...extra] };
    const report = new EvaluationReport({ source: '<u>shapes', testSource: 'held' });
    const results: MethodResult[] = [];
    for await (const result of compareMethods([split], [QUICK, { method: 'tiny-knn' }], {
      onTrial: report.onTrial,
    })) {
      results.push(result);
    }
    await report.write(inFolder('evaluation.html'), results);

    const shown = await open(inFolder('evaluation.html'));
    expect(await shown.title()).to.equal('Evaluation of <u>shapes, tested on held');
    const warnings = (await shown.locator('.warning li').allTextContents()).join('\n');
    for (const text of [broken, odd, 'never <b>trained']) expect(warnings).to.include(text);
    for (const [at, { accuracy, trials }] of results.entries()) {
      const method = shown.locator(`#method-${at}`);
      const { outcomes, labels, confusion } = trials[0].evaluation;
      expect(await method.locator('summary').textContent()).to.include(
        `${(100 * accuracy).toFixed(1)}%`,
      );
      expect(
        await method.locator('.matrix [aria-label="y-axis tick label"] text').allTextContents(),
      ).to.eql(labels);
      expect(await method.locator('.matrix title').count()).to.equal(
        confusion.flat().filter(Boolean).length,
      );
      expect(await method.innerText()).to.contain('accepted at 95% precision');
      expect(await method.locator('.votes-samples img').count()).to.equal(at === 0 ? 6 : 0);
      for (const row of await method.locator('.gallery tbody tr').all()) {
        const name = await row.locator('.name').textContent();
        const wrong = outcomes.filter(({ label, predicted }) => label !== predicted);
        const missed = wrong.filter(({ label }) => label === name).slice(0, 3);
        const intruders = wrong.filter(({ predicted }) => predicted === name).slice(0, 3);
        const files = row
          .locator('.missed-samples img')
          .evaluateAll((all) => all.map((image) => image.title));
        expect(await files).to.eql(missed.map(({ image }) => image));
        expect(await row.locator('.missed-samples figcaption').allTextContents()).to.eql(
          missed.map(({ predicted }) => predicted),
        );
        expect(await row.locator('.intruders-samples figcaption').allTextContents()).to.eql(
          intruders.map(({ label }) => label),
        );
      }
    }
  });

  it('keep the labels of 101 classes apart, and large enough to read', async () => {
    const labels = Array.from({ length: 101 }, (_, at) => `a rather long name ${at}`);
    const confusion = labels.map((_, row) =>
      labels.map((_, column) => Number((row - column) % 50 === 0)),
    );
    await writePage(
      inFolder('matrix.html'),
      page('', '', await confusionView({ labels, confusion })),
    );
    const shown = await open(inFolder('matrix.html'));
    const boxes = await shown
      .locator('[aria-label="y-axis tick label"] text')
      .evaluateAll((all) => all.map((text) => text.getBoundingClientRect().toJSON()));
    const frame = (await shown.locator('.matrix svg').boundingBox())!;
    expect(boxes).to.have.length(101);
    expect(Math.min(...boxes.map(({ height }) => height))).to.be.above(9.9);
    expect(Math.min(...boxes.map(({ left }) => left))).to.be.at.least(frame.x);
    boxes.slice(1).forEach(({ top }, at) => expect(top - boxes[at].top).to.be.above(9.9));
    expect(await shown.evaluate('document.documentElement.scrollWidth')).to.be.at.most(1200);
  });

  it('show the votes for new images, and survive one that has gone', async () => {
    const model = await train(relabel(shapes.train), QUICK);
    const gone = inFolder('gone.jpg');
    copyFileSync(shapes.test[0].image, gone);
    const images = [shapes.test[0].image, gone, inFolder('<u>missing.jpg')];
    const predictions = await model.predict(images);
    rmSync(gone);
    const report = new PredictionReport(model);
    for (const [at, image] of images.entries()) await report.add(image, predictions[at]);
    await report.write(inFolder('predictions.html'));

    const shown = await open(inFolder('predictions.html'));
    expect(await shown.locator('.card h3').allTextContents()).to.eql([
      predictions[0].label,
      predictions[1].label,
    ]);
    expect(await shown.innerText('.card')).to.contain(
      `${(100 * predictions[0].confidence!).toFixed(1)}%`,
    );
    const best = predictions[0].scores.slice(0, 2).map(({ label }) => `Votes for ${label}`);
    expect(await shown.locator('.views figcaption').allTextContents()).to.eql(best);
    expect(await shown.locator('.warning li').textContent()).to.include(images[2]);
  });

  const sweeps: [Variations, string[]][] = [
    [{ k: [20, 1, 5] }, ['Accuracy against k of Local NBNN']],
    [{ binSizes: [[4], [4, 6], [6]] }, ['Accuracy against bin-sizes']],
    [
      { classes: [2, 4, 12] },
      ['Time against number of classes', 'Accuracy against number of classes'],
    ],
    [
      { checks: [8, 64, 512] },
      ['Accuracy against time, by checks', 'Accuracy against checks', 'Time against checks'],
    ],
  ];
  for (const [vary, titles] of sweeps) {
    it(`plot a sweep of ${Object.keys(vary)}`, async () => {
      const points: SweepPoint[] = [];
      const candidates = [QUICK, { ...QUICK, method: 'nbnn' }];
      for await (const point of sweep([shapes], candidates, vary, { testSample: 6 }))
        points.push(point);
      await writeSweepReport(inFolder('sweep.html'), points);
      const shown = await open(inFolder('sweep.html'));
      expect(await shown.locator('.chart figcaption').allTextContents()).to.eql(titles);
      expect(await shown.locator('.chart circle').count()).to.equal(6 * titles.length);
      expect(await shown.locator('.legend').first().locator('li').allTextContents()).to.eql([
        'local-nbnn',
        'nbnn',
      ]);
    });
  }
});

describe('a vote map', () => {
  it('is hottest where the votes are', () => {
    const grid = Array.from({ length: 100 }, (_, at) => [
      ((at % 10) + 0.5) / 10,
      (Math.floor(at / 10) + 0.5) / 10,
    ]);
    const votes = Float32Array.from(grid, (_, at) => Number(at === 27));
    const heat = voteDensity({ positions: Float32Array.from(grid.flat()), votes }, 120, 80);
    const hottest = heat.indexOf(Math.max(...heat));
    expect(hottest % 120).to.be.closeTo(90, 2);
    expect(Math.floor(hottest / 120)).to.be.closeTo(20, 2);
    expect(heat[70 * 120 + 10]).to.equal(0);
  });
});
