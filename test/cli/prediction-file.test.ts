import { appendFile, readFile, writeFile } from 'node:fs/promises';
import { expect } from 'chai';
import { PredictionFile } from '../../lib/cli/prediction-file';
import { csvFormat, jsonFormat, textFormat } from '../../lib/cli/prediction-formats';
import { refused, scratchFolder } from '../classify/helpers';

const prediction = { label: '=1+1', scores: [{ label: '=1+1', score: -0.25 }] };

describe('the output of nbnn predict', () => {
  const path = scratchFolder();

  it('keeps a formula as text in CSV, and a negative score as a number', () => {
    expect(csvFormat().record('a,b.jpg', prediction)).to.equal(`"a,b.jpg",'=1+1,-0.25,`);
  });

  for (const make of [textFormat, jsonFormat, csvFormat]) {
    it(`can be resumed in ${make.name}, whatever the images are called`, async () => {
      const format = make(undefined);
      const names = ['a.jpg', 'a.jpg', '-x.jpg', 'two\nlines', 'tab\t"quote",é'];
      const first = await PredictionFile.open(path('out'), format, false);
      for (const name of names) await first.write(format.record(name, prediction));
      await first.file.close();
      const whole = await readFile(path('out'), 'utf8');
      await appendFile(path('out'), format.record('cut.jpg', prediction).slice(0, -1));

      const second = await PredictionFile.open(path('out'), format, true);
      await second.file.close();
      expect([...names, 'a.jpg', 'cut.jpg'].filter((name) => !second.has(name))).to.eql([
        'a.jpg',
        'cut.jpg',
      ]);
      expect(await readFile(path('out'), 'utf8')).to.equal(whole);
    });

    it(`leaves another kind of file alone in ${make.name}`, async () => {
      await writeFile(path('notes'), 'milk\neggs');
      await refused(
        PredictionFile.open(path('notes'), make(undefined), true),
        'WRONG_FORMAT',
        /notes/,
      );
      expect(await readFile(path('notes'), 'utf8')).to.equal('milk\neggs');
    });
  }
});
