// The native half of `tune`: builds a candidate, finds the effort that meets the recall, and times
// it.
#pragma once

#include "collection/state.h"

namespace nbnn {

struct Candidate {
  // The index as it would be with this plan.
  State state;
  double recall, examined, queriesPerSecond, buildSeconds;
};

// Without `queries`, stored vectors are held out.
Candidate tryPlan(const State& state, const Plan& plan, double recall, const Matrix& queries,
                  const Job& job);

}  // namespace nbnn
