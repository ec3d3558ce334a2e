#include "query/search_plan.h"

namespace nbnn {
namespace {

// The nearest one or two neighbours say too little about how hard a query is.
constexpr size_t kLeastForRadius = 10;
constexpr size_t kMostMeasuredDirectly = 24;
// A copy of more than this share of the records is not worth its memory.
constexpr double kMostCopied = 0.25;
// Calibration hides no more than the rest, so it says nothing of a query that has lost more of its
// surroundings.
constexpr double kLeastCalibratedShare = 0.85;

size_t budgetFor(const IndexedVectors& vectors, double scanned) {
  return static_cast<size_t>(affordableCost(vectors, scanned) / vectors.structure->examineCost());
}

}  // namespace

double affordableCost(const IndexedVectors& vectors, double scanned) {
  // Scanning so many bytes takes a few tens of microseconds, which are not worth saving.
  constexpr double kCheapBytes = 3 << 19;
  return std::max(0.8 * scanned,
                  kCheapBytes / static_cast<double>(vectors.quantizer.codeSpace().dimensions + 16));
}

SearchPlan planEffort(const IndexedVectors& vectors, size_t k, const Calibration::Point& point) {
  SearchPlan plan;
  const bool scans = point.reach < 0;
  // Beside a scan exactness costs next to nothing, but for the loose bound of a projection.
  plan.exact = scans && !vectors.quantizer.isProjected();
  plan.path = scans ? SearchPlan::Path::kScan : SearchPlan::Path::kStructure;
  plan.effort = {0, point.reach, scans ? k : std::max(k, kLeastForRadius), point.margin,
                 budgetFor(vectors, static_cast<double>(vectors.size()))};
  return plan;
}

SearchPlan planSearch(const IndexedVectors& vectors, const Scope& scope, const Request& request,
                      size_t queries) {
  const auto size = static_cast<double>(vectors.size());
  const double admitted = scope.selection ? static_cast<double>(scope.selection->count()) : size;
  const double admittedShare = admitted / size,
               liveShare = 1 - static_cast<double>(scope.removedCount) / size;
  const bool hasRadius = request.radius != INFINITY;

  const size_t k = std::min(request.k, request.assured);
  const bool hides = scope.selection != nullptr || scope.removedCount > 0;
  Calibration::Point point =
      (hides ? vectors.calibrations.amongHidden : vectors.calibrations.open).at(k, hasRadius);
  if (request.checks > 0 || request.reach >= 0) {
    // A budget of checks counts the vectors that pass the filter.
    const double checks = std::ceil(static_cast<double>(request.checks) / admittedShare);
    const double cost = request.checks > 0
                            ? static_cast<double>(request.checks) * vectors.structure->examineCost()
                        : point.reach < 0 ? 16 * std::sqrt(size)
                                          : point.cost;
    point = {checks >= size ? -1 : static_cast<float>(std::max(0.0, request.reach)), 0,
             static_cast<float>(cost)};
  }
  if (vectors.plan.type == 0) point = {};
  SearchPlan plan = planEffort(vectors, k, point);
  plan.exact = plan.exact || request.checks >= vectors.size();
  plan.effort.bounded = hasRadius;
  plan.effort.visibleShare = admittedShare * liveShare;
  if (request.checks == 0 && request.reach < 0 && plan.effort.visibleShare < kLeastCalibratedShare)
    plan.effort.leastNearShare = plan.effort.visibleShare / 2;

  double scanned = size;
  if (scope.selection) {
    const double copying = scope.selection->isInUse(queries)
                               ? 0
                               : vectors.structure->readCost() / static_cast<double>(queries);
    plan.scansSelection = admittedShare <= kMostCopied && admitted * (1 + copying) < size;
    if (plan.scansSelection) scanned = admitted * (1 + copying);
    if (admitted <= kMostMeasuredDirectly && !vectors.space().lossless()) {
      plan.path = SearchPlan::Path::kRowsAlone;
    }
  }
  if (plan.path != SearchPlan::Path::kStructure) return plan;

  // The cost of a search grows a little more slowly than the number of vectors that it must pass.
  if (scope.selection && point.cost / std::pow(admittedShare, 0.75) > scanned) {
    plan.path = SearchPlan::Path::kScan;
    plan.exact = !vectors.quantizer.isProjected();
  }
  plan.effort.budget = budgetFor(vectors, scanned);
  if (request.checks > 0) {
    plan.effort.checks =
        static_cast<size_t>(std::ceil(static_cast<double>(request.checks) / admittedShare));
    plan.effort.budget = Effort::kEverything;
    if (request.reach <= 0) plan.effort.wanted = request.k;
  }
  return plan;
}

}  // namespace nbnn
