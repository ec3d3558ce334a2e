#include "query/search.h"

#include <algorithm>
#include <cmath>

#include "check.h"
#include "core/random.h"
#include "index/types.h"
#include "store/rows.h"

using namespace nbnn;

namespace {

constexpr size_t kNeighbours = 10, kQueries = 13;
const Job kJob{2};

struct Vectors {
  // Includes the extreme bytes, on which a saturating instruction would fail.
  Vectors(const Space& space, size_t count, Random& random) : rows(count, space.rowBytes()) {
    const double lowest = space.type == ValueType::kUint8 ? 0 : -128;
    for (size_t i = 0; i < count * space.dimensions; ++i) {
      const double spread = i % space.dimensions < 6 ? 300 : 30;
      const double value = std::clamp(std::round(128 + spread * (random.unit() - 0.5)), 0.0, 255.0);
      values.push_back(value + lowest == 0 ? 1 : value + lowest);
    }
    CHECK(!writeRows<double>(space, values, rows, 0));
  }

  std::vector<double> values;
  Matrix rows;
};

double plainDistance(const Space& space, const double* a, const double* b) {
  double dot = 0, aa = 0, bb = 0;
  for (size_t i = 0; i < space.dimensions; ++i) {
    dot += a[i] * b[i];
    aa += a[i] * a[i];
    bb += b[i] * b[i];
  }
  if (space.metric == Metric::kL2) return aa + bb - 2 * dot;
  return space.metric == Metric::kCosine ? 1 - dot / std::sqrt(aa * bb) : 1 - dot;
}

double recallOf(const Space& space, const char* type, size_t count, size_t checks) {
  Random random(space.dimensions);
  const Vectors stored(space, count, random), queries(space, kQueries, random);
  const Plan plan{
      structureNumber(type), 16, 3, 32, 16, static_cast<uint32_t>(space.dimensions % 2 * 50)};
  const auto part = [&](size_t first, size_t rows) {
    return RowStore(space, stored.rows.slice(first, rows));
  };
  const IndexedVectors vectors =
      IndexedVectors::build(part(0, count - 60), {part(0, count - 60), 0, true, kJob}, plan, kJob)
          .extended(part(count - 60, 39), kJob)
          .extended(part(count - 21, 21), kJob);
  SearchPlan how = planSearch(vectors, {}, {kNeighbours, INFINITY, checks, 0.7}, kQueries);
  // So few vectors would soon be handed to a scan.
  how.effort.budget = Effort::kEverything;
  const Neighbours found = searchVectors(vectors, {}, how, queries.rows, kNeighbours,
                                         std::vector<double>(kQueries, INFINITY), {});
  CHECK(found.work.scans == 0);
  CHECK(found.slots.size() == kQueries * kNeighbours);

  size_t hits = 0;
  for (size_t query = 0; query < kQueries; ++query) {
    std::vector<double> distances(count);
    for (size_t slot = 0; slot < count; ++slot) {
      distances[slot] = plainDistance(space, &queries.values[query * space.dimensions],
                                      &stored.values[slot * space.dimensions]);
    }
    std::vector<double> sorted = distances;
    std::ranges::sort(sorted);
    for (size_t i = query * kNeighbours; i < (query + 1) * kNeighbours; ++i) {
      CHECK(std::abs(found.distances[i] - distances[found.slots[i]]) < 1e-9);
      hits += found.distances[i] < sorted[kNeighbours - 1] + 1e-9 ? 1 : 0;
    }
  }
  return static_cast<double>(hits) / (kQueries * kNeighbours);
}

}  // namespace

TEST(exactSearchMatchesBruteForce) {
  for (const size_t dimensions : {1, 5, 56, 64, 131}) {
    for (const ValueType type : {ValueType::kFloat32, ValueType::kUint8, ValueType::kInt8}) {
      for (const Metric metric : {Metric::kL2, Metric::kCosine, Metric::kInnerProduct}) {
        CHECK(recallOf({dimensions, type, metric}, "flat", 200, Effort::kEverything) == 1);
      }
    }
  }
}

TEST(approximateSearchFindsMostNeighbours) {
  for (const char* structure : {"kdforest", "ivf", "graph"}) {
    for (const ValueType type : {ValueType::kFloat32, ValueType::kUint8}) {
      CHECK(recallOf({70, type}, structure, 1000, 0) > 0.95);
    }
  }
}
