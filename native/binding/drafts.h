#pragma once

#include "binding/support.h"
#include "collection/change.h"
#include "store/rows.h"

namespace nbnn::binding {

// The input of a write or a search, copied out of JavaScript a piece at a time. Native work thus
// never reads a buffer that the caller could change or transfer.
struct Draft {
  Space space;
  bool isForHalves;
  Change change;
  size_t count = 0;                 // of the rows that are filled
  std::vector<uint32_t> positions;  // that a filter admits

  Matrix finishedRows() const { return change.rows.slice(0, count); }
};

// writeRows for a Float32Array, Float64Array, Uint8Array or Int8Array.
std::optional<BadValue> writeValues(const Space& space, Napi::Value values, Matrix& rows,
                                    size_t first);

}  // namespace nbnn::binding
