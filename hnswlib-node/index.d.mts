export * from 'nbnn/hnswlib';
export { default } from 'nbnn/hnswlib';
