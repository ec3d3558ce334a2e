// Checks a `where`, and reduces it to the few forms that native/query/where.h evaluates.
import { NbnnError } from '../core/errors';
import { invalid } from '../core/validate';
import { CheckedWriter, isPlainObject, MAX_NESTING } from './metadata';
import { borrowWriter, giveBack, TAG } from './values';

const MAX_CONDITIONS = 4096;

/** `none` holds where none of its parts does. */
const FORMS = {
  and: 0,
  or: 1,
  none: 2,
  in: 3,
  $gt: 4,
  $gte: 5,
  $lt: 6,
  $lte: 7,
  exists: 8,
} as const;
const JOINS = new Map<string, number>([
  ['$and', FORMS.and],
  ['$or', FORMS.or],
  ['$nor', FORMS.none],
]);
const OPERATORS = '$eq, $ne, $gt, $gte, $lt, $lte, $in, $nin, $all, $exists or $not';

function hasOperators(value: unknown): value is Record<string, unknown> {
  return isPlainObject(value) && Object.keys(value).some((key) => key.startsWith('$'));
}

class WhereWriter {
  #conditions = 0;

  constructor(private readonly out: CheckedWriter) {}

  where(where: unknown): void {
    if (!isPlainObject(where)) throw invalid(this.out.place(), 'a plain object', where);
    // Other libraries name their operators by symbols. Passing over one would match too much.
    const [symbol] = Object.getOwnPropertySymbols(where);
    if (symbol && Object.prototype.propertyIsEnumerable.call(where, symbol))
      throw invalid(`a key of ${this.out.place()}`, 'a string', symbol);
    this.#node(FORMS.and, () => {
      for (const [key, value] of Object.entries(where)) {
        this.out.within(key, () =>
          key.startsWith('$') ? this.#join(key, value) : this.#key(key, value),
        );
      }
    });
  }

  #join(operator: string, parts: unknown): void {
    const form = JOINS.get(operator);
    if (form === undefined) throw this.#unknown('a key of the metadata, $and, $or or $nor');
    if (!Array.isArray(parts) || parts.length === 0) {
      throw invalid(this.out.place(), 'a list of one or more filters', parts);
    }
    this.#node(form, () => {
      for (const part of parts) this.where(part);
    });
  }

  #key(key: string, condition: unknown): void {
    if (key.split('.', MAX_NESTING + 1).length > MAX_NESTING) {
      throw new NbnnError(
        'LIMIT_EXCEEDED',
        `A key has at most ${MAX_NESTING} parts, but ${this.out.place()} has more`,
      );
    }
    if (!hasOperators(condition)) return this.#test(FORMS.in, key, [condition]);
    for (const [operator, operand] of Object.entries(condition)) {
      this.out.within(operator, () => this.#operator(key, operator, operand));
    }
  }

  #operator(key: string, operator: string, operand: unknown): void {
    switch (operator) {
      case '$eq':
        return this.#test(FORMS.in, key, [operand]);
      case '$in':
        return this.#test(FORMS.in, key, this.#list(operand));
      case '$ne':
      case '$nin':
        return this.#node(FORMS.none, () =>
          this.#operator(key, operator === '$ne' ? '$eq' : '$in', operand),
        );
      case '$all':
        // With no values it matches nothing.
        return this.#node(this.#list(operand).length > 0 ? FORMS.and : FORMS.or, () => {
          for (const value of this.#list(operand)) this.#test(FORMS.in, key, [value]);
        });
      case '$exists':
        if (typeof operand !== 'boolean') throw invalid(this.out.place(), 'true or false', operand);
        return this.#node(operand ? FORMS.and : FORMS.none, () =>
          this.#test(FORMS.exists, key, []),
        );
      case '$not':
        if (!hasOperators(operand))
          throw invalid(this.out.place(), 'an object of operators', operand);
        return this.#node(FORMS.none, () => this.#node(FORMS.and, () => this.#key(key, operand)));
      case '$gt':
      case '$gte':
      case '$lt':
      case '$lte':
        if (Array.isArray(operand) || isPlainObject(operand)) {
          throw invalid(this.out.place(), 'a number, a string, a boolean or a Date', operand);
        }
        // No stored number lies beyond the largest, so it stands in for an open end.
        if (operand === Infinity)
          return this.#test(operator[1] === 'l' ? FORMS.$lte : FORMS.$gt, key, [Number.MAX_VALUE]);
        if (operand === -Infinity)
          return this.#test(operator[1] === 'g' ? FORMS.$gte : FORMS.$lt, key, [-Number.MAX_VALUE]);
        return this.#test(FORMS[operator], key, [operand]);
      default:
        throw this.#unknown(OPERATORS);
    }
  }

  #list(operand: unknown): unknown[] {
    if (Array.isArray(operand)) return operand;
    throw invalid(this.out.place(), 'a list', operand);
  }

  #unknown(expected: string): NbnnError {
    return new NbnnError('INVALID_ARGUMENT', `Expected ${expected}, but got ${this.out.place()}`);
  }

  #test(form: number, key: string, operands: unknown[]): void {
    this.#node(form, () => {
      this.out.value(key);
      for (const operand of operands) this.out.value(operand);
    });
  }

  #node(form: number, writeParts: () => void): void {
    if (++this.#conditions > MAX_CONDITIONS) {
      throw new NbnnError(
        'LIMIT_EXCEEDED',
        `A where has at most ${MAX_CONDITIONS} conditions. For many values of one key, use $in`,
      );
    }
    const { writer } = this.out;
    const start = writer.begin(TAG.array);
    writer.number(form);
    writeParts();
    writer.end(start);
  }
}

export function encodeWhere(where: unknown): Buffer {
  const writer = borrowWriter();
  new WhereWriter(new CheckedWriter(writer, () => 'where', true)).where(where);
  const encoded = Buffer.from(writer.written());
  giveBack(writer);
  return encoded;
}

/** Whether a valid `where` matches everything for want of a condition, as `{ $or: [{}] }` does. */
export function hasNoCondition(where: object): boolean {
  return Object.entries(where).every(([key, parts]: [string, object[]]) =>
    key === '$and' ? parts.every(hasNoCondition) : key === '$or' && parts.some(hasNoCondition),
  );
}
