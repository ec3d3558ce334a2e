export type { NbnnFilter } from './documents';
export { NbnnVectorStore, type NbnnVectorStoreOptions } from './vector-store';
