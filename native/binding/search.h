// The arguments and results that all searches share.
#pragma once

#include "binding/support.h"
#include "collection/search.h"

namespace nbnn::binding {

Request requestAt(Call call, size_t first);
Filter filterAt(Call call, size_t first);

// The neighbours of one query, as readResult in lib/search/search-one.ts takes them.
ByteVector encodeResult(const State& state, const Neighbours& found, bool withMetadata);
Napi::Value deliver(const ByteVector& bytes, Napi::Value shared);

// The neighbours of many, for the ResultReader of lib/search/search-batch.ts.
Sections encodeResults(const State& state, Neighbours found, bool withMetadata);

}  // namespace nbnn::binding
