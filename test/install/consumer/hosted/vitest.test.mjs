import * as nbnn from 'nbnn';
import { expect, test } from 'vitest';
import bothJobs from './both-jobs.cjs';

bothJobs({ test, expect }, nbnn);
