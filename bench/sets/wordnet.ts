import { readFile } from 'node:fs/promises';
import { join } from 'node:path';

const WORDNET = '/usr/share/wordnet';

/** WordNet's distinct glosses, from Debian's wordnet-base. */
export async function readGlosses(): Promise<string[]> {
  const glosses = new Set<string>();
  for (const part of ['noun', 'verb', 'adj', 'adv']) {
    const text = await readFile(join(WORDNET, `data.${part}`), 'utf8');
    for (const [, gloss] of text.matchAll(/^\d{8} .*? \| (.*)$/gm)) glosses.add(gloss.trim());
  }
  return [...glosses];
}

/** The distinct definitions: each gloss without its examples. */
export async function readDefinitions(): Promise<string[]> {
  return [...new Set((await readGlosses()).map((gloss) => gloss.split(';')[0].trim()))];
}
