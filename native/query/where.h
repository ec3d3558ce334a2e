// MongoDB's query language, in the few forms to which lib/search/where.ts reduces it.
#pragma once

#include "core/bitmap.h"
#include "query/column.h"

namespace nbnn {

class Where {
 public:
  // The column of a key, or none if the documents are to be read one by one.
  using Columns = std::function<std::shared_ptr<const Column>(std::string_view key)>;

  explicit Where(ByteSpan encoded);
  Where(const Where&) = delete;
  Where& operator=(const Where&) = delete;

  // Equal for equal filters.
  const std::string& text() const { return text_; }

  Bitmap matching(const Blobs& documents, const Columns& columns) const;

 private:
  enum class Operator : uint8_t { kAnd, kOr, kNot, kIn, kAbove, kFrom, kBelow, kUpTo, kExists };

  // Where an end is not `closed`, its value is left out.
  struct Interval {
    Value low, high;
    bool isLowClosed = true, isHighClosed = true;
  };

  struct Condition {
    Operator op;
    std::vector<Condition> parts;
    // Of a test of one key: ascending intervals, and objects and arrays to equal.
    std::string_view key;
    std::vector<Interval> intervals;
    std::vector<Value> composites;

    bool holds(const Value& value) const;
  };

  class Evaluation;

  static Condition parse(const Value& node, size_t depth);

  std::string text_;
  Condition root_;
};

}  // namespace nbnn
