#pragma once

#include "index/structure.h"

namespace nbnn {

enum class Storage : uint8_t { kExact, kFloat16, kCompact };

// The options of an index, as files hold them. It has no padding.
struct Config {
  static constexpr uint32_t kAuto = UINT32_MAX;

  uint32_t dimensions = 0;
  ValueType dtype = ValueType::kFloat32;
  Metric metric = Metric::kL2;
  Storage storage = Storage::kExact;
  uint8_t isForBatches = 0;
  double recall = 0.95;
  uint64_t checks = 0;  // a default for searches in place of the recall, unless 0
  // Its type and spill may be kAuto, and its other settings 0.
  Plan plan;

  Space space() const { return {dimensions, dtype, metric}; }
  // Bytes are short already.
  Storage rowStorage() const { return dtype == ValueType::kFloat32 ? storage : Storage::kExact; }
};

// What `tune` chose, and for how many vectors. With a size of 0, nothing.
struct Tuning {
  Plan plan;
  uint64_t size = 0;
  // From the caller's own queries, which later calibrations do not have. Negative for a scan.
  float leastReach[2] = {0, 0};
};

void checkConfig(const Config& config);
void checkTuning(const Tuning& tuning);

// Up to this many vectors, a scan is about as fast as anything else.
size_t exactLimit(const Config& config);

// The plan of a type for `size` vectors, with the settings that `own` or else the options fix.
Plan planOf(const Config& config, const Plan& own, size_t size);
Plan planOf(const Config& config, std::string_view type, size_t size);

// A tuning holds until the data has outgrown it.
bool holds(const Tuning& tuning, size_t size);

Plan choosePlan(const Config& config, const Tuning& tuning, size_t size);

// The recall allows some neighbours to be missed. These shares of that may go to each cause.
double missesOfSearch(const Config& config);
double missesOfProjection(const Config& config);
double missesOfStorage(const Config& config);

}  // namespace nbnn
