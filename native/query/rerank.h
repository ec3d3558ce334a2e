// Ranks candidates by their rows. Lossy records only bound a distance, so this also tells whether a
// shortlist may have lost a neighbour.
#pragma once

#include "query/indexed_vectors.h"

namespace nbnn {

using Neighbour = std::pair<double, uint32_t>;

// A least-squares line through points that come one by one.
class LineFit {
 public:
  void add(double x, double y);

  // The x beyond which few points have a y up to `y`, beside the `winners` that do so far. Points
  // get e times as many with each `foldWidth` of x. It is infinite while that is not known.
  double lastXReaching(double y, size_t winners, double foldWidth, double leastScatter) const;

 private:
  double count_ = 0, meanX_ = 0, meanY_ = 0, xx_ = 0, xy_ = 0, yy_ = 0;
};

// The results of one query.
class Reranker {
 public:
  Reranker(const IndexedVectors& vectors, size_t k, bool exact);

  void start(const uint8_t* query, const Encoding& encoding, double radius);

  // No record with a higher estimate need be measured, judging by those that were.
  Rank limit() const;

  void measure(std::span<const uint32_t> slots, const Selector& selector);

  // Measures candidates until none of the rest can be a result. Returns false if the list ran out
  // first, and was full. `next` is the list of the query that follows, if any.
  bool rerank(Shortlist& list, std::span<const Key> next);

  std::span<const Neighbour> finish();
  size_t measured() const { return measured_; }

 private:
  // Fetches the row of `upcoming` meanwhile, unless that is kNoSlot.
  double measure(uint32_t slot, uint32_t upcoming);

  const IndexedVectors& vectors_;
  FetchingDistance distanceOf_;
  size_t ahead_;  // so many rows are on their way from memory
  size_t fetchedOfNext_ = 0;
  size_t k_;
  bool exact_;
  double confidence_;

  const uint8_t* query_ = nullptr;
  Encoding encoding_;
  double radius_ = INFINITY;     // the given one, and then that of k results
  std::vector<Neighbour> best_;  // a heap, once it is full
  size_t measured_ = 0;
  // The distance over which the number of candidates grows e times.
  double foldWidth_ = 0;
  LineFit trueByEstimate_;
};

}  // namespace nbnn
