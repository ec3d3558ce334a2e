// Finds the least effort that meets a recall, by searching the index itself.
#pragma once

#include "query/probes.h"

namespace nbnn {

// A smaller segment is simply scanned.
constexpr size_t kLeastCalibrated = 1500;

struct CalibrationGoal {
  double misses;  // the share of true neighbours that the searches of a probe may miss
  uint64_t seed;
  Matrix queries;  // the caller's own, if there are any
  size_t firstNew;
};

struct Measurement {
  Calibrations calibrations;
  // Of ordinary queries at k = 10.
  double recall = 1;
  double examined = 0;
};

Measurement calibrate(const IndexedVectors& vectors, const CalibrationGoal& goal, const Job& job);

}  // namespace nbnn
