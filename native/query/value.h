// Ids, metadata and filters as lib/search/values.ts writes them: a tag, perhaps a length, and a
// body.
#pragma once

#include <compare>
#include <functional>
#include <span>

#include "core/bytes.h"

namespace nbnn {

// In the order in which values of different types are sorted.
enum class Tag : uint8_t { kMissing, kNull, kNumber, kString, kObject, kArray, kBoolean, kDate };

// A view of bytes that its maker keeps.
struct Value {
  Tag tag = Tag::kMissing;
  double number = 0;      // of a number, a date or a boolean
  std::string_view body;  // of a string; an array's values; an object's keys and values by turns

  bool isComposite() const { return tag == Tag::kObject || tag == Tag::kArray; }

  // Objects and arrays compare by their bytes here: see isDeeplyEqual.
  auto operator<=>(const Value&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct ValueHash {
  // The same in every process, since files hold tables of it.
  uint64_t operator()(const Value& value) const;
};

Value readValue(ByteReader& reader);
void appendValue(ByteVector& target, const Value& value);

// The values of an array or an object.
inline ByteReader membersOf(const Value& value) { return ByteReader(bytesOf(value.body)); }

// The order of an object's keys does not count.
bool isDeeplyEqual(const Value& a, const Value& b, size_t depth = 0);

// A dotted key, in its parts.
using Path = std::span<const std::string_view>;
std::vector<std::string_view> splitPath(std::string_view key);

// Calls use(value) with all that a key leads to by MongoDB's rules, until it returns true: through
// arrays of objects, and to an array as well as its members. A key that is not there is kMissing.
bool anyValueAt(const Value& document, Path path, const std::function<bool(const Value&)>& use);

}  // namespace nbnn
