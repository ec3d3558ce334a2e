export type FeaturesBinding = object;
