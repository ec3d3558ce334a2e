import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { messageOf } from '../../core/errors';
import { show } from '../../core/validate';
import type { Rows } from '../rows';
import { damaged } from './damaged';
import { RowCollector } from './row-collector';

/** The names under which vector stores and embedding services keep a vector. */
export const VECTOR_NAME = /^(embeddings?|emb|vectors?|vec|values)$/i;

export function parseJson(text: string, line: number): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw damaged(`line ${line} is not JSON: ${messageOf(error)}`);
  }
}

function findField(record: object, line: number): string {
  const arrays = Object.entries(record).filter(([, value]) => Array.isArray(value));
  const named = arrays.filter(([name]) => VECTOR_NAME.test(name));
  const numeric = arrays.filter(([, value]) => typeof (value as unknown[])[0] === 'number');
  const fields = (named.length > 0 ? named : numeric).map(([name]) => name);
  if (fields.length === 0) throw damaged(`line ${line} has no array of numbers`);
  if (fields.length > 1) {
    const names = fields.map(show).join(' and ');
    throw damaged(`line ${line}: ${names} could each be the vector; choose one with --field`);
  }
  return fields[0];
}

/** Each line is an array of numbers, or an object with one under `field`. */
export async function readJsonLines(path: string, field?: string): Promise<Rows> {
  const input = createReadStream(path, 'utf8');
  const collector = new RowCollector();
  let line = 0;
  try {
    for await (const text of createInterface({ input, crlfDelay: Infinity })) {
      line++;
      // Trimming also takes a byte order mark away.
      const json = text.trim();
      if (json === '') continue;
      if (json.includes('\0')) throw damaged(`line ${line} is not UTF-8 text: save it as UTF-8`);
      let vector = parseJson(json, line);
      if (typeof vector === 'object' && vector !== null && !Array.isArray(vector)) {
        field ??= findField(vector, line);
        vector = (vector as Record<string, unknown>)[field];
      }
      if (!Array.isArray(vector)) {
        const where = field === undefined ? '' : ` under ${show(field)}`;
        throw damaged(`line ${line} has ${show(vector)}${where}, not an array of numbers`);
      }
      collector.add(line, vector);
    }
  } finally {
    input.destroy();
  }
  return collector.finish();
}
