#pragma once

#include "index/snapshot.h"

namespace nbnn {

struct SearchRequest {
  size_t k = 0;
  double radius = INFINITY;
  size_t checks = 0;  // 0 for an adaptive search; Effort::kEverything for an exact one
  double reach = 0;
  SlotMask hidden;
  size_t visible = 0;  // how many slots are not hidden
  bool withoutHidden = false;
};

// The neighbours of consecutive queries, nearest first, with their true distances.
struct Neighbours {
  std::vector<uint32_t> slots;
  std::vector<double> distances;
  std::vector<uint32_t> counts;
  size_t examined = 0;
};

// `queries` are rows. The result comes in parts, in the order of the queries.
std::vector<Neighbours> search(const Snapshot& snapshot, const Matrix& queries,
                               const SearchRequest& request, const Job& job);

}  // namespace nbnn
