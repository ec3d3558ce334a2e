// What nbnn uses of csv-parse and csv-stringify. The build replaces this module with a bundle of it
// (scripts/bundle-libraries.ts), so that neither package is installed with nbnn.
export { type Info, parse as parseStream } from 'csv-parse';
export { parse } from 'csv-parse/sync';
export { stringify } from 'csv-stringify/sync';
