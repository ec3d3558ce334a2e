#include "query/calibration.h"

#include <optional>

namespace nbnn {
namespace {

constexpr float kFirstReach = 0.2f, kFirstMargin = 0.1f;
constexpr float kLeastSetting = 1e-4f, kAmpleReach = 2, kMostSetting = 50;
constexpr float kStep = 1.5f, kPrecision = 1.06f;

struct Score {
  double recall, cost, examined;
};

// Searches a probe at one effort after another, and scores that against an exact search.
class Trial {
 public:
  Trial(const IndexedVectors& vectors, Probe probe, size_t k, const Job& job)
      : vectors_(vectors),
        probe_(std::move(probe)),
        k_(k),
        job_(job),
        truth_(probe_.search(vectors, k, {}, job)) {}

  Score score(const Calibration::Point& effort) const {
    const Neighbours found = probe_.search(vectors_, k_, effort, job_);
    const auto queries = static_cast<double>(truth_.counts.size());
    const auto scanned = static_cast<double>(found.work.scans * vectors_.size());
    const double visited = std::max(0.0, static_cast<double>(found.work.examined) - scanned);
    return {recallOf(found, truth_),
            (scanned + visited * vectors_.structure->examineCost()) / queries,
            static_cast<double>(found.work.examined) / queries};
  }

 private:
  const IndexedVectors& vectors_;
  Probe probe_;
  size_t k_;
  const Job& job_;
  Neighbours truth_;
};

// About the least setting above `failing` that suffices, where more never does harm.
template <typename Suffices>
std::optional<float> leastSetting(float failing, float start, Suffices suffices) {
  float passing = start;
  while (!suffices(passing)) {
    if (passing > kMostSetting) return {};
    failing = passing;
    passing *= kStep;
  }
  for (float step = kStep; passing > std::max(kLeastSetting, failing * kPrecision); step *= kStep) {
    const float setting = failing > 0 ? std::sqrt(failing * passing) : passing / step;
    (suffices(setting) ? passing : failing) = setting;
  }
  return passing;
}

class Calibrator {
 public:
  Calibrator(const IndexedVectors& vectors, const CalibrationGoal& goal, const Job& job)
      : vectors_(vectors), goal_(goal), job_(job), random_(goal.seed, vectors.size()) {
    const auto count = static_cast<size_t>(std::clamp(9 / goal.misses, 600.0, 2000.0));
    ordinary_ =
        goal.queries.count() > 0 ? Probe{goal.queries, {}} : heldOut(vectors, count, random_, job);
  }

  Measurement run() {
    Measurement result{{}, 1, static_cast<double>(vectors_.size())};
    const Trial few(vectors_, ordinary_, 10, job_);
    Calibration::Point point = findReach(few, 10, kFirstReach);
    if (point.reach < 0) return result;
    const std::vector<Probe> hard = hardProbes(
        vectors_, ordinary_, ordinary_.queries.count() / 10 + 20, goal_.firstNew, random_, job_);
    const Score score = addMargin(point, few, hard, 10);
    if (point.reach < 0) return result;
    result = {{point, {}}, score.recall, score.examined};

    // A hundred neighbours say more about each query, so fewer queries do.
    const Trial many(vectors_, ordinary_.thinned(ordinary_.queries.count() / 6 + 1), 100, job_);
    result.calibration.many = findReach(many, 100, point.reach);
    if (result.calibration.many.reach >= 0) addMargin(result.calibration.many, many, hard, 100);
    return result;
  }

 private:
  double mostCost() const { return affordableCost(vectors_, static_cast<double>(vectors_.size())); }

  Calibration::Point findReach(const Trial& trial, size_t k, float start) const {
    // On easy data the recall is met with hardly any reach, which leaves nothing for chance. So the
    // reach also grows for as long as that adds little to the fixed cost of a search.
    const double cheap = std::min(1.0, 0.03 / goal_.misses) *
                         std::cbrt(static_cast<double>(k) / 10) *
                         std::min(2200 / std::sqrt(vectors_.structure->examineCost()),
                                  static_cast<double>(vectors_.size()) / 8);
    const std::optional<float> reach = leastSetting(0, start, [&](float reach) {
      const Score score = trial.score({reach});
      return score.cost > mostCost() ||
             (score.recall >= 1 - goal_.misses && (score.examined >= cheap || reach > kAmpleReach));
    });
    if (!reach) return {};
    const Score score = trial.score({*reach});
    if (score.cost > mostCost() || score.recall < 1 - goal_.misses) return {};
    return {*reach};
  }

  // Raises the margin until every hard probe meets the recall too.
  Score addMargin(Calibration::Point& point, const Trial& ordinary, const std::vector<Probe>& hard,
                  size_t k) const {
    std::optional<float> margin = 0;
    for (const Probe& probe : hard) {
      const Trial trial(vectors_, k == 10 ? probe : probe.thinned(probe.queries.count() / 4 + 1), k,
                        job_);
      const auto suffices = [&](float setting) {
        return trial.score({point.reach, setting}).recall >= 1 - goal_.misses;
      };
      if (!suffices(*margin))
        margin = leastSetting(*margin, std::max(kFirstMargin, *margin * kPrecision * kPrecision),
                              suffices);
      if (!margin) break;
    }
    point.margin = margin.value_or(0);
    const Score score = ordinary.score(point);
    point.cost = static_cast<float>(score.cost);
    if (!margin || score.cost > mostCost()) point = {};
    return score;
  }

  const IndexedVectors& vectors_;
  const CalibrationGoal& goal_;
  const Job& job_;
  Random random_;
  Probe ordinary_;
};

}  // namespace

Measurement calibrate(const IndexedVectors& vectors, const CalibrationGoal& goal, const Job& job) {
  if (vectors.plan.type == 0 || vectors.size() < kLeastCalibrated || goal.misses <= 0) {
    return {{}, 1, static_cast<double>(vectors.size())};
  }
  return Calibrator(vectors, goal, job).run();
}

}  // namespace nbnn
