#pragma once

#include "index/graph/nodes.h"

namespace nbnn {

// The records of the nodes where walks may start, as blocks. Those that follow each other mostly
// lie near each other.
class EntryPoints {
 public:
  EntryPoints() = default;
  // `from` is the space of `nodes`, and `to` that of the scans.
  EntryPoints(const GraphNodes& nodes, const Space& from, const Space& to);

  size_t bytes() const { return all_.bytes() + sample_.bytes(); }

  // Both fill the collector's list with keys that name nodes. The second looks at a sample, and
  // then around the best of that.
  void rankAll(Scan scan, Collector& nearest, const Job& job) const;
  void rankSome(Scan scan, Collector& nearest, const Job& job) const;

 private:
  size_t nodeCount_ = 0, entryCount_ = 0;
  Region all_;
  Region sample_;  // with places in all_ as its slots. Empty where it would save nothing.
};

}  // namespace nbnn
