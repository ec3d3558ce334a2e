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

Calibrations calibrationsOf(const Config& config, const Tuning& tuning,
                            const IndexedVectors& vectors, size_t firstNew, const Job& job) {
  if (config.checks > 0) return {};
  Calibrations found =
      calibrate(vectors, {missesOfSearch(config), config.plan.seed, {}, firstNew}, job)
          .calibrations;
  if (!holds(tuning, vectors.size()) || tuning.plan.type != vectors.plan.type) return found;
  const auto raise = [](float& reach, float least) {
    reach = reach < 0 || least < 0 ? -1 : std::max(reach, least);
  };
  for (Calibration* calibration : {&found.open, &found.amongHidden}) {
    raise(calibration->few.reach, tuning.leastReach[0]);
    raise(calibration->many.reach, tuning.leastReach[1]);
  }
  return found;
}

// Calibrates the vectors. They are built again as another type if that is no faster than a scan, as
// with noise in many dimensions.
static IndexedVectors settled(const Config& config, const Tuning& tuning, IndexedVectors vectors,
                              const Job& job) {
  const size_t size = vectors.size();
  vectors.calibrations = calibrationsOf(config, tuning, vectors, size - size / 16, job);
  const bool gains = config.checks > 0 || vectors.calibrations.open.few.reach >= 0;
  if (gains || config.plan.type != Config::kAuto || vectors.plan.type == 0) return vectors;
  const Plan plan =
      planOf(config, &structureType(vectors.plan.type) == &kGraph ? "ivf" : "flat", size);
  RowStore rows = vectors.space().lossless()
                      ? RowStore(vectors.space(), vectors.read(countFrom(0, size), job))
                      : vectors.rows;
  vectors.structure = nullptr;
  return settled(config, tuning, buildAs(config, plan, std::move(rows), job), job);
}

IndexedVectors buildChosen(const Config& config, const Tuning& tuning, RowStore rows,
                           const Job& job) {
  const Plan plan = choosePlan(config, tuning, rows.count());
  return settled(config, tuning, buildAs(config, plan, std::move(rows), job), job);
}

bool hasDraft(const Config& config, const Tuning& tuning, size_t size) {
  return config.space().lossless() && size >= kLeastBuilt &&
         structureType(choosePlan(config, tuning, size).type).draft != nullptr;
}

IndexedVectors buildDraft(const Config& config, const Tuning& tuning, RowStore rows,
                          const Job& job) {
  const Plan plan = choosePlan(config, tuning, rows.count());
  const Quantizer quantizer(rows, plan.seed, true, job);
  return {plan,
          quantizer,
          structureType(plan.type).draft(quantizer.codeSpace(), rows.release(job), plan, job),
          RowStore(config.space()),
          {},
          nullptr};
}

IndexedVectors finishDraft(const Config& config, const Tuning& tuning, IndexedVectors draft,
                           const Job& job) {
  draft.structure = draft.structure->finished(job);
  return settled(config, tuning, std::move(draft), job);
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
  vectors.calibrations = calibrationsOf(config, {}, vectors, vectors.size(), job);
  return vectors;
}

size_t mostScanned(const Config& config) {
  return std::max(kLeastCalibrated, exactLimit(config) / 3);
}

}  // namespace nbnn
