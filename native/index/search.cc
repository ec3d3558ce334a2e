// A search collects candidates by their records, and then ranks them by their rows. Lossy records
// only bound a distance, so a query whose shortlist may have lost a neighbour is searched again.
#include "index/search.h"

namespace nbnn {
namespace {

// The nearest one or two neighbours say too little about how hard a query is.
constexpr size_t kLeastForRadius = 10;

constexpr size_t kRetriedTogether = 48;
constexpr size_t kMostResults = size_t{1} << 28;

using Neighbour = std::pair<double, uint32_t>;

// A query whose results wait for a second search, its own or that of an earlier query.
struct Held {
  size_t index;
  bool isSure;
  std::vector<Neighbour> best;
};

class BatchSearch {
 public:
  BatchSearch(const Snapshot& snapshot, const SearchRequest& request)
      : snapshot_(snapshot),
        space_(snapshot.space()),
        request_(request),
        scan_(space_, snapshot.size(), request.hidden),
        k_(std::min(request.k, request.visible)),
        exact_(request.checks >= snapshot.organized()),
        // Rounding errors point every way, so in many dimensions they all but cancel.
        confidence_(exact_ ? 1 : std::min(1.0, 1.5 / std::sqrt(space_.dimensions))),
        effort_{exact_ ? Effort::kEverything : request.checks,
                request.reach,
                request.checks == 0 || request.reach > 0 ? std::max(k_, kLeastForRadius) : k_,
                static_cast<double>(request.visible) / static_cast<double>(snapshot.size()),
                request.withoutHidden,
                request.radius != INFINITY} {}

  size_t bytesPerQuery() const { return space_.recordBytes() + 2 * capacity() * sizeof(Key); }

  Neighbours run(const Matrix& queries, const Job& job) const {
    Neighbours result;
    result.counts.resize(queries.count());
    if (k_ == 0) return result;
    if (request_.radius == INFINITY) {
      result.slots.reserve(k_ * queries.count());
      result.distances.reserve(k_ * queries.count());
    }
    if (scan_.lossless) {
      runLossless(queries, result, job);
    } else {
      runLossy(queries, result, job);
    }
    // Only records that no build writes can hide from a search.
    requireIntact(request_.radius != INFINITY || result.slots.size() == k_ * queries.count(),
                  "vector");
    return result;
  }

 private:
  size_t capacity() const {
    if (scan_.lossless) return effort_.wanted;
    // The spare places make a second search rare. Beside an exhaustive scan they cost little.
    const size_t spare = exact_ ? std::clamp<size_t>(snapshot_.size() / 1024, 14, 100) + k_ / 2 : 4;
    return roundUp(effort_.wanted + k_ / 4 + spare, Shortlist::kKeysPerLine);
  }

  void runLossless(const Matrix& queries, Neighbours& result, const Job& job) const {
    Collectors collectors(queries.count(), capacity());
    for (size_t i = 0; i < queries.count(); ++i) {
      collectors.start(i, scanKernels().prepare(scan_, queries[i]), rankOf(true, request_.radius));
    }
    result.examined = snapshot_.search(scan_, collectors.all(), effort_, job);
    for (size_t i = 0; i < queries.count(); ++i) {
      const std::span<const Key> keys = collectors[i].list.keys();
      result.counts[i] = std::min(k_, keys.size());
      for (const Key key : keys.first(result.counts[i])) {
        result.slots.push_back(slotIn(key));
        result.distances.push_back(rankIn(key));
      }
    }
  }

  void runLossy(const Matrix& queries, Neighbours& result, const Job& job) const {
    const size_t count = queries.count();
    Matrix records(count, space_.recordBytes());
    std::vector<CodeError> errors(count);
    Collectors collectors(count, capacity());
    for (size_t i = 0; i < count; ++i) {
      errors[i] = snapshot_.quantizer().encodeQuery(queries[i], records.writable(i));
      Query query = scanKernels().prepare(scan_, records[i]);
      if (space_.metric == Metric::kInnerProduct) {
        query.norm = snapshot_.quantizer().innerProductShift(errors[i]);
      }
      collectors.start(i, query, limitFor(errors[i], request_.radius));
    }
    result.examined = snapshot_.search(scan_, collectors.all(), effort_, job);

    std::vector<Neighbour> best;
    std::vector<Held> held;
    size_t doubts = 0;
    for (size_t i = 0; i < count; ++i) {
      job.throwIfCancelled();
      if (i + 1 < count) prefetchRows(collectors[i + 1].list);
      const bool isSure = rerank(queries[i], errors[i], collectors[i].list, best);
      if (isSure && held.empty()) {
        emit(best, result, i);
        continue;
      }
      held.push_back({i, isSure, best});
      doubts += isSure ? 0 : 1;
      // In small groups, as each second search may bring in every stored vector.
      if (doubts < kRetriedTogether && i + 1 < count) continue;
      result.examined += searchAgain(queries, errors, collectors, held, doubts, job);
      for (const Held& query : held) emit(query.best, result, query.index);
      held.clear();
      doubts = 0;
    }
  }

