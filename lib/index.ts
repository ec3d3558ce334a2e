export * from './classify';
export { type ErrorCode, NbnnError } from './core/errors';
export * from './evaluate';
export * from './images';
export * from './search';
