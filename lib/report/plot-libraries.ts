// What reports use of Observable Plot and linkedom. The build replaces this module with a bundle of
// it (scripts/bundle-libraries.ts), so that neither package is installed with nbnn.
export { axisX, cell, cellX, cellY, dot, frame, line, plot, ruleX, text } from '@observablehq/plot';
export { parseHTML } from 'linkedom';
