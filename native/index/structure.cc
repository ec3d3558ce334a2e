#include "index/structure.h"

namespace nbnn {

size_t batchGrain(size_t queries, size_t bytesEach, size_t indexBytes, const Job& job) {
  // A batch should stay in the cache, but each one reads most of the index from memory.
  const size_t batchBytes = std::clamp<size_t>(indexBytes / 8, 12 << 20, 128 << 20);
  constexpr size_t kWorthAThread = 6;
  const size_t largest = std::max(kWorthAThread, batchBytes / (bytesEach + sizeof(Collector)));
  const size_t batches = roundUp(std::max<size_t>(1, divideUp(queries, largest)), job.threads);
  return std::max(kWorthAThread, divideUp(queries, batches));
}

void findNearest(const Structure& structure, const Space& space, const Matrix& queries,
                 const Effort& effort, const Job& job,
                 const std::function<void(size_t, std::span<const Key>)>& found) {
  const Scan scan(space.geometric(), structure.size());
  const size_t bytesEach = queries.stride() + roundUp(effort.wanted * sizeof(Key), kCacheLine);
  // Neighbours in memory are mostly neighbours in space here, so small batches share cells too.
  const size_t grain = std::min<size_t>(8192, batchGrain(queries.count(), bytesEach, 0, job));
  parallelRanges(job, queries.count(), grain, [&](size_t first, size_t end) {
    Collectors collectors(end - first, effort.wanted);
    for (size_t i = first; i < end; ++i) {
      collectors.start(i - first, scanKernels().prepare(scan, queries[i]));
    }
    structure.search(scan, collectors.all(), effort, job);
    for (size_t i = first; i < end; ++i) found(i, collectors[i - first].list.keys());
  });
}

}  // namespace nbnn
