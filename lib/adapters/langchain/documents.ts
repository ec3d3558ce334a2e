// A document lies in its vector's metadata, so that the index's log and files keep it whole.
import type { DocumentInterface } from '@langchain/core/documents';
import { invalid } from '../../core/validate';
import type { Metadata } from '../../search';

/** The one key that is not the user's. Files hold it, so it cannot change. */
const TEXT_KEY = 'nbnn:text';

export function recordOf({ pageContent, metadata }: DocumentInterface, at: number): Metadata {
  if (typeof pageContent !== 'string') {
    throw invalid(`pageContent of document ${at}`, 'a string', pageContent);
  }
  if (metadata != null && (typeof metadata !== 'object' || Object.hasOwn(metadata, TEXT_KEY))) {
    throw invalid(`metadata of document ${at}`, `an object with no key ${TEXT_KEY}`, metadata);
  }
  return { ...metadata, [TEXT_KEY]: pageContent };
}

export function fieldsOf(id: string, record: Metadata | undefined): DocumentInterface {
  const { [TEXT_KEY]: text = '', ...metadata } = record ?? {};
  return { id, pageContent: text as string, metadata };
}
