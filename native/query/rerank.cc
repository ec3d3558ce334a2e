#include "query/rerank.h"

namespace nbnn {
namespace {

constexpr size_t kAhead = 4;
constexpr double kLeastGaps = 6;
constexpr double kGapDeviations = 1.5;
// An approximate search may lose what is all but a tie.
constexpr double kNearTie = 1.04;

}  // namespace

Reranker::Reranker(const IndexedVectors& vectors, size_t k, bool exact)
    : vectors_(vectors),
      distanceOf_(distanceKernels().exact(vectors.space().type, vectors.space().metric)),
      k_(k),
      exact_(exact),
      // Rounding errors point every way, so in many dimensions they all but cancel.
      confidence_(
          exact ? 1 : std::min(1.0, 1.5 / std::sqrt(vectors.quantizer.codeSpace().dimensions))) {}

void Reranker::start(const uint8_t* query, const Encoding& encoding, double radius) {
  query_ = query;
  encoding_ = encoding;
  radius_ = radius;
  best_.clear();
  gaps_ = gapSum_ = gapSquares_ = 0;
}

Rank Reranker::limit() const {
  const Quantizer& quantizer = vectors_.quantizer;
  const double bound = quantizer.largestEstimate(encoding_, radius_, confidence_);
  if (gaps_ < kLeastGaps) return rankOf(vectors_.space().lossless(), bound);
  // The bound of a projection is loose, and the candidates so far show what this query can expect.
  const double mean = gapSum_ / gaps_;
  const double deviation = std::sqrt(std::max(0.0, gapSquares_ / gaps_ - mean * mean));
  const double expected =
      quantizer.inCodeUnits(encoding_, radius_) - mean + kGapDeviations * deviation;
  return rankOf(false, std::min(bound, std::max(0.0, expected)));
}

double Reranker::measure(uint32_t slot) {
  ++measured_;
  const Neighbour found(distanceOf_(query_, vectors_.rows[slot], vectors_.space().dimensions),
                        slot);
  requireIntact(std::isfinite(found.first), "vector");
  if (found.first > radius_ || (best_.size() == k_ && best_.front() < found)) return found.first;
  if (best_.size() == k_) {
    std::ranges::pop_heap(best_);
    best_.back() = found;
    std::ranges::push_heap(best_);
  } else {
    best_.push_back(found);
    if (best_.size() == k_) std::ranges::make_heap(best_);
  }
  if (best_.size() == k_) radius_ = best_.front().first;
  return found.first;
}

void Reranker::measure(std::span<const uint32_t> slots, const Selector& selector) {
  for (size_t i = 0; i < slots.size(); ++i) {
    if (i + 1 < slots.size()) vectors_.rows.prefetch(slots[i + 1]);
    if (!selector.hides(slots[i])) measure(slots[i]);
  }
}

bool Reranker::rerank(Shortlist& list) {
  const Quantizer& quantizer = vectors_.quantizer;
  const bool learnsGaps = quantizer.isProjected() && !exact_;
  const std::span<const Key> keys = list.keys();
  for (const Key key : keys.first(std::min(kAhead, keys.size())))
    vectors_.rows.prefetch(slotIn(key));
  Rank bound = limit();
  for (size_t i = 0; i < keys.size() && rankIn(keys[i]) <= bound; ++i) {
    if (i + kAhead < keys.size() && rankIn(keys[i + kAhead]) <= bound) {
      vectors_.rows.prefetch(slotIn(keys[i + kAhead]));
    }
    if (std::ranges::binary_search(quantizer.outliers(), slotIn(keys[i]))) continue;
    const double before = radius_, distance = measure(slotIn(keys[i]));
    if (learnsGaps) {
      const double gap =
          quantizer.inCodeUnits(encoding_, distance) - estimateOf(false, rankIn(keys[i]));
      gaps_ += std::isfinite(gap) ? 1 : 0;
      gapSum_ += gap;
      gapSquares_ += gap * gap;
    }
    if (learnsGaps || radius_ < before) bound = limit();
  }
  if (keys.size() < list.capacity() || rankIn(keys.back()) > bound) return true;
  return !exact_ && best_.size() == k_ && quantizer.codeSpace().metric == Metric::kL2 &&
         estimateOf(false, bound) < kNearTie * estimateOf(false, rankIn(keys[k_ - 1]));
}

std::span<const Neighbour> Reranker::finish() {
  std::ranges::sort(best_);
  return best_;
}

}  // namespace nbnn
