export { writeAtomically } from './atomic-file';
export { Container } from './container';
export { decodeContainer, openContainer, openContainerSync } from './read';
export {
  type Contents,
  encodeContainer,
  releaseContents,
  saveContainer,
  saveContainerSync,
  type Section,
} from './write';
