const { VectorIndex } = require('nbnn');

const index = new VectorIndex({ dimensions: 2 });
index.addSync(Float32Array.of(0, 0, 3, 4), ['origin', 'far']);
const { ids, distances } = index.search([3, 3], 1);
console.log(ids[0], distances[0]);
