import { spawnSync } from 'node:child_process';
import { expect } from 'chai';
import { scratchFiles } from './hnswlib/helpers';

describe('the semantic search example', () => {
  const pathOf = scratchFiles();

  function run(program: string) {
    const start = `import { openLibrary } from './examples/semantic-search/library.mjs';
      const count = (text) => [...'abc'].map((letter) => text.split(letter).length - 1);
      const library = await openLibrary(process.argv[1], async (texts) => texts.map(count), 3);`;
    const args = ['--input-type=module', '-e', start + program, pathOf('library')];
    return spawnSync(process.execPath, args, { encoding: 'utf8' });
  }

  it('keeps tenants apart and replaces documents, through a kill', () => {
    const killed = run(`
      await library.put('ann', 'notes', 'a\\n\\nab\\n\\naab');
      await library.put('bob', 'notes', 'aa');
      await library.put('ann', 'notes', 'c\\n\\nac');
      process.kill(process.pid, 'SIGKILL');`);
    expect(killed.stderr).to.equal('');
    const { stdout, stderr } = run(`
      console.log((await library.search('ann', 'a')).map(({ text }) => text).join());
      await library.close();`);
    expect(stdout.trim(), stderr).to.equal('ac,c');
  });
});
