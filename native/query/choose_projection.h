// Chooses the codes of wide vectors, by trying them on the vectors themselves.
#pragma once

#include "codec/quantizer.h"

namespace nbnn {

struct CodeGoal {
  double misses;  // the share of true neighbours that a shortlist may lose
  uint64_t seed;
  bool isWalked;  // records are fetched one by one, and not scanned
  bool savesMemory;
};

// The projection that makes a search the cheapest, or the shortest one, if any is worth it.
std::shared_ptr<const CodeProjection> chooseProjection(const RowStore& rows,
                                                       const Quantizer& quantizer,
                                                       const CodeGoal& goal, const Job& job);

}  // namespace nbnn
