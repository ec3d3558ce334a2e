import { resolve } from 'node:path';
import type { Picture } from './picture';
import { groupBy } from './statistics';

/** An image that a model has learned. */
export interface TrainingImage {
  /** Its path, or a name made from its fingerprint. Files of release 0.1.0 hold none. */
  name: string;
  label: string;
  fingerprint: string;
  /** For finding its copies. Empty in a loaded model that cannot change. */
  thumbnail: Int8Array;
}

/** A training image as callers see it. */
export interface LabelledImage {
  /** The path as it was given, or a name such as `image:0f3c…` for a Buffer or raw pixels. */
  image: string;
  label: string;
}

/** What a model keeps of an image, without what holds on to its pixels. */
export function remembered({ name, label, fingerprint, thumbnail }: TrainingImage): TrainingImage {
  return { name, label, fingerprint, thumbnail };
}

/** The images of a model, in the order in which its classifier numbers them. */
export class TrainingImages {
  readonly #byFingerprint: Map<string, number[]>;
  #byPath: Map<string, number[]> | undefined;

  constructor(readonly all: readonly TrainingImage[] = []) {
    this.#byFingerprint = groupBy(all.keys(), (image) => all[image].fingerprint);
  }

  /** The name and label of an image. */
  at(image: number): LabelledImage {
    return { image: this.all[image].name, label: this.all[image].label };
  }

  /** The images with these very pixels. */
  showing({ fingerprint, greyFingerprint }: Picture): number[] {
    return this.#byFingerprint.get(fingerprint) ?? this.#byFingerprint.get(greyFingerprint) ?? [];
  }

  /** The images of a name, however its path is spelled. */
  named(name: string): number[] {
    this.#byPath ??= groupBy(this.all.keys(), (image) => resolve(this.all[image].name));
    return this.#byPath.get(resolve(name)) ?? [];
  }
}
