#pragma once

#include "query/search_plan.h"

namespace nbnn {

// Searches one segment, on one thread. `queries` are rows, and each has a radius of its own.
Neighbours searchVectors(const IndexedVectors& vectors, const Scope& scope, const SearchPlan& plan,
                         const Matrix& queries, size_t k, std::span<const double> radii,
                         const Job& job);

// How many queries one thread should search together.
size_t searchGrain(const IndexedVectors& vectors, size_t queries, size_t k, const Job& job);

}  // namespace nbnn
