require('./both-jobs.cjs')({ test, expect }, require('nbnn'));
