import { readJsonValues } from '../../core/table';
import { show } from '../../core/validate';
import type { Rows } from '../rows';
import { looksPacked } from './cells';
import { type Choice, chooseField } from './choice';
import { damaged } from './damaged';
import { RowCollector } from './row-collector';

const DEEPEST_FIELD = 4;

/** The fields of a record and of the objects in it, under names like `data.embedding`. */
function fieldsOf(record: object, depth: number = 1): [string, unknown][] {
  return Object.entries(record).flatMap(([name, value]): [string, unknown][] => {
    const isObject = typeof value === 'object' && value !== null && !Array.isArray(value);
    if (!isObject || depth === DEEPEST_FIELD) return [[name, value]];
    return fieldsOf(value, depth + 1).map(([inner, item]) => [`${name}.${inner}`, item]);
  });
}

function findField(fields: [string, unknown][], line: number): string {
  const candidates = fields.map(([name, value]) => ({
    name,
    holdsLists: Array.isArray(value)
      ? [value[0]].flat().some((first) => typeof first === 'number')
      : typeof value === 'string' && looksPacked(value),
  }));
  const chosen = chooseField(candidates);
  if (chosen === undefined) throw damaged(`line ${line} has no array of numbers`);
  return fields[chosen][0];
}

/** Each line is an array of numbers, or an object with one under `field`. */
export async function readJsonLines(path: string, { field }: Choice): Promise<Rows> {
  const collector = new RowCollector();
  for await (const { line, value } of readJsonValues(path)) {
    let vector = value;
    if (typeof vector === 'object' && vector !== null && !Array.isArray(vector)) {
      const fields = fieldsOf(vector);
      field ??= findField(fields, line);
      vector = fields.find(([name]) => name === field)?.[1];
    }
    if (typeof vector === 'string' && looksPacked(vector)) {
      collector.addText(line, vector);
      continue;
    }
    if (!Array.isArray(vector)) {
      const where = field === undefined ? '' : ` under ${show(field)}`;
      throw damaged(`line ${line} has ${show(vector)}${where}, not an array of numbers`);
    }
    collector.add(line, vector);
  }
  return collector.finish();
}
