export { type DenseSift, denseSift, type DenseSiftOptions } from './dense-sift';
export { type FolderOptions, loadImageFolder } from './folder';
export type { Example, FileExample, ImageSource, Pixels } from './types';
