#include "learn/kmeans.h"

#include <cmath>
#include <numeric>

#include "codec/codes.h"
#include "core/groups.h"
#include "core/random.h"
#include "index/types.h"
#include "learn/incremental_kmeans.h"

namespace nbnn {
namespace {

constexpr size_t kSamplePerCluster = 64;
constexpr size_t kMostInOneLevel = 64;
constexpr size_t kLevelIterations = 8;
constexpr size_t kJointIterations = 3;
constexpr size_t kPolishingSample = 160;  // for each cluster
constexpr size_t kPolishingIterations = 3;
// Above this, comparing the sample with every centroid costs more than the rest of a build.
constexpr size_t kMostRefinedJointly = 4096;

// For each record, its nearest centroid and how far that is.
std::vector<Key> nearestCentroids(const Space& space, const Matrix& centroids,
                                  const Matrix& records, const Job& job) {
  std::vector<Key> nearest(records.count());
  findNearest(*buildFlat(space, centroids, job.serial()), space, records, {Effort::kEverything},
              job, [&](size_t record, std::span<const Key> keys) {
                requireIntact(!keys.empty(), "vector");
                nearest[record] = keys[0];
              });
  return nearest;
}

// An empty cluster takes a record at random, the likelier the further it is from its centroid.
void refillEmpty(const Space& space, const std::vector<Key>& nearest, size_t clusters,
                 std::vector<uint32_t>& assignments, Random& random) {
  std::vector<uint32_t> sizes(clusters);
  for (const uint32_t cluster : assignments) ++sizes[cluster];
  if (std::find(sizes.begin(), sizes.end(), 0) == sizes.end()) return;

  std::vector<double> cumulative(nearest.size());
  double total = 0;
  for (size_t i = 0; i < nearest.size(); ++i) {
    cumulative[i] = total += estimateOf(space.lossless(), rankIn(nearest[i]));
  }
  for (size_t cluster = 0; cluster < clusters; ++cluster) {
    if (sizes[cluster] > 0) continue;
    const size_t record =
        std::upper_bound(cumulative.begin(), cumulative.end(), random.unit() * total) -
        cumulative.begin();
    if (record == nearest.size() || sizes[assignments[record]] == 1) continue;
    --sizes[assignments[record]];
    sizes[assignments[record] = cluster] = 1;
  }
}

// An empty cluster keeps its centroid.
void moveToMeans(const Space& space, const Matrix& records, Clustering& state, const Job& job) {
  const Groups<uint32_t> groups = groupByLabel(state.assignments, state.centroids.count());
  const auto accumulate = codeKernels().accumulate;
  parallelRanges(job, groups.count(), 8, [&](size_t first, size_t end) {
    for (size_t cluster = first; cluster < end; ++cluster) {
      const std::span<const uint32_t> members = groups[cluster];
      if (members.empty()) continue;
      const std::span mean(&state.means[cluster * space.dimensions], space.dimensions);
      std::fill(mean.begin(), mean.end(), 0);
      for (size_t i = 0; i < members.size(); ++i) {
        if (i + 8 < members.size()) records.prefetch(members[i + 8]);
        accumulate(space, records[members[i]], mean.data());
      }
      for (float& value : mean) value /= static_cast<float>(members.size());
      encodePoint(space, mean.data(), state.centroids.writable(cluster));
    }
  });
}

void dropEmpty(const Space& space, Clustering& state) {
  const Groups<uint32_t> groups = groupByLabel(state.assignments, state.centroids.count());
  std::vector<uint32_t> kept;
  std::vector<float> means;
  for (size_t cluster = 0; cluster < groups.count(); ++cluster) {
    if (groups[cluster].empty()) continue;
    for (const uint32_t record : groups[cluster]) state.assignments[record] = kept.size();
    const float* mean = &state.means[cluster * space.dimensions];
    means.insert(means.end(), mean, mean + space.dimensions);
    kept.push_back(cluster);
  }
  state.means = std::move(means);
  state.centroids = state.centroids.gather(kept, {});
}

// The largest inner products are those of the longest vectors, so these need the finest clusters.
// A record is drawn, perhaps several times, in proportion to its squared length.
std::vector<uint32_t> sampleByLength(const Space& space, const Matrix& records, size_t count,
                                     Random& random) {
  constexpr float kHeaviest = 200;  // in code units, where the median length is 1
  const Scan scan(space, 0);
  std::vector<double> cumulative(records.count());
  double total = 0;
  for (size_t i = 0; i < records.count(); ++i) {
    cumulative[i] = total += std::min(kHeaviest, scanKernels().prepare(scan, records[i]).norm);
  }
  std::vector<uint32_t> chosen(std::min(count, records.count()));
  const double offset = random.unit(), stride = total / static_cast<double>(chosen.size());
  for (size_t i = 0; i < chosen.size(); ++i) {
    const double position = (static_cast<double>(i) + offset) * stride;
    chosen[i] =
        std::upper_bound(cumulative.begin(), cumulative.end() - 1, position) - cumulative.begin();
  }
  return chosen;
}

Matrix drawSample(const Space& space, const Matrix& records, size_t count, Random& random,
                  const Job& job) {
  if (space.metric == Metric::kInnerProduct) {
    return records.gather(sampleByLength(space, records, count, random), job);
  }
  return count < records.count() ? records.gather(random.sample(count, records.count()), job)
                                 : records;
}

// Lloyd's algorithm. `centroids` is overwritten.
Clustering refine(const Space& space, const Matrix& records, const Matrix& centroids,
                  size_t iterations, Random& random, const Job& job) {
  Clustering state{std::vector<float>(centroids.count() * space.dimensions), centroids, {}};
  for (size_t iteration = 1; iteration <= iterations; ++iteration) {
    const std::vector<Key> nearest = nearestCentroids(space, state.centroids, records, job);
    std::vector<uint32_t> assignments(nearest.size());
    std::transform(nearest.begin(), nearest.end(), assignments.begin(), slotIn);
    if (iteration < iterations) refillEmpty(space, nearest, centroids.count(), assignments, random);
    if (assignments == state.assignments) break;
    state.assignments = std::move(assignments);
    moveToMeans(space, records, state, job);
  }
  dropEmpty(space, state);
  return state;
}

// Greedy k-means++ (Arthur and Vassilvitskii, 2007): a few records are drawn, the likelier the
// further they are from the centroids so far, and the one that lowers the error most is the next.
Matrix spreadCentroids(const Space& space, const Matrix& records, size_t clusters, Random& random,
                       const Job& job) {
  constexpr size_t kGrain = 512;
  const size_t trials = clusters <= 256 ? 2 + std::bit_width(clusters) : 2;
  const Matrix sample = drawSample(
      space, records, std::max(std::clamp<size_t>(16 * clusters, 2048, 4096), 4 * clusters), random,
      job);
  const size_t count = sample.count(), pieces = divideUp(count, kGrain);
  const Scan scan(space, 0);
  std::vector<const uint8_t*> pointers(count);
  for (size_t i = 0; i < count; ++i) pointers[i] = sample[i];
  std::vector<double> errors(count, INFINITY), cumulative(count), totals(pieces * trials);
  std::vector<Rank> ranks(trials * count);
  std::vector<uint32_t> chosen, drawn(trials, random.below(count));
  const auto errorAfter = [&](size_t trial, size_t i) {
    return std::min<double>(errors[i], estimateOf(space.lossless(), ranks[trial * count + i]));
  };
  while (chosen.size() < clusters) {
    const bool isLong = count * trials * space.dimensions > size_t{1} << 23;
    parallelRanges(isLong ? job : job.serial(), count, kGrain, [&](size_t first, size_t end) {
      for (size_t trial = 0; trial < trials; ++trial) {
        scanKernels().measure(scan, scanKernels().prepare(scan, sample[drawn[trial]]),
                              std::span(pointers).subspan(first, end - first),
                              &ranks[trial * count + first]);
        double total = 0;
        for (size_t i = first; i < end; ++i) total += errorAfter(trial, i);
        totals[trial * pieces + first / kGrain] = total;
      }
    });
    const size_t best = std::ranges::min(countFrom(0, trials), {}, [&](size_t trial) {
      return std::accumulate(&totals[trial * pieces], &totals[trial * pieces] + pieces, 0.0);
    });
    chosen.push_back(drawn[best]);
    for (size_t i = 0; i < count; ++i) errors[i] = errorAfter(best, i);
    std::partial_sum(errors.begin(), errors.end(), cumulative.begin());
    for (uint32_t& record : drawn) {
      record = std::upper_bound(cumulative.begin(), cumulative.end() - 1,
                                random.unit() * cumulative.back()) -
               cumulative.begin();
    }
  }
  return sample.gather(chosen, job);
}

}  // namespace

Clustering kmeans(const Space& space, const Matrix& records, size_t clusters, size_t iterations,
                  uint64_t seed, const Job& job) {
  require(records.count() > 0 && clusters > 0 && iterations > 0, "nothing to cluster");
  Random random(seed);
  const Matrix first = records.gather(random.sample(clusters, records.count()), job);
  return refine(space, records, first, iterations, random, job);
}

Clustering seededKmeans(const Space& space, const Matrix& records, size_t clusters,
                        size_t iterations, uint64_t seed, const Job& job) {
  Random random(seed);
  const Matrix first = spreadCentroids(space, records, clusters, random, job);
  if (iterations == 0) return {{}, first, refineIncrementally(space, records, first, job)};
  return refine(space, records, first, iterations, random, job);
}

Matrix trainCentroids(const Space& space, const Matrix& records, size_t clusters, uint64_t seed,
                      const Job& job) {
  Random random(seed);
  const Matrix sample = drawSample(space, records, clusters * kSamplePerCluster, random, job);
  if (clusters <= kMostInOneLevel) {
    return kmeans(space, sample, clusters, kLevelIterations, seed, job).centroids;
  }

  const size_t parents = rootOf(clusters);
  const Clustering top = kmeans(space, sample, parents, kLevelIterations, seed, job);
  const Groups<uint32_t> groups = groupByLabel(top.assignments, top.centroids.count());
  std::vector<Matrix> children(groups.count());
  parallelFor(job, groups.count(), [&](size_t parent) {
    const size_t share = divideUp(groups[parent].size() * clusters, sample.count());
    children[parent] = kmeans(space, sample.gather(groups[parent], job.serial()), share,
                              kLevelIterations, seed + parent, job.serial())
                           .centroids;
  });
  Matrix centroids;
  for (const Matrix& family : children) centroids = centroids.followedBy(family);
  if (clusters > kMostRefinedJointly) return centroids;
  return refine(space, sample, centroids, kJointIterations, random, job).centroids;
}

Matrix polishCentroids(const Space& space, const Matrix& records, const Matrix& centroids,
                       uint64_t seed, const Job& job) {
  if (centroids.count() > kMostRefinedJointly) return centroids;
  Random random(seed, 2);
  const Matrix sample =
      drawSample(space, records, centroids.count() * kPolishingSample, random, job);
  return refine(space, sample, centroids, kPolishingIterations, random, job).centroids;
}

std::vector<uint32_t> assignToNearest(const Structure& centroids, const Space& space,
                                      const Matrix& records, size_t checks, const Job& job) {
  std::vector<uint32_t> assignments(records.count());
  findNearest(centroids, space, records, {checks}, job,
              [&](size_t record, std::span<const Key> keys) {
                requireIntact(!keys.empty(), "centroids");
                assignments[record] = slotIn(keys[0]);
              });
  return assignments;
}

}  // namespace nbnn
