export { Container } from './container';
export { decodeContainer, openContainer, openContainerSync } from './read';
export {
  type Contents,
  encodeContainer,
  saveContainer,
  saveContainerSync,
  type Section,
  writeAtomically,
} from './write';
