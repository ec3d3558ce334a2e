#include "query/choose_projection.h"

#include "core/random.h"
#include "index/nibbles.h"
#include "index/types.h"

namespace nbnn {
namespace {

constexpr size_t kLeastDimensions = 192, kMostDimensionsForAxes = 8192, kMostAxes = 760;
constexpr size_t kFewAxes = packedDimensions(3);
constexpr size_t kRowsForAxes = 4096, kMostRowsScanned = 1 << 17, kScannedTogether = 1 << 13;
constexpr size_t kQueries = 128, kWanted = 10, kMostShortlisted = 30, kCandidates = 64;
// Squared, where that of all the data is 1.
constexpr double kCrowdRadius = 0.02;

// A few rows at a time, since they are far longer than their records.
Matrix recordsOf(const RowStore& rows, std::span<const uint32_t> slots, const Quantizer& quantizer,
                 const Job& job) {
  Matrix records(slots.size(), quantizer.codeSpace().recordBytes());
  parallelRanges(job, slots.size(), 48, [&](size_t first, size_t end) {
    const RowStore some(rows.space(), rows.gather(slots.subspan(first, end - first), {}));
    std::ranges::copy(Quantizer(quantizer).encode(some, 0, {}).region().readAll(),
                      records.writable(first));
  });
  return records;
}

// Queries, and kCandidates rows for each.
struct Neighbourhoods {
  std::vector<uint32_t> queries, candidates;
};

// The rows that are nearest by their whole records, from among a sample. It lacks those that were
// added around a query, since a new query has no such relatives. No code tells near-copies
// apart, so the queries among those are left out, unless they are the most.
Neighbourhoods neighbourhoodsOf(const RowStore& rows, const Quantizer& quantizer,
                                std::span<const uint32_t> asked, Random& random, const Job& job) {
  const Matrix queries = recordsOf(rows, asked, quantizer, job);
  const Space& space = quantizer.codeSpace();
  std::vector<uint32_t> sample = random.sample(kMostRowsScanned, rows.count());
  const size_t around = rows.count() / (16 * kQueries);
  std::erase_if(sample, [&](uint32_t row) {
    const auto next = std::ranges::lower_bound(asked, row - std::min<size_t>(row, around));
    return next != asked.end() && *next <= row + around;
  });
  std::vector<std::vector<Key>> nearest(queries.count());
  for (size_t first = 0; first < sample.size(); first += kScannedTogether) {
    const std::span<const uint32_t> some =
        std::span(sample).subspan(first, std::min(kScannedTogether, sample.size() - first));
    findNearest(*buildFlat(space, recordsOf(rows, some, quantizer, job), job), space, queries,
                {Effort::kEverything, 0, kCandidates}, job,
                [&](size_t query, std::span<const Key> keys) {
                  for (const Key key : keys)
                    nearest[query].push_back(keyOf(rankIn(key), some[slotIn(key)]));
                });
  }
  Neighbourhoods all, uncrowded;
  for (size_t query = 0; query < asked.size(); ++query) {
    std::vector<Key>& keys = nearest[query];
    requireIntact(keys.size() >= kCandidates, "vector");
    std::ranges::partial_sort(keys, keys.begin() + kCandidates);
    const auto addTo = [&](Neighbourhoods& some) {
      some.queries.push_back(asked[query]);
      for (size_t i = 0; i < kCandidates; ++i) some.candidates.push_back(slotIn(keys[i]));
    };
    addTo(all);
    if (estimateOf(false, rankIn(keys[kWanted])) > kCrowdRadius) addTo(uncrowded);
  }
  return 2 * uncrowded.queries.size() > asked.size() ? uncrowded : all;
}

// How long a shortlist by these records must be, to lose no more than `misses` of the nearest.
size_t shortlistNeeded(const Space& space, const Matrix& queries, const Matrix& candidates,
                       double misses) {
  const Scan scan(space.unpacked(), 0);
  std::vector<size_t> places;
  for (size_t query = 0; query < queries.count(); ++query) {
    const uint8_t* records[kCandidates];
    Rank ranks[kCandidates];
    for (size_t i = 0; i < kCandidates; ++i) records[i] = candidates[query * kCandidates + i];
    scanKernels().measure(scan, scanKernels().prepare(scan, queries[query]), {records, kCandidates},
                          ranks);
    for (const Rank own : std::span(ranks).first(kWanted)) {
      places.push_back(1 + std::ranges::count_if(ranks, [own](Rank rank) { return rank < own; }));
    }
  }
  const auto last =
      places.end() - 1 - static_cast<size_t>(misses * static_cast<double>(places.size()));
  std::ranges::nth_element(places, last);
  return std::max(kWanted, *last);
}

struct Candidate {
  Space codes;
  bool hasAxes = false;
};

// About the nanoseconds of a search. A cache line from memory takes 3, and a product of bytes
// 1/300.
double costOf(const RowStore& rows, const Candidate& candidate, size_t shortlisted,
              const CodeGoal& goal) {
  constexpr double kLine = 3, kProduct = 1.0 / 300, kRotated = 1, kMemoryPrice = 1e6;
  // Rough codes also need longer lists, wider searches and more second ones.
  constexpr double kRoughness = 2.5;
  const Space& codes = candidate.codes;
  const size_t wholeLines = codes.storedBytes() / kCacheLine;
  const auto lines = static_cast<double>(wholeLines), axes = static_cast<double>(codes.dimensions);
  const auto dimensions = static_cast<double>(rows.space().dimensions),
             root = std::sqrt(static_cast<double>(rows.count()));
  const double projecting =
      dimensions * (candidate.hasAxes ? axes * kProduct * (goal.isWalked ? 1.5 : 0.7)
                    : codes.packed    ? kRotated
                                      : 0);
  const double searching = goal.isWalked ? (400 + root / 2) * lines * kLine * 2 / 3
                                         : 14 * root * (axes * kProduct + lines * kLine / 16);
  const double reranked = kWanted + kRoughness * static_cast<double>(shortlisted - kWanted);
  return projecting + searching + reranked * (dimensions / 16 * kLine + 100) +
         (goal.savesMemory ? lines * kMemoryPrice : 0);
}

// Records fill whole cache lines.
std::vector<Candidate> candidatesFor(size_t dimensions) {
  const size_t mostAxes =
      dimensions > kMostDimensionsForAxes ? 0 : std::min(kMostAxes, dimensions - 1);
  std::vector<Candidate> candidates;
  for (size_t lines = 1; lines <= Space{dimensions}.recordBytes() / kCacheLine; ++lines) {
    const Space packed{.dimensions = packedDimensions(lines), .packed = true},
        plain{packed.dimensions / 2};
    if (plain.dimensions <= std::min(mostAxes, dimensions * 2 / 3))
      candidates.push_back({plain, true});
    if (packed.dimensions <= mostAxes) candidates.push_back({packed, true});
    // The last one that is shorter than the vectors, and the first that is not.
    if (packedDimensions(lines + 1) >= dimensions &&
        packed.dimensions < dimensions + 2 * kCacheLine && 4 * packed.dimensions >= 3 * dimensions)
      candidates.push_back({packed, false});
  }
  return candidates;
}

}  // namespace

std::shared_ptr<const CodeProjection> chooseProjection(const RowStore& rows,
                                                       const Quantizer& quantizer,
                                                       const CodeGoal& goal, const Job& job) {
  const Space space = quantizer.codeSpace();
  const size_t dimensions = space.dimensions;
  if (space.lossless() || space.metric != Metric::kL2 ||
      dimensions < (goal.savesMemory ? kLeastDimensions / 2 : kLeastDimensions) ||
      rows.count() < std::max(2 * kRowsForAxes, 8 * dimensions)) {
    return nullptr;
  }
  std::vector<Candidate> tried = candidatesFor(dimensions);
  const auto leastCostOf = [&](const Candidate& candidate) {
    return costOf(rows, candidate, kWanted, goal);
  };
  std::ranges::stable_sort(tried, {}, leastCostOf);
  Random random(goal.seed, 3);
  const Matrix sample = recordsOf(
      rows, random.sample(std::max(kRowsForAxes, 2 * dimensions), rows.count()), quantizer, job);

  const auto [asked, candidates] =
      neighbourhoodsOf(rows, quantizer, random.sample(kQueries, rows.count()), random, job);
  const Matrix queries = rows.gather(asked, job);
  std::vector<Encoding> encodings(asked.size());
  std::vector<float> axes;
  std::shared_ptr<const CodeProjection> best;
  double leastCost = costOf(rows, {space}, kWanted + 1, goal);
  size_t leastAxes = 0;
  for (const Candidate& candidate : tried) {
    const Space& codes = candidate.codes;
    if (leastCostOf(candidate) >= leastCost) break;
    if (candidate.hasAxes && codes.dimensions < leastAxes) continue;
    // Most data needs only the first few axes, which are far quicker to find.
    if (candidate.hasAxes && axes.size() < codes.dimensions * dimensions) {
      axes = leadingAxes(space, sample,
                         std::min(dimensions, codes.dimensions <= kFewAxes ? kFewAxes : kMostAxes),
                         goal.seed, job);
    }
    const auto projection = candidate.hasAxes
                                ? std::make_shared<CodeProjection>(space, codes, axes, job)
                                : std::make_shared<CodeProjection>(space, codes);
    Quantizer projecting = quantizer;
    projecting.project(projection);
    projection->setShortlisted(shortlistNeeded(codes, projecting.encodeQueries(queries, encodings),
                                               recordsOf(rows, candidates, projecting, job),
                                               goal.misses));
    // From axes that tell nothing to enough of them, it takes more than three times as many.
    if (candidate.hasAxes && projection->shortlisted() > kCandidates * 7 / 8)
      leastAxes = codes.dimensions * 16 / 5;
    const double cost = costOf(rows, candidate, projection->shortlisted(), goal);
    if (projection->shortlisted() > kMostShortlisted || cost >= leastCost) continue;
    leastCost = cost;
    best = projection;
  }
  return best;
}

}  // namespace nbnn
