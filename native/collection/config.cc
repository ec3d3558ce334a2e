#include "collection/config.h"

#include "index/kd_tree.h"
#include "index/types.h"

namespace nbnn {
namespace {

constexpr size_t kTuningGrowth = 4;
// Up to here, lists are faster than a graph even for one query.
constexpr size_t kMostDimensionsForLists = 32;

// The usual links would take as much room as the codes.
constexpr uint32_t kCompactDegree = 16;

void checkPlan(const Plan& plan) {
  if (plan.type != Config::kAuto) structureType(plan.type);
  requireIntact(plan.lists <= 1 << 20 && plan.trees <= kMostKdTrees && plan.leafSize <= 1 << 20 &&
                    (plan.degree == 0 || (plan.degree >= 4 && plan.degree <= 128)) &&
                    (plan.spill <= 100 || plan.spill == Config::kAuto) &&
                    plan.seed < uint64_t{1} << 53,
                "settings");
}

// Beside floats the copies take little room. Among bytes they pay only where the lists are long.
uint32_t usualSpill(const Config& config, size_t size) {
  if (config.metric == Metric::kInnerProduct || config.dimensions <= kMostDimensionsForLists ||
      config.rowStorage() == Storage::kCompact) {
    return 0;
  }
  if (config.dtype == ValueType::kFloat32) return 50;
  return size > 200'000 ? 50 : 0;
}

}  // namespace

void checkConfig(const Config& config) {
  requireIntact(config.dimensions > 0 && config.dimensions <= kMaxDimensions &&
                    config.dtype <= ValueType::kInt8 && config.metric <= Metric::kInnerProduct &&
                    config.storage <= Storage::kCompact && config.recall > 0 &&
                    config.recall <= 1 && config.checks <= kMaxSlots,
                "options");
  checkPlan(config.plan);
}

void checkTuning(const Tuning& tuning) {
  checkPlan(tuning.plan);
  requireIntact(
      tuning.plan.type != Config::kAuto && tuning.size <= kMaxSlots &&
          std::ranges::all_of(tuning.leastReach, [](float reach) { return std::abs(reach) < 1e6; }),
      "tuning");
}

size_t exactLimit(const Config& config) {
  return std::clamp<size_t>((1 << 21) / config.dimensions, 2048, 20'000);
}

Plan planOf(const Config& config, const Plan& own, size_t size) {
  Plan given = config.plan;
  for (const auto setting : {&Plan::lists, &Plan::trees, &Plan::leafSize, &Plan::degree}) {
    if (own.*setting > 0) given.*setting = own.*setting;
  }
  if (own.spill != Config::kAuto) given.spill = own.spill;
  if (given.spill == Config::kAuto) given.spill = usualSpill(config, size);
  if (given.degree == 0 && config.rowStorage() == Storage::kCompact) given.degree = kCompactDegree;
  Plan plan = structureType(own.type).complete(given, size);
  plan.type = own.type;
  plan.seed = config.plan.seed;
  return plan;
}

Plan planOf(const Config& config, std::string_view type, size_t size) {
  return planOf(config, Plan{.type = structureNumber(type), .spill = Config::kAuto}, size);
}

bool holds(const Tuning& tuning, size_t size) {
  return tuning.size > 0 && size <= kTuningGrowth * tuning.size;
}

Plan choosePlan(const Config& config, const Tuning& tuning, size_t size) {
  if (holds(tuning, size)) return planOf(config, tuning.plan, size);
  if (config.plan.type != Config::kAuto) return planOf(config, config.plan, size);
  if (size <= exactLimit(config) || config.recall == 1) return planOf(config, "flat", size);
  const bool walks = config.isForBatches == 0 && config.dimensions > kMostDimensionsForLists;
  return planOf(config, walks ? "graph" : "ivf", size);
}

// The rest is for chance, and for queries that are harder than any probe.
double missesOfSearch(const Config& config) {
  return (1 - config.recall) * (config.rowStorage() == Storage::kCompact ? 0.4 : 0.6);
}

// A search is calibrated on the projected records, so this is part of its share.
double missesOfProjection(const Config& config) { return (1 - config.recall) * 0.15; }

double missesOfStorage(const Config& config) { return (1 - config.recall) * 0.45; }

}  // namespace nbnn
