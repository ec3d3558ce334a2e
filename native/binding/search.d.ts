export type SearchBinding = object;
