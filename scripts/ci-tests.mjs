// Works on the JSON reports of mocha, for .ci/run.
//   show REPORT          prints its failures and counts
//   rerun REPORT SECOND  runs the tests that REPORT skipped, and fails if one is skipped again
//   count REPORT...      prints the totals
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

/** Mounting a small disk takes a privilege that no package gives. */
const MAY_BE_SKIPPED = /the disk fills/;

const read = (path) => JSON.parse(readFileSync(path, 'utf8'));
const escape = (text) => text.replace(/[^\w ]/g, (sign) => (sign < '\x80' ? `\\${sign}` : sign));

function show(path) {
  const { passes, failures, pending } = read(path);
  for (const { fullTitle, err } of failures) console.log(`FAILED: ${fullTitle}\n${err.stack}\n`);
  console.log(`${passes.length} passing, ${failures.length} failing, ${pending.length} skipped`);
}

function rerun(firstPath, secondPath) {
  const skipped = read(firstPath).pending;
  if (skipped.length === 0) return;
  const titles = `^(${skipped.map(({ fullTitle }) => escape(fullTitle)).join('|')})$`;
  const flags = ['--grep', titles, '--reporter=json', `--reporter-option=output=${secondPath}`];
  const files = new Set(skipped.map(({ file }) => file));
  const { status } = spawnSync('node_modules/.bin/mocha', [...files, ...flags], {
    stdio: 'inherit',
  });
  show(secondPath);
  const { passes, failures } = read(secondPath);
  const ran = new Set([...passes, ...failures].map(({ fullTitle }) => fullTitle));
  const missed = skipped.filter(({ fullTitle }) => !ran.has(fullTitle));
  for (const { fullTitle } of missed) console.log(`NOT RUN: ${fullTitle}`);
  if (status !== 0 || missed.some(({ title }) => !MAY_BE_SKIPPED.test(title))) process.exitCode = 1;
}

function count(...paths) {
  const reports = paths.filter(existsSync).map(read);
  const total = (list) => reports.reduce((sum, report) => sum + report[list].length, 0);
  console.log(`${total('passes')} passed, ${total('failures')} failed`);
}

const [command, ...paths] = process.argv.slice(2);
({ show, rerun, count })[command](...paths);
