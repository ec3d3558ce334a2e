/** Which part of a sharded model this is. */
export interface Shard {
  /** From 0 to `count` − 1. */
  index: number;
  count: number;
}
