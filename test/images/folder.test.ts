import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { expect } from 'chai';
import { decodeImage } from '../../lib/images/decode';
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
      'with notes under no heading': CLEAN.replace('label', 'label,').replace('007', '007,blurred'),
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
        ['a,1.jpg\nb', 'line 2 has no image'],
        ['image,label\n1.jpg,big, red', 'line 2 has 3 values'],
        ['image,label\n1.jpg,"a', 'Quote Not Closed'],
        ['image,label\n1.jpg,a\n1.jpg,b', '"a" on line 2 and "b" on line 3'],
        ['image,label\n1.jpg,a\nTotal,1', 'line 3 names "Total"'],
        ['image,label\nabsent.png,a', "from the labels file's folder"],
        ['image,class,category\n1.jpg,a,b', '"class" and "category"'],
        [Buffer.from(CLEAN, 'latin1'), 'CSV UTF-8'],
      ] as const) {
        const path = join(withLabels(text), 'labels.csv');
        await expectFailure(loadImageFolder(path), 'INVALID_DATASET', path, cause);
      }
    });
  });
});

describe('labels as data sets export them', () => {
  const makeFolder = folderMaker();
  const FLAT = images('0.png', '1.png');
  const KAGGLE = {
    ...images('train/0.png', 'train/1.png', 'test/0.png', 'test/1.png'),
    'sample_submission.csv': 'id,label\n0,cat\n1,cat',
    'test.csv': 'id\n0\n1',
  };

  for (const [name, text] of [
    [
      'metadata.jsonl',
      '\ufeff{"file_name":"0.png","label":"cat"}\r\n\r\n{"label":["dog"],"file_name":"1.png","text":"a dog"}',
    ],
    ['metadata.csv', 'file_name,text,label\n0.png,a cat,cat\n1.png,a dog,dog'],
    ['_classes.csv', 'filename, Unlabeled, cat, dog\n0.png, 0, 1, 0\n1.png, 0, 0, 1'],
    ['_annotations.csv', 'filename,width,class,xmin\n0.png,4,cat,1\n1.png,4,dog,0'],
    ['truth.csv', 'image_id,dog,cat\n0,0.0,1.0\n1,1.0,0.0'],
    ['labels.csv', ',id,animal\n0,0,cat\n1,1,dog'],
  ]) {
    it(`reads ${name}`, async () => {
      const found = await list(makeFolder({ ...FLAT, [name]: text }));
      expect(found).to.eql({ rows: ['0.png=cat', '1.png=dog'], warnings: [] });
    });
  }

  it('reads one-hot classes with any name, and tells of rows with none', async () => {
    const text = 'filename, bottle, tag\n0.png, 1, 0\n1.png, 0, 1\n2.png, 0, 0';
    const { rows, warnings } = await list(makeFolder({ ...FLAT, '_classes.csv': text }));
    expect(rows).to.eql(['0.png=bottle', '1.png=tag']);
    expect(warnings.join()).to.contain('1 unlabelled');
  });

  it("finds Kaggle's training images from the file, the root or their folder", async () => {
    for (const file of ['train.csv', 'trainLabels.csv', 'labels.csv']) {
      const root = makeFolder({ ...KAGGLE, [file]: 'id,breed\n0,cat\n1,dog' });
      for (const path of [file, '', 'train']) {
        const wanted = { rows: ['train/0.png=cat', 'train/1.png=dog'], warnings: [] };
        expect(await list(root, path), `${file} ${path}`).to.eql(wanted);
      }
    }
  });

  it('never takes a test image for a missing training image', async () => {
    const root = makeFolder({
      ...images('train/0.png', 'test/1.png'),
      'train.csv': 'id,label\n0,a\n1,b',
    });
    expect((await list(root)).rows).to.eql(['train/0.png=a', '1=b']);
  });

  it('takes a labels file over folders that are no classes, and says so', async () => {
    const parts = images('p0/0.png', 'p0/1.png', 'p1/2.png');
    for (const files of [
      { 'metadata.csv': 'file_name,label\np0/0.png,cat\np0/1.png,dog\np1/2.png,cat' },
      { 'metadata.csv': 'image_id,dx\n0,cat\n1,dog\n2,cat' },
      {
        'p0/metadata.csv': 'file_name,label\n0.png,cat\n1.png,dog',
        'p1/metadata.csv': 'file_name,label\n2.png,cat',
      },
    ] as Record<string, string>[]) {
      const { rows, warnings } = await list(makeFolder({ ...parts, ...files }));
      expect(rows).to.eql(['p0/0.png=cat', 'p0/1.png=dog', 'p1/2.png=cat']);
      expect(warnings.join()).to.contain('metadata.csv').and.contain('p0, p1');
    }
  });

  it('keeps class folders beside captions, predictions or a broken file', async () => {
    for (const [text, warns] of [
      ['image,label\ncat/0.png,Cat', false],
      ['image,caption\ncat/0.png,asleep', false],
      ['day,rain\n1,2', false],
      ['image,label,score\ncat/0.png,dog,1\ndog/1.png,dog,2', true],
      ['image,author\ncat/0.png,Ann\ndog/1.png,Bo', true],
      ['image,label\ncat/0.png,', true],
    ] as const) {
      const root = makeFolder({ ...images('cat/0.png', 'dog/1.png'), 'other.csv': text });
      const { rows, warnings } = await list(root);
      expect(rows).to.eql(['cat/0.png=cat', 'dog/1.png=dog']);
      expect(warnings.join().includes('other.csv'), text).to.equal(warns);
    }
  });

  it('keeps apart the splits that one file labels', async () => {
    const text = 'file_name,label\ntrain/0.png,cat\ntest/1.png,dog';
    const root = makeFolder({ ...images('train/0.png', 'test/1.png'), 'metadata.csv': text });
    await expectFailure(list(root), 'INVALID_DATASET', 'one by one');
    expect((await list(root, 'test')).rows).to.eql(['test/1.png=dog']);
  });

  it('names both readings', async () => {
    for (const [files, ...names] of [
      [{ 'a.csv': '0.png,x', 'b.csv': '1.png,y' }, 'a.csv and', 'b.csv'],
      [{ 'a.csv': 'id,label\n0,x', '0.jpg': '' }, '0.jpg or', '0.png'],
      [{ 'a.csv': 'id,kind,colour\n0,x,y' }, '"kind" or "colour"'],
      [{ 'a.csv': 'file,bottle,tag\n0.png,1,0\n1.png,0,1' }, '"tag" could', '"bottle" and "tag"'],
      [{ '_classes.csv': 'filename,a,b\n0.png,1,1' }, 'line 2 marks "a" and "b"'],
      [{ 'a.csv': 'file,a,b\n0.png,1e0,0\n1.png,0,NA\n2.png,0,1' }, 'line 3 has "NA" for "b"'],
      [{ 'a.jsonl': '{"file_name":"0.png","label":["a","b"]}' }, 'line 1', '["a","b"]'],
      [{ 'a.jsonl': '{"file_name":"0.png","label":0}\n{"file' }, 'line 2 is not JSON'],
    ] as const) {
      await expectFailure(list(makeFolder({ ...FLAT, ...files })), 'INVALID_DATASET', ...names);
    }
  });
});

(process.platform === 'linux' ? describe : describe.skip)('names that are not UTF-8', () => {
  const makeFolder = folderMaker();

  it('cost only that file or folder, with the cause', async () => {
    const root = makeFolder(images('a/1.png'));
    const latin1 = (name: string) =>
      Buffer.concat([Buffer.from(root), Buffer.from(name, 'latin1')]);
    for (const name of ['/caf\xe9', '/a/\xe9t\xe9']) mkdirSync(latin1(name));
    for (const name of ['/caf\xe9/2.png', '/a/\xe9.png']) writeFileSync(latin1(name), IMAGE);
    const { rows, warnings } = await list(root);
    expect(rows).to.eql(['a/1.png=a', 'a/\ufffd.png=a']);
    expect(warnings.filter((text) => text.includes('not UTF-8'))).to.have.length(2);
    const decoding = decodeImage(join(root, 'a/\ufffd.png'), { colour: 'grey', maxSize: 8 });
    await expectFailure(decoding, 'UNREADABLE_IMAGE', 'not UTF-8');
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
