// The pages of figures in docs/ are written by the benchmarks, a section each.
import { readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { simdLevel } from '../lib/search';
import { markdownTable } from './markdown';

export interface Figures {
  page: 'benchmarks' | 'benchmarks-store' | 'benchmarks-images';
  /** The heading of the section. A new one goes to the end of the page. */
  title: string;
  /** What a reader runs to get these figures. */
  command: string;
  /** What is measured and how, in Markdown. Its lines may be indented. */
  method: string;
  /** Tables, each with its heading row first, and paragraphs. */
  results: (string[][] | string)[];
  /** Set when flags chose only a part of the run, which is then printed and not written. */
  partial?: boolean;
}

function sectionOf({ title, command, method, results }: Figures): string {
  const machine = `${cpus().length} cores of ${cpus()[0].model.trim()} (${simdLevel()})`;
  const blocks = [method, ...results].map((block) =>
    typeof block === 'string' ? block.replace(/^ +/gm, '') : markdownTable(block),
  );
  const source = `From \`${command}\`, on ${machine} with Node ${parseInt(process.versions.node)}.`;
  return [`## ${title}`, ...blocks, source].map((block) => `${block.trim()}\n\n`).join('');
}

/** Prints the figures, and puts them in place of the section of that title. */
export function publish(figures: Figures): void {
  const section = sectionOf(figures);
  process.stdout.write(section);
  if (figures.partial) return;
  const path = join(__dirname, '..', 'docs', `${figures.page}.md`);
  const sections = `${readFileSync(path, 'utf8').trimEnd()}\n\n`.split(/^(?=## )/m);
  const at = sections.findIndex((old) => old.startsWith(`## ${figures.title}\n`));
  sections[at < 0 ? sections.length : at] = section;
  writeFileSync(path, `${sections.join('').trimEnd()}\n`);
}
