#include "query/clusters.h"

#include "core/groups.h"
#include "core/random.h"
#include "learn/kmeans.h"
#include "query/search.h"

namespace nbnn {
namespace {

constexpr size_t kSamplePerCluster = 256;
constexpr size_t kLeastIterations = 14, kMostIterations = 100;
// So many products of two values take some tens of milliseconds. A problem that is small enough
// spends them on all its rows, and on converging.
constexpr double kCheapWork = 4e9;
// What a row costs beside its products with the centroids, as so many more centroids.
constexpr double kRowOverhead = 100, kExactRowOverhead = 1000;

const float* floatsOf(const uint8_t* row) { return reinterpret_cast<const float*>(row); }

// A cluster that has no member, or no direction, keeps its centroid.
void moveToMeans(const Space& space, const Matrix& rows, std::span<const uint32_t> assignments,
                 Matrix& centroids, const Job& job) {
  const Groups<uint32_t> clusters = groupByLabel(assignments, centroids.count());
  const DistanceFunction distanceOf = distanceKernels().exact(space.type, Metric::kL2);
  const std::vector<float> origin(space.dimensions);
  parallelFor(job, clusters.count(), [&](size_t cluster) {
    std::vector<double> sums(space.dimensions);
    for (const uint32_t member : clusters[cluster]) {
      const float* values = floatsOf(rows[member]);
      const double weight = space.metric == Metric::kCosine
                                ? 1 / std::sqrt(distanceOf(values, origin.data(), sums.size()))
                                : 1;
      for (size_t d = 0; d < sums.size(); ++d) sums[d] += weight * values[d];
    }
    const double divisor =
        space.metric == Metric::kL2
            ? static_cast<double>(clusters[cluster].size())
            : std::sqrt(std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0));
    auto* centroid = reinterpret_cast<float*>(centroids.writable(cluster));
    for (size_t d = 0; d < sums.size() && divisor > 0; ++d)
      centroid[d] = static_cast<float>(sums[d] / divisor);
  });
}

Neighbours nearestCentroids(const Space& space, const Matrix& rows, const Matrix& centroids,
                            const Job& job) {
  constexpr size_t kGrain = 256;
  const IndexedVectors index = IndexedVectors::flat({space, centroids}, job);
  const SearchPlan plan = planEffort(index, 1, {});
  const std::vector<double> radii(kGrain, INFINITY);
  std::vector<Neighbours> parts(divideUp(rows.count(), kGrain));
  parallelRanges(job, rows.count(), kGrain, [&](size_t first, size_t end) {
    parts[first / kGrain] = searchVectors(index, {}, plan, rows.slice(first, end - first), 1,
                                          std::span(radii).first(end - first), job.serial());
  });
  Neighbours nearest = joined(parts);
  requireIntact(nearest.slots.size() == rows.count(), "vector");
  return nearest;
}

// Codes can make different rows equal, and then leave clusters empty. Those take the rows that are
// furthest from their centroids.
bool refillEmpty(Neighbours& nearest, size_t count) {
  std::vector<uint32_t> sizes(count);
  for (const uint32_t cluster : nearest.slots) ++sizes[cluster];
  if (std::ranges::find(sizes, 0) == sizes.end()) return false;
  std::vector<uint32_t> rows = countFrom(0, nearest.slots.size());
  std::ranges::stable_sort(rows, std::greater(),
                           [&](uint32_t row) { return nearest.distances[row]; });
  auto row = rows.begin();
  for (size_t cluster = 0; cluster < count; ++cluster) {
    if (sizes[cluster] > 0) continue;
    while (sizes[nearest.slots[*row]] < 2) ++row;
    --sizes[nearest.slots[*row]];
    sizes[nearest.slots[*row] = cluster] = 1;
  }
  return true;
}

}  // namespace

Clusters findClusters(const Space& space, const Matrix& rows, size_t count, uint64_t seed,
                      const Job& job) {
  require(count > 0 && count <= rows.count() && space.type == ValueType::kFloat32,
          "nothing to cluster");
  const auto cheapRows = [&](double overhead) {
    return static_cast<size_t>(kCheapWork / (static_cast<double>(count) + overhead) /
                               static_cast<double>(space.dimensions + 32));
  };
  const size_t sampled =
      std::max(kSamplePerCluster * count, cheapRows(kRowOverhead) / kLeastIterations);
  const Matrix sample = 2 * sampled < rows.count()
                            ? rows.gather(Random(seed).sample(sampled, rows.count()), job)
                            : rows;

  // Under `ip` the centroids have unit length, so only a row's direction decides its cluster.
  const RowStore directions(
      {space.dimensions, space.type, space.metric == Metric::kL2 ? Metric::kL2 : Metric::kCosine},
      sample);
  Quantizer quantizer(directions, seed, true, job);
  const Matrix records = quantizer.encode(directions, 0, job);
  const size_t iterations = std::min(cheapRows(kRowOverhead) / sample.count(), kMostIterations);
  const Clustering rough = seededKmeans(quantizer.codeSpace(), records, count,
                                        iterations < kLeastIterations ? 0 : iterations, seed, job);

  Matrix centroids(count, space.rowBytes());
  for (size_t cluster = 0; cluster < count; ++cluster)
    reinterpret_cast<float*>(centroids.writable(cluster))[0] = 1;
  moveToMeans(space, sample, rough.assignments, centroids, job);
  for (size_t cluster = rough.centroids.count(); cluster < count; ++cluster)
    std::copy_n(centroids[0], centroids.stride(), centroids.writable(cluster));

  Neighbours nearest = nearestCentroids(space, rows, centroids, job);
  const size_t rounds = std::min(kMostIterations, cheapRows(kExactRowOverhead) / rows.count());
  for (size_t round = 0; round <= rounds; ++round) {
    if (Neighbours refilled = nearest; refillEmpty(refilled, count) || round < rounds) {
      moveToMeans(space, rows, refilled.slots, centroids, job);
      const Neighbours before =
          std::exchange(nearest, nearestCentroids(space, rows, centroids, job));
      if (nearest.slots == before.slots) break;
    }
  }
  const float* values = floatsOf(centroids.region().readAll().data());
  return {{values, values + count * space.dimensions}, std::move(nearest.slots)};
}

}  // namespace nbnn
