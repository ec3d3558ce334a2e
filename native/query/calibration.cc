#include "query/calibration.h"

#include <deque>
#include <map>
#include <optional>

namespace nbnn {
namespace {

constexpr float kFirstReach = 0.2f, kFirstMargin = 0.1f;
constexpr float kLeastReach = 1e-3f, kLeastMargin = 0.06f, kAmpleReach = 2, kMostSetting = 50;
constexpr double kLeewayByProduct = 0.5;
constexpr float kDearMargin = 1.25f, kLowering = 1.25f, kFirstRaise = 1.1f, kLeastRaised = 0.03f;
constexpr size_t kMostReachesTried = 5, kMostLowered = 2;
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
        truth_(probe_.search(vectors, k, {}, job)) {
    thinCrowds();
    efforts_.resize(truth_.counts.size());
  }

  double leeway() const { return probe_.leeway; }

  Score score(const Calibration::Point& effort) const {
    const std::pair key(effort.reach, effort.margin);
    const auto known = scores_.find(key);
    return known != scores_.end() ? known->second : scores_[key] = measure(effort);
  }

  // More effort does no harm, so what a query missed at other efforts bounds what it misses at
  // this one. Only the queries that this leaves open are searched, a few at a time, until the
  // answer is known.
  bool missesAtMost(double share, const Calibration::Point& effort) const {
    const double allowed = share * static_cast<double>(truth_.distances.size());
    std::vector<std::pair<uint32_t, uint32_t>> bounds(efforts_.size());
    std::vector<uint32_t> open;
    double least = 0, most = 0;
    for (uint32_t query = 0; query < bounds.size(); ++query) {
      const auto [low, high] = bounds[query] = missesBounds(query, effort);
      least += low;
      most += high;
      if (low < high) open.push_back(query);
    }
    const size_t together = efforts_.size() / 3 + 8;
    for (size_t first = 0; least <= allowed && most > allowed; first += together) {
      const auto some = std::span(open).subspan(first, std::min(together, open.size() - first));
      const std::vector<uint32_t> misses =
          missesOf(probe_.only(some).search(vectors_, k_, effort, job_), truthOf(some));
      for (size_t i = 0; i < some.size(); ++i) {
        least += static_cast<double>(misses[i]) - bounds[some[i]].first;
        most += static_cast<double>(misses[i]) - bounds[some[i]].second;
        efforts_[some[i]].emplace_back(effort, misses[i]);
      }
    }
    return most <= allowed;
  }

 private:
  std::pair<uint32_t, uint32_t> missesBounds(size_t query, const Calibration::Point& effort) const {
    uint32_t least = 0, most = truth_.counts[query];
    for (const auto& [tried, misses] : efforts_[query]) {
      if (tried.reach <= effort.reach && tried.margin <= effort.margin)
        most = std::min(most, misses);
      if (tried.reach >= effort.reach && tried.margin >= effort.margin)
        least = std::max(least, misses);
    }
    return {std::min(least, most), most};
  }

  // `queries` ascend.
  Neighbours truthOf(std::span<const uint32_t> queries) const {
    Neighbours some;
    auto next = truth_.distances.begin();
    for (uint32_t query = 0; query < truth_.counts.size(); next += truth_.counts[query++]) {
      if (!std::ranges::binary_search(queries, query)) continue;
      some.counts.push_back(truth_.counts[query]);
      some.distances.insert(some.distances.end(), next, next + truth_.counts[query]);
    }
    return some;
  }

  // Queries among near-copies are dear, and miss nothing. So only a few stay, which cannot make up
  // for much that the others miss.
  void thinCrowds() {
    constexpr double kCrowdRatio = 20;
    constexpr size_t kOthersForEach = 7;
    std::vector<double> radii;
    for (size_t end = 0; const uint32_t count : truth_.counts)
      radii.push_back(count == 0 ? 0 : std::abs(truth_.distances[(end += count) - 1]));
    std::vector<double> sorted = radii;
    std::ranges::sort(sorted);
    const double least = sorted[sorted.size() * 9 / 10] / kCrowdRatio;
    const size_t crowded = std::ranges::lower_bound(sorted, least) - sorted.begin();
    const size_t stride = divideUp(kOthersForEach * crowded, radii.size() - crowded);
    std::vector<uint32_t> kept;
    for (uint32_t query = 0, seen = 0; query < radii.size(); ++query) {
      if (radii[query] >= least || seen++ % stride == 0) kept.push_back(query);
    }
    truth_ = truthOf(kept);
    probe_ = probe_.only(kept);
  }

