export { type ErrorCode, NbnnError } from './core/errors';
export * from './images';
export * from './search';
