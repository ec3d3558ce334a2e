#pragma once

#include "core/blobs.h"
#include "core/groups.h"
#include "query/value.h"

namespace nbnn {

// A document is the body of an object. That of a vector with no metadata is this instead.
constexpr std::string_view kNoDocument{"\0", 1};

inline Value documentOf(std::string_view blob) {
  return {Tag::kObject, 0, blob == kNoDocument ? std::string_view() : blob};
}

// The values that documents have under one key, sorted, with the documents that have each. It
// points into the documents. All objects count as one value, and so do all arrays.
struct Column {
  static constexpr uint32_t kNotOne = UINT32_MAX;

  Column(const Blobs& documents, Path path);

  std::vector<Value> values;
  Groups<uint32_t> postings;
  // For each document, the place of its only value, or kNotOne.
  std::vector<uint32_t> ordinals;
  bool isSingleValued = true;
};

}  // namespace nbnn
