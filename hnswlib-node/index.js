module.exports = require('nbnn/hnswlib');
