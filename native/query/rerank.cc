#include "query/rerank.h"

namespace nbnn {
namespace {

constexpr size_t kBytesAhead = 4096, kLeastAhead = 2, kMostAhead = 10;
constexpr double kLeastPoints = 8;
constexpr double kLeastDeviations = 1.2;
// Among so many there may be crowds, whose members all err alike: in the fit, and in being missed.
constexpr size_t kManyWinners = 150;
constexpr double kDeviationsAmongMany = 3;
// An approximate search may leave out the candidates that lie so many e-folds past its shortlist.
constexpr double kFoldsForgiven = 0.4;

}  // namespace

void LineFit::add(double x, double y) {
  const double dx = x - meanX_, dy = y - meanY_;
  meanX_ += dx / ++count_;
  meanY_ += dy / count_;
  xx_ += dx * (x - meanX_);
  xy_ += dx * (y - meanY_);
  yy_ += dy * (y - meanY_);
}

double LineFit::lastXReaching(double y, size_t winners, double foldWidth,
                              double leastScatter) const {
  if (count_ < kLeastPoints || !(xx_ > 0)) return INFINITY;
  const double deviation =
      std::max(leastScatter, std::sqrt(std::max(0.0, yy_ - xy_ * xy_ / xx_) / (count_ - 2)));
  const double slope = std::min(1.0, xy_ / xx_) - deviation / std::sqrt(xx_);
  // So many points lie just past the last one. Far enough in the normal tail, they bring about one
  // winner in fifty.
  const double rivals = count_ * std::min(1.0, deviation / (2 * slope * foldWidth));
  const double odds = rivals / (0.12 * static_cast<double>(std::max<size_t>(winners, 4)));
  const double least = winners < kManyWinners ? kLeastDeviations : kDeviationsAmongMany;
  const double deviations = std::sqrt(std::max(least * least, 2 * std::log(odds)));
  const double x = meanX_ + (y - meanY_ + deviations * deviation) / slope;
  return slope > 0 && x >= 0 ? x : INFINITY;
}

Reranker::Reranker(const IndexedVectors& vectors, size_t k, bool exact)
    : vectors_(vectors),
      distanceOf_(distanceKernels().fetching(vectors.space().type, vectors.space().metric)),
      ahead_(std::clamp(kBytesAhead / vectors.space().rowBytes(), kLeastAhead, kMostAhead)),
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
  trueByEstimate_ = {};
}

Rank Reranker::limit() const {
  const Quantizer& quantizer = vectors_.quantizer;
  const double bound = quantizer.largestEstimate(encoding_, radius_, confidence_);
  if (exact_ || !quantizer.isProjected()) return rankOf(vectors_.space().lossless(), bound);
  // The bound of a projection is loose, and the candidates so far show what this query can expect.
  const double radius = quantizer.inCodeUnits(encoding_, radius_);
  const double expected = trueByEstimate_.lastXReaching(radius, best_.size(), foldWidth_,
                                                        quantizer.leastScatter(encoding_, radius));
  // They say nothing of a vector that is far nearer than all of them, as one may be in a crowd.
  const double ofFarNearer = quantizer.estimateOfCopy(encoding_) + radius / 4;
  return rankOf(false, std::min(bound, std::max(expected, ofFarNearer)));
}

double Reranker::measure(uint32_t slot, uint32_t upcoming) {
  ++measured_;
  const Neighbour found(
      distanceOf_(query_, vectors_.rows[slot], vectors_.space().dimensions,
                  upcoming == kNoSlot ? nullptr : vectors_.rows.upcoming(upcoming)),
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
    if (!selector.hides(slots[i]))
      measure(slots[i], i + ahead_ < slots.size() ? slots[i + ahead_] : kNoSlot);
  }
}

bool Reranker::rerank(Shortlist& list, std::span<const Key> next) {
  const Quantizer& quantizer = vectors_.quantizer;
  const bool learns = quantizer.isProjected() && !exact_;
  const std::span<const Key> keys = list.keys();
  for (size_t i = std::exchange(fetchedOfNext_, 0); i < std::min(ahead_, keys.size()); ++i)
    vectors_.rows.prefetch(slotIn(keys[i]));
  const auto estimateAt = [&](size_t i) { return estimateOf(false, rankIn(keys[i])); };
  foldWidth_ = keys.size() < 8
                   ? INFINITY
                   : (estimateAt(keys.size() - 1) - estimateAt(keys.size() / 4 - 1)) / std::log(4);
  Rank bound = limit();
  for (size_t i = 0; i < keys.size() && rankIn(keys[i]) <= bound; ++i) {
    uint32_t upcoming = kNoSlot;
    if (i + ahead_ < keys.size() && rankIn(keys[i + ahead_]) <= bound) {
      upcoming = slotIn(keys[i + ahead_]);
    } else if (fetchedOfNext_ < std::min(ahead_, next.size())) {
      upcoming = slotIn(next[fetchedOfNext_++]);
    }
    if (std::ranges::binary_search(quantizer.outliers(), slotIn(keys[i]))) continue;
    const double before = radius_, distance = measure(slotIn(keys[i]), upcoming);
    if (learns) trueByEstimate_.add(estimateAt(i), quantizer.inCodeUnits(encoding_, distance));
    if (radius_ < before || (learns && radius_ != INFINITY && i % (i < 32 ? 2 : 16) == 0))
      bound = limit();
  }
  if (keys.size() < list.capacity() || rankIn(keys.back()) > bound) return true;
  return !exact_ && best_.size() == k_ &&
         estimateOf(false, bound) < estimateAt(keys.size() - 1) + kFoldsForgiven * foldWidth_;
}

std::span<const Neighbour> Reranker::finish() {
  std::ranges::sort(best_);
  return best_;
}

}  // namespace nbnn
