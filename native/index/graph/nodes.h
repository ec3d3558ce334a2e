#pragma once

#include "index/structure.h"

namespace nbnn {

// The arrays of a graph. Equal records share one node, or a crowd of them would fill the links of
// everything around it. Nodes are numbered so that neighbours are close in memory.
struct GraphNodes {
  size_t degree = 0;
  Matrix records;
  Buffer<uint32_t> links;    // `degree` for each node; the unused ones, at the end, are kNoSlot
  Buffer<uint32_t> slots;    // each node's first slot
  Buffer<uint32_t> twins;    // for each slot, the next one of its node, or kNoSlot
  Buffer<uint32_t> entries;  // the nodes where walks may start

  size_t count() const { return slots.size(); }

  std::span<const uint32_t> linksOf(size_t node) const {
    return {links.read(node * degree, degree), degree};
  }

  // Calls use(slot) in ascending order, for as long as it returns true.
  template <typename Use>
  void forEachSlot(size_t node, Use use) const {
    uint32_t slot = *slots.read(node, 1);
    requireIntact(slot < twins.size(), "slot");
    while (use(slot)) {
      const uint32_t next = *twins.read(slot, 1);
      if (next == kNoSlot) return;
      requireIntact(next > slot && next < twins.size(), "slot");
      slot = next;
    }
  }

  bool isVisible(size_t node, const Selector& selector) const {
    bool isHidden = true;
    forEachSlot(node, [&](uint32_t slot) {
      return (isHidden = selector.hides(slot)) && twins.size() > count();
    });
    return !isHidden;
  }
};

}  // namespace nbnn
