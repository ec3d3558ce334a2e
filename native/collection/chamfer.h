// The distance from a set of queries to a group: the sum of each query's distance to the group's
// nearest vector. It is NBNN's image-to-class distance, ColBERT's MaxSim, and the Chamfer distance.
#pragma once

#include "collection/grouping.h"
#include "query/pair_bounds.h"

namespace nbnn {

// Any number of threads may measure at once.
class Chamfer {
 public:
  struct Measured {
    double distance;
    uint32_t nearest;  // the position of the vector that is nearest to any query
    size_t rowsRead;
  };

  Chamfer(const State& state, const Matrix& queries);

  void prefetch(std::span<const Stretch> members) const;
  double lowerBound(std::span<const Stretch> members, const Job& job) const;
  // Only the pairs that their bounds cannot rule out are measured.
  Measured exact(std::span<const Stretch> members, const Job& job) const;

  // For one query, whose distance to some member of each group is known.
  struct Known {
    double distance;
    uint32_t nearest;
  };
  struct Members {
    Stretch stretch;
    Known* known;
  };
  // Lowers each to that of its group's nearest member. Returns how many rows it read.
  size_t lower(std::span<const Members> members, const Job& job) const;

 private:
  struct Codes {
    std::shared_ptr<const SlotCodes> stored;
    QueryCodes queries;
    size_t firstPosition;
  };
  struct Scratch;

  const Codes& codesOf(size_t segment) const;
  void measurePiece(Stretch piece, Scratch& scratch, Measured& result) const;

  const State& state_;
  const Matrix& queries_;
  size_t piece_;  // so many stored vectors are taken at a time
  std::vector<Lazy<Codes>> codes_;
};

}  // namespace nbnn
