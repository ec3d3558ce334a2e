#include "collection/tune.h"

#include <chrono>

#include "collection/build.h"
#include "collection/merge.h"
#include "collection/search.h"

namespace nbnn {
namespace {

constexpr size_t kMostQueries = 2000, kBatchQueries = 4000;
constexpr double kLongestTiming = 0.2;

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

double queriesPerSecond(const State& state, const Matrix& queries, const Job& job) {
  if (state.config.isForBatches != 0) {
    std::vector<uint32_t> rows = countFrom(0, kBatchQueries);
    for (uint32_t& row : rows) row %= queries.count();
    const Matrix batch = queries.gather(rows, job);
    const Stopwatch watch;
    search(state, batch, {10}, {}, job);
    return kBatchQueries / watch.seconds();
  }
  const Stopwatch watch;
  size_t done = 0;
  while (done < queries.count() && watch.seconds() < kLongestTiming)
    search(state, queries.slice(done++, 1), {10}, {}, job);
  return static_cast<double>(done) / watch.seconds();
}

}  // namespace

Candidate tryPlan(const State& state, const Plan& own, double recall, const Matrix& queries,
                  const Job& job) {
  State next = state;
  next.config.recall = recall;
  next.config.checks = 0;
  Entries entries = liveEntries(state.config.space(), state.segments, nullptr, {}, {}, job);
  const size_t size = entries.ids.count();
  require(size > 0, "tune() needs an index that holds vectors");
  next.tuning = {planOf(next.config, own, size), size};

  const Stopwatch watch;
  IndexedVectors vectors = buildAs(next.config, next.tuning.plan, std::move(entries.rows), job);
  const double buildSeconds = watch.seconds();
  Random random(state.config.plan.seed);
  const Matrix given = queries.gather(random.sample(kMostQueries, queries.count()), job);
  const Measurement measured = calibrate(
      vectors, {missesOfSearch(next.config), state.config.plan.seed, given, size - size / 16}, job);
  vectors.calibrations = measured.calibrations;
  if (given.count() > 0) {
    next.tuning.leastReach[0] = measured.calibrations.open.few.reach;
    next.tuning.leastReach[1] = measured.calibrations.open.many.reach;
  }
  const Matrix timed =
      given.count() > 0 ? given : vectors.read(random.sample(kMostQueries, size), job);
  next.segments = {
      makeSegment(std::move(vectors), std::move(entries.ids), entries.documents, {size, 0, 0, 1})};
  next.isTailOpen = false;
  const double speed = queriesPerSecond(next, timed, job);
  return {std::move(next), measured.recall, measured.examined, speed, buildSeconds};
}

}  // namespace nbnn
