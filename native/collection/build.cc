#include "collection/build.h"

#include "index/types.h"
#include "query/choose_projection.h"

namespace nbnn {
namespace {

constexpr size_t kLeastBuilt = 64;

}  // namespace

IndexedVectors buildAs(const Config& config, const Plan& plan, RowStore rows, const Job& job) {
  if (plan.type == 0 || rows.count() < kLeastBuilt)
    return IndexedVectors::flat(std::move(rows), job);
  Quantizer quantizer(rows, plan.seed, true, job);
  if (config.recall < 1)
    quantizer.project(chooseProjection(
        rows, quantizer,
        {missesOfProjection(config), plan.seed, &structureType(plan.type) == &kGraph,
         config.rowStorage() == Storage::kCompact},
        job));
  return IndexedVectors::build(std::move(rows), std::move(quantizer), plan, job);
}

Calibration calibrationOf(const Config& config, const Tuning& tuning, const IndexedVectors& vectors,
                          size_t firstNew, const Job& job) {
  if (config.checks > 0) return {};
  Calibration calibration =
      calibrate(vectors, {missesOfSearch(config), config.plan.seed, {}, firstNew}, job).calibration;
  if (!holds(tuning, vectors.size()) || tuning.plan.type != vectors.plan.type) return calibration;
  for (const auto& [reach, least] : {std::pair{&calibration.few.reach, tuning.leastReach[0]},
                                     {&calibration.many.reach, tuning.leastReach[1]}}) {
    *reach = *reach < 0 || least < 0 ? -1 : std::max(*reach, least);
  }
  return calibration;
}

IndexedVectors buildChosen(const Config& config, const Tuning& tuning, RowStore rows,
                           const Job& job) {
  const size_t size = rows.count();
  for (Plan plan = choosePlan(config, tuning, size);;) {
    IndexedVectors vectors = buildAs(config, plan, std::move(rows), job);
    vectors.calibration = calibrationOf(config, tuning, vectors, size - size / 16, job);
    const bool gains = config.checks > 0 || vectors.calibration.few.reach >= 0;
    if (gains || config.plan.type != Config::kAuto || vectors.plan.type == 0) return vectors;
    // It is no faster than a scan, as with noise in many dimensions.
    plan = planOf(config, &structureType(plan.type) == &kGraph ? "ivf" : "flat", size);
    rows = vectors.space().lossless()
               ? RowStore(vectors.space(), vectors.read(countFrom(0, size), job))
               : vectors.rows;
  }
}

IndexedVectors buildInterim(const Config& config, RowStore rows, const Job& job) {
  if (config.plan.type == 0 || config.recall == 1 || rows.count() < mostScanned(config)) {
    return IndexedVectors::flat(std::move(rows), job);
  }
  Config plain = config;
  plain.plan = {.seed = config.plan.seed};
  const Plan plan = planOf(plain, "ivf", rows.count());
  Quantizer quantizer(rows, plan.seed, true, job);
  IndexedVectors vectors = IndexedVectors::build(std::move(rows), std::move(quantizer), plan, job);
  vectors.calibration = calibrationOf(config, {}, vectors, vectors.size(), job);
  return vectors;
}

size_t mostScanned(const Config& config) {
  return std::max(kLeastCalibrated, exactLimit(config) / 3);
}

}  // namespace nbnn
