#include "query/request.h"

#include <algorithm>

namespace nbnn {

Neighbours joined(std::span<Neighbours> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  Neighbours all;
  for (Neighbours& part : parts) {
    all.slots.insert(all.slots.end(), part.slots.begin(), part.slots.end());
    all.distances.insert(all.distances.end(), part.distances.begin(), part.distances.end());
    all.counts.insert(all.counts.end(), part.counts.begin(), part.counts.end());
    all.work += part.work;
    part = {};
  }
  return all;
}

double recallOf(const Neighbours& found, const Neighbours& truth) {
  size_t hits = 0;
  auto next = found.distances.begin(), end = truth.distances.begin();
  for (size_t query = 0; query < truth.counts.size(); next += found.counts[query++]) {
    end += truth.counts[query];
    // A tie with the last true neighbour is as good as that one.
    if (truth.counts[query] > 0)
      hits += std::upper_bound(next, next + found.counts[query], end[-1]) - next;
  }
  return truth.distances.empty()
             ? 1
             : static_cast<double>(hits) / static_cast<double>(truth.distances.size());
}

}  // namespace nbnn
