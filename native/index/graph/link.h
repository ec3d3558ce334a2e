#pragma once

#include "index/graph/nodes.h"

namespace nbnn {

// Chooses the links of a graph that is being built. No result depends on the number of threads.
class Linker {
 public:
  Linker(const Space& space, GraphNodes& nodes);

  // Chooses anew among a node's links and `candidates`, whose keys name nodes less `offset`.
  // Different nodes may be offered candidates at the same time.
  void offer(uint32_t node, std::span<const Key> candidates, size_t offset = 0);

  // Links back to each node from `firstNew` on from those that it links to.
  void addReverseLinks(size_t firstNew, const Job& job);

  // Gives nodes that (almost) nothing links to a link from a near neighbour.
  void adoptOrphans();

 private:
  std::span<uint32_t> row(size_t node);
  std::span<uint32_t> linksOf(size_t node);
  void addReverseLinks(size_t firstNew, size_t firstTarget, size_t targets, const Job& job);
  void choose(uint32_t node, std::vector<uint32_t>& candidates);

  Scan scan_;
  GraphNodes& nodes_;
};

}  // namespace nbnn
