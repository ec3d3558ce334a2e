// What nbnn uses of proper-lockfile. The build replaces this module with a bundle of it
// (scripts/bundle-libraries.ts), so that the package is not installed with nbnn.
export { lock } from 'proper-lockfile';