  Score measure(const Calibration::Point& effort) const {
    const Neighbours found = probe_.search(vectors_, k_, effort, job_);
    const auto queries = static_cast<double>(truth_.counts.size());
    const auto scanned = static_cast<double>(found.work.scans * vectors_.size());
    const double visited = std::max(0.0, static_cast<double>(found.work.examined) - scanned);
    return {recallOf(found, truth_),
            (scanned + visited * vectors_.structure->examineCost()) / queries,
            static_cast<double>(found.work.examined) / queries};
  }

  const IndexedVectors& vectors_;
  Probe probe_;
  size_t k_;
  const Job& job_;
  Neighbours truth_;
  mutable std::map<std::pair<float, float>, Score> scores_;
  // For each query, the efforts that it was searched with, and its misses at each.
  mutable std::vector<std::vector<std::pair<Calibration::Point, uint32_t>>> efforts_;
};

// About the least setting above `failing` that suffices, where more never does harm.
template <typename Suffices>
std::optional<float> leastSetting(float failing, float start, float least, Suffices suffices) {
  float passing = start;
  while (!suffices(passing)) {
    if (passing > kMostSetting) return {};
    failing = passing;
    passing *= kStep;
  }
  for (float step = kStep; passing > std::max(least, failing * kPrecision); step *= kStep) {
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
    const std::optional<float> reach = findReach(few, 10, kFirstReach);
    if (!reach) return result;
    leastMargin_ = marginAlone(few);
    const std::vector<Probe> hard = hardProbes(
        vectors_, ordinary_, ordinary_.queries.count() / 10 + 20, goal_.firstNew, random_, job_);
    auto& [open, amongHidden] = result.calibrations;
    std::tie(open.few, amongHidden.few) = pointsFor(*reach, few, hard, 10);
    if (open.few.reach < 0) return result;
    result.recall = few.score(open.few).recall;
    result.examined = few.score(open.few).examined;

    // A hundred neighbours say more about each query, so fewer queries do.
    const Trial many(vectors_, ordinary_.thinned(ordinary_.queries.count() / 6 + 1), 100, job_);
    if (const std::optional<float> wider = findReach(many, 100, *reach))
      std::tie(open.many, amongHidden.many) = pointsFor(*wider, many, hard, 100);
    return result;
  }

 private:
  double mostCost() const { return affordableCost(vectors_, static_cast<double>(vectors_.size())); }

  bool isByProduct() const { return vectors_.quantizer.codeSpace().metric != Metric::kL2; }

  // Under `ip` the reach is a share of the results' products. Those are small for a topic that the
  // index lacks, but its lists are no narrower. So the margin alone must do for ordinary queries.
  float marginAlone(const Trial& ordinary) const {
    if (!isByProduct()) return 0;
    return leastSetting(
               0, kFirstMargin, kLeastMargin,
               [&](float margin) {
                 return ordinary.missesAtMost(kLeewayByProduct * goal_.misses, {0, margin});
               })
        .value_or(0);
  }

  std::optional<float> findReach(const Trial& trial, size_t k, float start) const {
    // On easy data the recall is met with hardly any reach, which leaves nothing for chance. So the
    // reach also grows for as long as that adds little to the fixed cost of a search.
    const double cheap =
        std::min(1.0, 0.03 / goal_.misses) * std::cbrt(static_cast<double>(k) / 10) *
        static_cast<double>(std::min(vectors_.structure->cheapChecks(), vectors_.size() / 8));
    const std::optional<float> reach = leastSetting(0, start, kLeastReach, [&](float reach) {
      const Score score = trial.score({reach});
      return score.cost > mostCost() ||
             (score.recall >= 1 - goal_.misses && (score.examined >= cheap || reach > kAmpleReach));
    });
    return reach && trial.score({*reach}).cost <= mostCost() ? reach : std::nullopt;
  }

  // The least margin at which every hard probe meets the recall too.
  std::optional<float> findMargin(float reach, const std::deque<Trial>& hard) const {
    std::optional<float> margin = leastMargin_;
    for (const Trial& trial : hard) {
      // Under `ip` every query is far from its neighbours, and they differ more in what they need.
      const double share = isByProduct() ? kLeewayByProduct : trial.leeway();
      const auto suffices = [&](float setting) {
        return trial.missesAtMost(share * goal_.misses, {reach, setting});
      };
      if (margin && !suffices(*margin))
        margin = leastSetting(*margin, std::max(kFirstMargin, *margin * kPrecision * kPrecision),
                              kLeastMargin, suffices);
    }
    return margin;
  }

  // The margin that hard probes need may be dear for ordinary queries. It helps those too, so less
  // reach may do. Or else more reach may spare some of the margin.
  Calibration::Point withMargin(float reach, const Trial& ordinary, const std::deque<Trial>& hard,
                                size_t k) const {
    Calibration::Point best{.cost = static_cast<float>(mostCost())};
    // Returns the margin that goes with the reach.
    const auto attempt = [&](float tried) {
      const std::optional<float> margin = findMargin(tried, hard);
      if (!margin) return INFINITY;
      const Score score = ordinary.score({tried, *margin});
      if (score.cost <= best.cost && (tried >= reach || score.recall >= 1 - goal_.misses))
        best = {tried, *margin, static_cast<float>(score.cost)};
      return *margin;
    };
    const auto isDear = [&] { return best.cost > kDearMargin * ordinary.score({reach}).cost; };
    float margin = attempt(reach), last = reach;
    for (size_t tries = 0; tries < kMostLowered && k == 10 && best.reach == last && isDear();
         ++tries) {
      const float less = last / kLowering;
      if (ordinary.score({less}).cost * kFirstRaise > ordinary.score({last}).cost) break;
      attempt(last = less);
    }

    float raise = kFirstRaise;
    last = reach;
    for (size_t tries = 1; tries < kMostReachesTried && isDear(); ++tries, raise *= kFirstRaise) {
      last = std::max(last * raise, kLeastRaised);
      if (ordinary.score({last}).cost * kFirstRaise > best.cost) break;
      const float before = std::exchange(margin, attempt(last));
      if (tries > 1 && margin >= before) break;
    }
    return best;
  }

  // For searches that hide nothing, and for those that do.
  std::pair<Calibration::Point, Calibration::Point> pointsFor(float reach, const Trial& ordinary,
                                                              const std::vector<Probe>& probes,
                                                              size_t k) const {
    std::deque<Trial> hard;
    const auto pointWith = [&](bool needsHiding) {
      for (const Probe& probe : probes) {
        if (probe.needsHiding != needsHiding) continue;
        hard.emplace_back(vectors_, k == 10 ? probe : probe.thinned(probe.queries.count() / 4 + 1),
                          k, job_);
      }
      return withMargin(reach, ordinary, hard, k);
    };
    const Calibration::Point open = pointWith(false);
    return {open, open.reach < 0 ? open : pointWith(true)};
  }

  const IndexedVectors& vectors_;
  const CalibrationGoal& goal_;
  const Job& job_;
  Random random_;
  Probe ordinary_;
  float leastMargin_ = 0;
};

}  // namespace

Measurement calibrate(const IndexedVectors& vectors, const CalibrationGoal& goal, const Job& job) {
  if (vectors.plan.type == 0 || vectors.size() < kLeastCalibrated || goal.misses <= 0) {
    return {{}, 1, static_cast<double>(vectors.size())};
  }
  return Calibrator(vectors, goal, job).run();
}

}  // namespace nbnn
