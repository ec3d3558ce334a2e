#pragma once

#include "binding/support.h"
#include "index/rows.h"
#include "index/snapshot.h"

namespace nbnn::binding {

Space spaceOf(Napi::Value description);

// writeRows for a Float32Array, Float64Array, Uint8Array or Int8Array.
std::optional<BadValue> writeValues(const Space& space, Napi::Value values, Matrix& rows,
                                    size_t first);

void registerSnapshot(Napi::Object exports);
void registerClustering(Napi::Object exports);

}  // namespace nbnn::binding
