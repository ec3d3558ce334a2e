#pragma once

#include <optional>

#include "core/groups.h"
#include "core/random.h"
#include "index/graph/entries.h"
#include "index/router.h"

namespace nbnn {

// Adds `records` to a graph, which may be empty, in the next slots. It places them first, and then
// links them.
class Growth {
 public:
  Growth(const Space& space, const GraphNodes& old, const EntryPoints& entries, Matrix records,
         uint64_t seed, const Job& job);

  // With no links or entries, so they can only be scanned.
  GraphNodes unlinked() const { return {0, nodes_.records, {}, nodes_.slots, nodes_.twins, {}}; }
  GraphNodes linked(const Job& job) const;

 private:
  std::span<const Key> oldNeighboursOf(size_t row) const;
  void joinOldTwins(const GraphNodes& old, const Matrix& records);

  Space space_;
  Random random_;
  GraphNodes nodes_;             // with the old links and entries
  std::vector<uint32_t> fresh_;  // the rows of `records` that became nodes, in their order
  std::vector<Key> oldNeighbours_;
  std::shared_ptr<const Router> router_;  // none if they are few
  std::optional<Groups<uint32_t>> cells_;
};

}  // namespace nbnn
