// What nbnn uses of commander and cli-progress. The build replaces this module with a bundle of it
// (scripts/bundle-libraries.ts), so that neither package is installed with nbnn.
export { SingleBar } from 'cli-progress';
export { Command, CommanderError, Option } from 'commander';
