import { mkdirSync, symlinkSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { expect } from 'chai';
import { listImages, loadImageFolder } from '../../lib/images/folder';
import { encodePnm } from './encoders';
import { waves } from './drawings';
import { expectFailure, folderMaker } from './helpers';

const IMAGE = encodePnm(waves(4, 4));
const images = (...names: string[]) => Object.fromEntries(names.map((name) => [name, IMAGE]));

async function list(root: string, file = '') {
  const warnings: string[] = [];
  const examples = await loadImageFolder(join(root, file), {
    onWarning: (text) => warnings.push(text),
  });
  const rows = examples.map(
    ({ image, label }) => `${relative(root, image).replaceAll(sep, '/')}=${label}`,
  );
  return { rows, warnings };
}

describe('loadImageFolder', () => {
  const makeFolder = folderMaker();

  it('lists images by class, whatever they are called, and nothing else', async () => {
    const root = makeFolder({
      ...images('b/2.JPG', 'b/10.png', 'b/no extension', 'b/deep/er/x.dat', 'a/1.jpg'),
      ...images('a/._1.jpg', '__MACOSX/a/1.jpg', '.ipynb_checkpoints/1.jpg', 'a/@eaDir/1.jpg'),
      'a/corrupt.jpg': 'oops',
      'a/.DS_Store': '',
      'a/Thumbs.db': '',
      'a/notes.txt': 'P1 is the first plot',
      'a/BMW.txt': 'BMW and other makes of car',
      'README.md': '',
    });
    expect(await list(root)).to.deep.equal({
      rows: [
        'a/1.jpg=a',
        'a/corrupt.jpg=a',
        'b/10.png=b',
        'b/2.JPG=b',
        'b/no extension=b',
        'b/deep/er/x.dat=b',
      ],
      warnings: [],
    });
  });

  it('follows links, but not in circles, and keeps a broken one to report', async () => {
    const [root, other] = [makeFolder(images('a/1.jpg')), makeFolder(images('2.jpg'))];
    symlinkSync(other, join(root, 'b'));
    symlinkSync(join(other, '2.jpg'), join(root, 'a', 'link'));
    symlinkSync('absent', join(root, 'a', 'gone.jpg'));
    symlinkSync(root, join(root, 'a', 'up'));
    symlinkSync(join(root, 'a'), join(root, 'a', 'self'));
    expect((await list(root)).rows).to.deep.equal([
      'a/1.jpg=a',
      'a/gone.jpg=a',
      'a/link=a',
      'b/2.jpg=b',
    ]);
  });

  it('keeps labels as text, and composed accents as one class with decomposed', async () => {
    const root = makeFolder(
      images('10/1.jpg', '=1+1/1.jpg', 'constructor/1.jpg', '\u00e9/1.jpg', 'e\u0301/2.jpg'),
    );
    const labels = (await loadImageFolder(root)).map(({ label }) => label);
    expect(labels).to.deep.equal(['10', '=1+1', 'constructor', '\u00e9', '\u00e9']);
  });

  it('warns of empty classes and loose images', async () => {
    const root = makeFolder(images('a/1.jpg', 'loose.jpg'));
    mkdirSync(join(root, 'empty'));
    const { rows, warnings } = await list(root);
    expect(rows).to.deep.equal(['a/1.jpg=a']);
    expect(warnings.join('\n')).to.contain('loose.jpg').and.contain('"empty"');
  });

  it('shows the layout or the call that is wanted', async () => {
    const flat = makeFolder(images('1.jpg'));
    await expectFailure(
      loadImageFolder(flat),
      'INVALID_DATASET',
      'no sub-folders',
      join(flat, 'cat'),
    );
    await expectFailure(loadImageFolder(join(flat, '1.jpg')), 'INVALID_DATASET', 'neither');
    await expectFailure(list(makeFolder({ 'a/x.txt': '' })), 'INVALID_DATASET', 'no images');
    const split = makeFolder(images('Train/a/1.jpg', 'val/a/1.jpg'));
    await expectFailure(
      loadImageFolder(split),
      'INVALID_DATASET',
      `nbnn evaluate ${join(split, 'Train')}`,
    );
    await expectFailure(loadImageFolder(join(flat, 'absent')), 'FILE_NOT_FOUND', 'absent');
    await expectFailure(loadImageFolder(undefined as any), 'INVALID_ARGUMENT', 'path');
  });

  it('takes "train" as a class beside other vehicles', async () => {
    expect((await list(makeFolder(images('train/1.jpg', 'bus/1.jpg')))).rows).to.have.length(2);
  });

  describe('with a labels file', () => {
    const withLabels = (text: string | Buffer) =>
      makeFolder({ ...images('1.jpg', 'x/\u00e9.png'), 'labels.csv': text });
    const CLEAN = 'image,label\n1.jpg,007\nx/\u00e9.png,"b, \u00e9"\n';

    for (const [form, text] of Object.entries({
      clean: CLEAN,
      'from Excel': `\ufeffsep=;\r\nImage;Label;\r\n1.jpg;007;\r\nx\\\u00e9.png;b, \u00e9;\r\n;;\r\n`,
      'in UTF-16': Buffer.from(`\ufeff${CLEAN}`, 'utf16le'),
      'with decomposed accents': CLEAN.normalize('NFD'),
      'with no-break spaces': CLEAN.replace('b, ', 'b,\u00a0'),
      'padded with zero bytes': `${CLEAN}\0\0\0`,
      'with a title, tabs and more columns':
        'My photos\n\nid\t Class Name \tfile_name\n1\t007\t1.jpg\n\n2\tb, \u00e9\tx/\u00e9.png',
      'with no headings': '007 , 1.jpg\r"b, \u00e9",./x/\u00e9.png',
      'with an unknown heading over the images': 'Datei;label\n1.jpg;007\nx/\u00e9.png;b, \u00e9',
      'joined from two': CLEAN.replace('007\n', '007\nimage,label\n'),
    })) {
      it(`reads one ${form}`, async () => {
        const { rows } = await list(withLabels(text), 'labels.csv');
        expect(rows).to.deep.equal(['1.jpg=007', 'x/\u00e9.png=b, \u00e9']);
      });
    }

    it('finds it in a folder without sub-folders', async () => {
      const root = makeFolder({ ...images('1.jpg'), 'labels.csv': 'image,label\n1.jpg,a' });
      expect((await list(root)).rows).to.deep.equal(['1.jpg=a']);
    });

    it('keeps a missing image to report, and warns of a repeated row', async () => {
      const { rows, warnings } = await list(withLabels('1.jpg,a\n2.jpg,b\n1.jpg,a'), 'labels.csv');
      expect(rows).to.deep.equal(['1.jpg=a', '2.jpg=b']);
      expect(warnings).to.have.length(1);
    });

    it('names the line and the cause of what is ambiguous', async () => {
      for (const [text, cause] of [
        ['', 'no columns headed'],
        ['image,score\n1.jpg,3', 'If "score" holds the labels'],
        ['image,label', 'lists no images'],
        ['image,label\n1.jpg,', 'line 2 has no label'],
        ['image,label\n1.jpg,big, red', 'line 2 has 3 values'],
        ['image,label\n1.jpg,"a', 'Quote Not Closed'],
        ['image,label\n1.jpg,a\n1.jpg,b', '"a" on line 2 and "b" on line 3'],
        ['image,label\n1.jpg,a\nTotal,1', 'line 3 names "Total"'],
        ['image,label\n\u00e9.png,a', "from the labels file's folder"],
        ['image,class,category\n1.jpg,a,b', '"class" and "category"'],
        [Buffer.from(CLEAN, 'latin1'), 'CSV UTF-8'],
      ] as const) {
        const path = join(withLabels(text), 'labels.csv');
        await expectFailure(loadImageFolder(path), 'INVALID_DATASET', path, cause);
      }
    });
  });
});

describe('listImages', () => {
  const makeFolder = folderMaker();

  it('expands folders and labels files, and keeps other paths', async () => {
    const root = makeFolder({
      ...images('b.jpg', 'a/c.png'),
      'l.csv': 'b.jpg,x',
      'n/notes.txt': '',
    });
    const inRoot = (...names: string[]) => names.map((name) => join(root, name));
    const paths = await listImages(inRoot('absent.jpg', '.', 'l.csv'));
    expect(paths.length).to.equal(4);
    expect([...paths]).to.deep.equal(inRoot('absent.jpg', 'b.jpg', 'a/c.png', 'b.jpg'));
    await expectFailure(listImages(inRoot('n')), 'INVALID_DATASET', 'no images');
    await expectFailure(listImages(inRoot('absent')), 'FILE_NOT_FOUND', 'absent');
  });
});
