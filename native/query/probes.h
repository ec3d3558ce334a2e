// Queries on which an index measures itself.
#pragma once

#include "core/random.h"
#include "query/search.h"

namespace nbnn {

// Queries, and the slots that are hidden from them.
struct Probe {
  Matrix queries;
  Bitmap hidden;
  // The hidden vectors count as never added, and not as filtered out.
  bool withoutHidden = false;
  // It may miss so many times what the calibration allows.
  double leeway = 1;
  // Only a filter or removals can make a query as hard.
  bool needsHiding = false;

  Probe only(std::span<const uint32_t> chosen) const;
  // With about `count` of the queries.
  Probe thinned(size_t count) const;

  Neighbours search(const IndexedVectors& vectors, size_t k, const Calibration::Point& effort,
                    const Job& job) const;
};

// Stored vectors, each hidden together with those that were added around it.
Probe heldOut(const IndexedVectors& vectors, size_t count, Random& random, const Job& job);

// Kinds of query that are harder than stored vectors. `firstNew` is where recent arrivals begin.
std::vector<Probe> hardProbes(const IndexedVectors& vectors, const Probe& ordinary, size_t count,
                              size_t firstNew, Random& random, const Job& job);

}  // namespace nbnn
