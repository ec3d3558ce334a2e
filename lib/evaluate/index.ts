export {
  type CompareOptions,
  compareMethods,
  type MethodResult,
  type Seconds,
  type Trial,
} from './compare';
export {
  type ClassResult,
  evaluate,
  type Evaluation,
  type Outcome,
  type Predictor,
} from './evaluate';
export { drawSplits, type Split, type SplitOptions } from './splits';
export {
  sweep,
  type SweepOptions,
  type SweepPoint,
  type SweepValues,
  type Variations,
} from './sweep';
