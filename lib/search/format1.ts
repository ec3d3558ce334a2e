// The importer of format version 1. It takes out an index's content, from which the addon builds anew.
import { type Loop, loopOver } from '../core/turns';
import { checkInteger, checkNumber, checkOneOf } from '../core/validate';
import { type Format1Index, native } from '../native';
import type { Container } from '../storage';
import { checkSettings, MAX_VECTORS, resolveConfig, STRUCTURE_TYPES } from './config';
import { Draft, LISTS } from './draft';
import { isId, writeId } from './ids';
import { writeMetadata } from './metadata';
import type { Id, StructureSettings, StructureType, VectorIndexOptions } from './types';
import { ValueWriter } from './values';

const PAGE_IDS = 1024;

interface Meta {
  options: VectorIndexOptions;
  nextId: number;
  organization: {
    organized: number;
    tuning?: {
      plan: StructureSettings & { type: StructureType };
      size: number;
      leastReach?: (number | null)[];
    };
  };
}

function checkMeta({ options, nextId, organization }: Meta): Format1Index {
  const tuning = organization?.tuning;
  return {
    options: resolveConfig(options),
    nextId: checkInteger('nextId', nextId, 0, 2 ** 53),
    organized: checkInteger('organized', organization?.organized, 0, MAX_VECTORS),
    tuning: tuning
      ? {
          plan: {
            type: checkOneOf('type', tuning.plan?.type, STRUCTURE_TYPES),
            ...checkSettings(tuning.plan),
          },
          size: checkInteger('size', tuning.size, 0, MAX_VECTORS),
          // In format 1, null stood for a scan.
          leastReach: Float32Array.from([0, 1], (i) =>
            tuning.leastReach?.[i] === null
              ? -1
              : checkNumber('reach', tuning.leastReach?.[i] ?? 0, 0, 1e5),
          ),
        }
      : undefined,
  };
}

/** Each page of ids is JSON: a list, or the first of consecutive integers. */
function idsOfPage(container: Container, text: Uint8Array, length: number): Id[] {
  let page: unknown;
  try {
    page = JSON.parse(new TextDecoder().decode(text));
  } catch (cause) {
    throw container.damaged('its ids are not JSON', cause);
  }
  const first = page;
  const ids: unknown =
    typeof first === 'number' ? Array.from({ length }, (_, i) => first + i) : page;
  if (Array.isArray(ids) && ids.length === length && ids.every(isId)) return ids;
  throw container.damaged('its ids are invalid');
}

function countSlots(
  container: Container,
  prefix: string,
  { options, organized }: Format1Index,
): number {
  const { dimensions, dtype, metric } = options as VectorIndexOptions;
  const isLossless = dtype !== 'float32' && metric === 'l2' && dimensions <= 32_768;
  const rowBytes = isLossless
    ? Math.ceil(dimensions / 64) * 64
    : dimensions * (dtype === 'float32' ? 4 : 1);
  const rows = native().lengthOfSection(container.sections, `${prefix}rows`) / rowBytes;
  return checkInteger(
    'the number of vectors',
    isLossless ? organized + rows : rows,
    0,
    MAX_VECTORS,
  );
}

/** Format 1 had no metadata, but what is saved beside it may. */
export type MetadataOf = (id: Id) => object | undefined;

/** `fill` puts the ids of the vectors that were not removed into the draft. */
export function readFormat1(
  container: Container,
  prefix: string,
  meta: unknown,
  metadataOf?: MetadataOf,
): { stored: Format1Index; ids: Draft; fill: Loop } {
  const stored = checkMeta(Object(meta) as Meta);
  const slots = countSlots(container, prefix, stored);
  const removed = container.array(`${prefix}removed`, Uint8Array);
  const ends = container.array(`${prefix}id-ends`, Float64Array, Math.ceil(slots / PAGE_IDS));
  const texts = container.array(`${prefix}ids`, Uint8Array);
  const config = resolveConfig(stored.options as VectorIndexOptions);
  const ids = new Draft({ index: native().createIndex(config, 1), config });
  const writer = new ValueWriter();
  const fill = loopOver(slots, PAGE_IDS, (first, end) => {
    const page = first / PAGE_IDS;
    writer.length = 0;
    const text = texts.subarray(ends[page - 1] ?? 0, ends[page]);
    const live = idsOfPage(container, text, end - first).filter(
      (_, i) => ((removed[(first + i) >>> 3] >>> (i & 7)) & 1) === 0,
    );
    for (const id of live) writeId(writer, id);
    ids.values(LISTS.ids, writer.bytes, writer.length);
    if (!metadataOf) return;
    writer.length = 0;
    for (const id of live) {
      writer.number(1);
      writeMetadata(writer, metadataOf(id), () => `the metadata of ${id}`);
    }
    ids.values(LISTS.metadata, writer.bytes, writer.length);
  });
  return { stored, ids, fill };
}
