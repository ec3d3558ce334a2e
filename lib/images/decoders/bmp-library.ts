// What nbnn uses of bmp-ts. The build replaces this module with a bundle of it
// (scripts/bundle-libraries.ts), so that the package is not installed with nbnn.
export { decode } from 'bmp-ts';
