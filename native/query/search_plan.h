// How one segment is searched: by its structure, by a scan, or by a scan of just what a filter
// admits.
#pragma once

#include "query/request.h"
#include "query/selection.h"

namespace nbnn {

// What a search of one segment may return.
struct Scope {
  const Bitmap* removed = nullptr;
  size_t removedCount = 0;
  const Selection* selection = nullptr;
  // Where the queries are vectors of the segment, the slot of each.
  const uint32_t* ownSlots = nullptr;
  const FirstGroups* firstGroups = nullptr;
};

struct SearchPlan {
  enum class Path : uint8_t { kStructure, kScan, kRowsAlone };

  Path path = Path::kScan;
  // A scan, and so the way out of a search that passes its budget, reads only the selected records.
  bool scansSelection = false;
  // Rounding must lose no neighbour.
  bool exact = false;
  bool isOneOff = false;  // as for a Scan
  Effort effort;
};

// `queries` is how many share the cost of copying the selected records.
SearchPlan planSearch(const IndexedVectors& vectors, const Scope& scope, const Request& request,
                      size_t queries);

// The plan for a given effort, with no filter.
SearchPlan planEffort(const IndexedVectors& vectors, size_t k, const Calibration::Point& point);

// The cost, in scanned records, up to which a structure may take the place of a scan of so many.
double affordableCost(const IndexedVectors& vectors, double scanned);

}  // namespace nbnn