  // Collects every record that could beat the worst result so far, however many there are.
  size_t searchAgain(const Matrix& queries, const std::vector<CodeError>& errors, Collectors& first,
                     std::vector<Held>& held, size_t doubts, const Job& job) const {
    Collectors again(doubts, kMaxSlots);
    size_t place = 0;
    for (const Held& query : held) {
      if (query.isSure) continue;
      again.start(place++, first[query.index].query,
                  limitFor(errors[query.index], worstAllowed(query.best)));
    }
    Effort effort = effort_;
    effort.wanted = kMaxSlots;
    effort.bounded = true;
    const size_t examined = snapshot_.search(scan_, again.all(), effort, job);

    std::vector<Neighbour> best;
    place = 0;
    for (Held& query : held) {
      if (query.isSure) continue;
      rerank(queries[query.index], errors[query.index], again[place++].list, best);
      if (best.size() >= query.best.size()) query.best = best;
    }
    return examined;
  }

  static void emit(const std::vector<Neighbour>& best, Neighbours& result, size_t query) {
    result.counts[query] = best.size();
    for (const auto& [distance, slot] : best) {
      result.slots.push_back(slot);
      result.distances.push_back(distance);
    }
  }

  Rank limitFor(const CodeError& query, double distance) const {
    return rankOf(false, snapshot_.quantizer().largestEstimate(query, distance, confidence_));
  }

  double worstAllowed(const std::vector<Neighbour>& best) const {
    return best.size() < k_ ? request_.radius : best.back().first;
  }

  void prefetchRows(Shortlist& list) const {
    if (list.sorted() == nullptr) return;
    for (const Key key : list.keys().first(std::min<size_t>(list.keys().size(), 4))) {
      snapshot_.rows().prefetch(slotIn(key));
    }
  }

  // Measures candidates until none of the rest can be among the k nearest. Returns false if the
  // list ran out first, and was full.
  bool rerank(const uint8_t* query, const CodeError& error, Shortlist& list,
              std::vector<Neighbour>& best) const {
    constexpr size_t kAhead = 4;
    const Matrix& rows = snapshot_.rows();
    const DistanceFunction distanceOf = distanceKernels().exact(space_.type, space_.metric);
    const std::span<const Key> keys = list.keys();
    for (size_t i = 0; i < std::min(kAhead, keys.size()); ++i) rows.prefetch(slotIn(keys[i]));
    best.clear();
    Rank limit = kNoLimit;
    size_t measured = 0;
    for (; measured < keys.size() && rankIn(keys[measured]) <= limit; ++measured) {
      if (measured + kAhead < keys.size() && rankIn(keys[measured + kAhead]) <= limit) {
        rows.prefetch(slotIn(keys[measured + kAhead]));
      }
      const uint32_t slot = slotIn(keys[measured]);
      const Neighbour found(distanceOf(query, rows[slot], space_.dimensions), slot);
      requireIntact(std::isfinite(found.first), "vector");
      if (found.first > request_.radius || (best.size() == k_ && best.front() < found)) continue;
      if (best.size() == k_) {
        std::ranges::pop_heap(best);
        best.back() = found;
        std::ranges::push_heap(best);
      } else {
        best.push_back(found);
        if (best.size() < k_) continue;
        std::ranges::make_heap(best);
      }
      limit = limitFor(error, best.front().first);
    }
    std::ranges::sort(best);
    if (keys.size() < list.capacity() || rankIn(keys.back()) > limit) return true;
    // An approximate search may lose what is all but a tie.
    constexpr double kNearTie = 1.04;
    return !exact_ && best.size() == k_ &&
           estimateOf(false, limit) < kNearTie * estimateOf(false, rankIn(keys[k_ - 1]));
  }

  const Snapshot& snapshot_;
  const Space& space_;
  const SearchRequest& request_;
  Scan scan_;
  size_t k_;
  bool exact_;
  double confidence_;
  Effort effort_;
};

}  // namespace

std::vector<Neighbours> search(const Snapshot& snapshot, const Matrix& queries,
                               const SearchRequest& request, const Job& job) {
  require(queries.stride() == snapshot.space().rowBytes(), "the queries are of another index");
  const BatchSearch batch(snapshot, request);
  const size_t grain = batchGrain(queries.count(), batch.bytesPerQuery(), snapshot.bytes(), job);
  std::vector<Neighbours> parts(divideUp(queries.count(), grain));
  std::atomic<size_t> results = 0;
  parallelRanges(job, queries.count(), grain, [&](size_t first, size_t end) {
    parts[first / grain] = batch.run(queries.slice(first, end - first), job);
    // Under a radius, nobody knows the number beforehand.
    if ((results += parts[first / grain].slots.size()) > kMostResults) {
      throw Error("LIMIT_EXCEEDED", "The radius gives more than " + std::to_string(kMostResults) +
                                        " results: split the batch");
    }
  });
  return parts;
}

}  // namespace nbnn
