#include "query/request.h"

#include <algorithm>
#include <numeric>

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

std::vector<uint32_t> missesOf(const Neighbours& found, const Neighbours& truth) {
  std::vector<uint32_t> misses = truth.counts;
  auto next = found.distances.begin(), end = truth.distances.begin();
  for (size_t query = 0; query < misses.size(); next += found.counts[query++]) {
    end += truth.counts[query];
    // A tie with the last true neighbour is as good as that one.
    if (misses[query] > 0)
      misses[query] -= std::upper_bound(next, next + found.counts[query], end[-1]) - next;
  }
  return misses;
}

double recallOf(const Neighbours& found, const Neighbours& truth) {
  const std::vector<uint32_t> misses = missesOf(found, truth);
  return 1 - std::accumulate(misses.begin(), misses.end(), 0.0) /
                 static_cast<double>(std::max<size_t>(1, truth.distances.size()));
}

}  // namespace nbnn
