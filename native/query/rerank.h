// Ranks candidates by their rows. Lossy records only bound a distance, so this also tells whether a
// shortlist may have lost a neighbour.
#pragma once

#include "query/indexed_vectors.h"

namespace nbnn {

using Neighbour = std::pair<double, uint32_t>;

// The results of one query.
class Reranker {
 public:
  Reranker(const IndexedVectors& vectors, size_t k, bool exact);

  void start(const uint8_t* query, const Encoding& encoding, double radius);

  // No record with a higher estimate need be measured, judging by those that were.
  Rank limit() const;

  void measure(std::span<const uint32_t> slots, const Selector& selector);

  // Measures candidates until none of the rest can be a result. Returns false if the list ran out
  // first, and was full.
  bool rerank(Shortlist& list);

  std::span<const Neighbour> finish();
  size_t measured() const { return measured_; }

 private:
  double measure(uint32_t slot);

  const IndexedVectors& vectors_;
  DistanceFunction distanceOf_;
  size_t k_;
  bool exact_;
  double confidence_;

  const uint8_t* query_ = nullptr;
  Encoding encoding_;
  double radius_ = INFINITY;     // the given one, and then that of k results
  std::vector<Neighbour> best_;  // a heap, once it is full
  size_t measured_ = 0;
  // Of what a projection left out of the distances measured so far.
  double gaps_ = 0, gapSum_ = 0, gapSquares_ = 0;
};

}  // namespace nbnn
