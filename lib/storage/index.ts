export { writeAtomically } from './atomic-file';
export { Container } from './container';
export { decodeContainer, openContainer } from './read';
export {
  type Contents,
  encodeContainer,
  releaseContents,
  saveContainer,
  type Section,
} from './write';
