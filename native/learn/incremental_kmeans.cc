#include "learn/incremental_kmeans.h"

#include "codec/codes.h"
#include "core/groups.h"
#include "index/types.h"

namespace nbnn {
namespace {

// Each pass takes this share of the records: those that were nearest to changing their cluster.
constexpr double kPasses[] = {1, 1, 0.4, 0.3, 0.3, 1, 0.3, 0.2, 0.2};
constexpr size_t kLeastBatch = 4096, kBatchPerCluster = 16;
constexpr size_t kGrain = 192;

class Refinement {
 public:
  Refinement(const Space& space, const Matrix& records, Matrix centroids, const Job& job)
      : space_(space),
        records_(records),
        job_(job),
        centroids_(std::move(centroids)),
        assignments_(records.count(), kNoSlot),
        margins_(records.count()),
        sums_(centroids_.count() * space.dimensions),
        sizes_(centroids_.count()) {}

  void pass(double share) {
    std::vector<uint32_t> chosen = countFrom(0, records_.count());
    if (share < 1) {
      const auto end = chosen.begin() + std::llround(share * static_cast<double>(chosen.size()));
      std::ranges::nth_element(
          chosen, end, {}, [&](uint32_t record) { return std::pair(margins_[record], record); });
      chosen.erase(end, chosen.end());
      std::ranges::sort(chosen);
    }
    // Each batch is spread over all the records, which may be in the order of their topics.
    const size_t batches =
        divideUp(chosen.size(), std::max(kLeastBatch, kBatchPerCluster * centroids_.count()));
    for (size_t first = 0; first < batches; ++first) {
      std::vector<uint32_t> batch;
      for (size_t i = first; i < chosen.size(); i += batches) batch.push_back(chosen[i]);
      move(batch, nearestOf(batch));
    }
  }

  std::vector<uint32_t> finish() { return std::move(assignments_); }

 private:
  std::vector<uint32_t> nearestOf(std::span<const uint32_t> batch) {
    const StructurePtr flat = buildFlat(space_, centroids_, job_.serial());
    std::vector<uint32_t> nearest(batch.size());
    parallelRanges(job_, batch.size(), kGrain, [&](size_t first, size_t end) {
      findNearest(*flat, space_, records_.gather(batch.subspan(first, end - first), {}),
                  {Effort::kEverything, 0, 2}, {}, [&](size_t i, std::span<const Key> keys) {
                    requireIntact(!keys.empty(), "vector");
                    nearest[first + i] = slotIn(keys[0]);
                    margins_[batch[first + i]] =
                        static_cast<float>(estimateOf(space_.lossless(), rankIn(keys.back())) -
                                           estimateOf(space_.lossless(), rankIn(keys[0])));
                  });
    });
    return nearest;
  }

  // A cluster that is left empty keeps its centroid.
  void move(std::span<const uint32_t> batch, std::span<const uint32_t> nearest) {
    const Groups<uint32_t> moved(centroids_.count(), [&](auto emit) {
      for (uint32_t i = 0; i < batch.size(); ++i) {
        const uint32_t before = assignments_[batch[i]];
        if (before == nearest[i]) continue;
        emit(nearest[i], i);
        if (before != kNoSlot) emit(before, i);
      }
    });
    const size_t dimensions = space_.dimensions;
    parallelRanges(job_, moved.count(), 32, [&](size_t first, size_t end) {
      std::vector<float> joined(dimensions), left(dimensions), mean(dimensions);
      for (size_t cluster = first; cluster < end; ++cluster) {
        if (moved[cluster].empty()) continue;
        for (const uint32_t i : moved[cluster]) records_.prefetch(batch[i]);
        std::ranges::fill(joined, 0);
        std::ranges::fill(left, 0);
        for (const uint32_t i : moved[cluster]) {
          const bool joins = nearest[i] == cluster;
          codeKernels().accumulate(space_, records_[batch[i]], (joins ? joined : left).data());
          sizes_[cluster] += joins ? 1 : -1;
        }
        double* sums = &sums_[cluster * dimensions];
        const double inverse = 1 / std::max(1.0, sizes_[cluster]);
        for (size_t d = 0; d < dimensions; ++d) {
          sums[d] += static_cast<double>(joined[d]) - left[d];
          mean[d] = static_cast<float>(sums[d] * inverse);
        }
        if (sizes_[cluster] > 0) encodePoint(space_, mean.data(), centroids_.writable(cluster));
      }
    });
    for (size_t i = 0; i < batch.size(); ++i) assignments_[batch[i]] = nearest[i];
  }

  const Space& space_;
  const Matrix& records_;
  const Job& job_;
  Matrix centroids_;
  std::vector<uint32_t> assignments_;
  std::vector<float> margins_;  // between the nearest centroid and the next
  std::vector<double> sums_, sizes_;
};

}  // namespace

std::vector<uint32_t> refineIncrementally(const Space& space, const Matrix& records,
                                          Matrix centroids, const Job& job) {
  Refinement refinement(space, records, std::move(centroids), job);
  for (const double share : kPasses) refinement.pass(share);
  return refinement.finish();
}

}  // namespace nbnn
