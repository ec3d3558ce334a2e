export type LearnBinding = object;
