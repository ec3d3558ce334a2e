// What nbnn uses of npyjs. The build replaces this module with a bundle of it
// (scripts/bundle-libraries.ts), so that the package and its HTTP client are not installed with nbnn.
export { float16ToFloat32, parse } from 'npyjs';
