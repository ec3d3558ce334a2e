import type { AsyncJob, Handle } from './support';

/** Native bytes: aligned memory, or part of a mapped file. */
export type Region = Handle<'region'>;

export interface StorageBinding {
  createRegion(byteLength: number): Region;
  /** Its pages are faulted in off the event loop: one huge page can take milliseconds. */
  createResidentRegion(byteLength: number, job: AsyncJob): Promise<Region>;
  regionLength(region: Region): number;
  sliceRegion(region: Region, offset: number, byteLength: number): Region;
  writeRegion(region: Region, offset: number, source: ArrayBufferView): void;
  readRegion(region: Region, offset: number, target: ArrayBufferView): void;
  mapRegion(path: string): Region;
  /** The first `pages` pages of a file, each checked on first use against the table after them. */
  verifiedPages(file: Region, pages: number, name: string): Region;
  /** Eight bytes for each whole page. */
  checksumPages(pages: Uint8Array, firstPage: number): Uint8Array;
}
