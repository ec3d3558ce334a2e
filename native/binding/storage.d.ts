import type { Handle, NativeJob, Outcome } from './support';

/** Bytes on their way into a file. */
export type NativeSection = Handle<'section'>;

/** Named arrays: those of a file, or the results of a batch. A missing one is empty. */
export type Sections = Handle<'sections'>;

export interface OpenedFile {
  version: number;
  header: string;
  reader: Handle<'reader'>;
}

/** The calls that write a file take their sections, and `readSections` its reader. */
export interface StorageBinding {
  createSection(): NativeSection;
  extendSection(section: NativeSection, bytes: ArrayBufferView): void;
  sectionLength(section: NativeSection): number;
  saveFile<Job extends NativeJob>(
    path: string,
    header: string,
    sections: NativeSection[],
    job: Job,
  ): Outcome<Job, void>;
  encodeFile(
    header: string,
    sections: NativeSection[],
    allocate: (bytes: number) => Buffer,
  ): Buffer;
  /** Writes the bytes as they are, atomically. */
  replaceFile<Job extends NativeJob>(
    path: string,
    bytes: NativeSection,
    job: Job,
  ): Outcome<Job, void>;

  openFile<Job extends NativeJob>(
    path: string,
    mapped: boolean,
    job: Job,
  ): Outcome<Job, OpenedFile>;
  /** The reader points into `bytes`, so its sections must be read at once. */
  openBytes(bytes: Uint8Array): OpenedFile;
  readSections<Job extends NativeJob>(
    reader: OpenedFile['reader'],
    entries: { name: string; bytes: number }[],
    job: Job,
  ): Outcome<Job, Sections>;
  lengthOfSection(sections: Sections, name: string): number;
  copyFromSection(sections: Sections, name: string, offset: number, target: ArrayBufferView): void;
  /** XXH64. */
  checksum(bytes: Uint8Array, seed: number): bigint;
}
