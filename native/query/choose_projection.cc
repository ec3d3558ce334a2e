#include "index/types.h"
#include "query/calibration.h"
#include "simd/matmul.h"

namespace nbnn {
namespace {

constexpr size_t kLeastDimensions = 192, kMostDimensions = 8192, kMostAxes = 760;
constexpr size_t kRowsForAxes = 4096, kMostRowsScanned = 1 << 17, kScannedTogether = 1 << 13;
constexpr size_t kQueries = 128, kWanted = 10, kShortlisted = 16, kCandidates = 48;

// For each query, the rows that are nearest by their whole records, from among a sample.
std::vector<uint32_t> nearestRows(const RowStore& rows, Quantizer quantizer, const Matrix& queries,
                                  std::span<const uint32_t> asked, Random& random, const Job& job) {
  const Space& space = quantizer.codeSpace();
  std::vector<uint32_t> sample = random.sample(kMostRowsScanned, rows.count());
  std::erase_if(sample, [&](uint32_t row) { return std::ranges::binary_search(asked, row); });
  std::vector<std::vector<Key>> nearest(queries.count());
  for (size_t first = 0; first < sample.size(); first += kScannedTogether) {
    const std::span<const uint32_t> some =
        std::span(sample).subspan(first, std::min(kScannedTogether, sample.size() - first));
    Matrix records(some.size(), space.recordBytes());
    parallelRanges(job, some.size(), 512, [&](size_t from, size_t to) {
      for (size_t i = from; i < to; ++i) quantizer.encodeQuery(rows[some[i]], records.writable(i));
    });
    findNearest(*buildFlat(space, records, job), space, queries,
                {Effort::kEverything, 0, kCandidates}, job,
                [&](size_t query, std::span<const Key> keys) {
                  for (const Key key : keys)
                    nearest[query].push_back(keyOf(rankIn(key), some[slotIn(key)]));
                });
  }
  std::vector<uint32_t> found;
  for (std::vector<Key>& keys : nearest) {
    requireIntact(keys.size() >= kCandidates, "vector");
    std::ranges::partial_sort(keys, keys.begin() + kCandidates);
    std::ranges::transform(std::span(keys).first(kCandidates), std::back_inserter(found), slotIn);
  }
  return found;
}

// The share of the nearest candidates that a shortlist by these records has.
double shareShortlisted(const Space& space, const Matrix& queries, const Matrix& candidates) {
  const Scan scan(space, 0);
  size_t kept = 0;
  for (size_t query = 0; query < queries.count(); ++query) {
    const uint8_t* records[kCandidates];
    Rank ranks[kCandidates], sorted[kCandidates];
    for (size_t i = 0; i < kCandidates; ++i) records[i] = candidates[query * kCandidates + i];
    scanKernels().measure(scan, scanKernels().prepare(scan, queries[query]), {records, kCandidates},
                          ranks);
    std::ranges::partial_sort_copy(ranks, sorted);
    kept += std::count_if(ranks, ranks + kWanted,
                          [&](Rank rank) { return rank <= sorted[kShortlisted - 1]; });
  }
  return static_cast<double>(kept) / static_cast<double>(queries.count() * kWanted);
}

}  // namespace

std::shared_ptr<const CodeProjection> chooseProjection(const RowStore& rows,
                                                       const Quantizer& quantizer, double misses,
                                                       uint64_t seed, const Job& job) {
  const Space space = quantizer.codeSpace();
  const size_t dimensions = space.dimensions;
  if (space.lossless() || space.metric != Metric::kL2 || dimensions < kLeastDimensions ||
      dimensions > kMostDimensions || rows.count() < std::max(2 * kRowsForAxes, 8 * dimensions)) {
    return nullptr;
  }
  const auto recordsOf = [&](Quantizer by, std::span<const uint32_t> slots) {
    return by.encode({rows.space(), rows.gather(slots, job)}, 0, job);
  };
  // Records fill whole cache lines, and must be a third shorter to be worth the projecting.
  const size_t mostAxes =
      std::min(kMostAxes, dimensions * 2 / 3 / kCacheLine * kCacheLine - sizeof(CodeFactors));
  Random random(seed, 3);
  const std::vector<float> axes = leadingAxes(
      decodeRecords(space,
                    recordsOf(quantizer,
                              random.sample(std::max(kRowsForAxes, 2 * dimensions), rows.count()))),
      dimensions, mostAxes, seed, job);

  const std::vector<uint32_t> asked = random.sample(kQueries, rows.count());
  const std::vector<uint32_t> candidates =
      nearestRows(rows, quantizer, recordsOf(quantizer, asked), asked, random, job);
  std::shared_ptr<const CodeProjection> shortest;
  size_t failing = 0, passing = mostAxes / kCacheLine + 2;
  for (size_t lines = passing - 1; failing + 1 < passing; lines = (failing + passing) / 2) {
    const auto projection =
        std::make_shared<CodeProjection>(space, axes, lines * kCacheLine - sizeof(CodeFactors));
    Quantizer projecting = quantizer;
    projecting.project(projection);
    const double share = shareShortlisted(projection->space(), recordsOf(projecting, asked),
                                          recordsOf(projecting, candidates));
    const bool suffices = share >= 1 - misses;
    (suffices ? passing : failing) = lines;
    if (suffices) shortest = projection;
  }
  return shortest;
}

}  // namespace nbnn
