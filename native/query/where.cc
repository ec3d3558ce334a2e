#include "query/where.h"

#include <cmath>

#include "query/ordinals.h"

namespace nbnn {
namespace {

constexpr size_t kDeepest = 200;

Value lowestOf(Tag tag) { return {tag, -INFINITY, {}}; }
Value highestOf(Tag tag) { return {tag, INFINITY, {}}; }

// The places of the `width` values from `first` on.
Bitmap placesWithin(std::span<const uint32_t> values, uint32_t first, uint32_t width) {
  std::vector<uint64_t> words(divideUp(values.size(), 64));
  ordinalKernels().markWithin(values.data(), values.size(), first, width, words.data());
  return Bitmap(words);
}

}  // namespace

// A node is an array: the operator, and then its conditions, or a key and its operands.
Where::Condition Where::parse(const Value& node, size_t depth) {
  ByteReader members = membersOf(node);
  const double op = readValue(members).number;
  requireIntact(op >= 0 && op <= static_cast<int>(Operator::kExists) && depth < kDeepest, "filter");
  Condition condition{static_cast<Operator>(op), {}, {}, {}, {}};
  if (condition.op <= Operator::kNot) {
    while (!members.atEnd()) condition.parts.push_back(parse(readValue(members), depth + 1));
    return condition;
  }
  condition.key = readValue(members).body;
  std::vector<Interval>& intervals = condition.intervals;
  if (condition.op == Operator::kExists)
    intervals = {{lowestOf(Tag::kNull), highestOf(Tag::kDate)}};
  while (!members.atEnd()) {
    const Value operand = readValue(members);
    const bool isClosed = condition.op != Operator::kAbove && condition.op != Operator::kBelow;
    if (operand.isComposite()) {
      condition.composites.push_back(operand);
    } else if (operand.tag == Tag::kNull) {
      if (isClosed) intervals.push_back({{}, operand});
    } else if (condition.op == Operator::kIn) {
      intervals.push_back({operand, operand});
    } else if (condition.op <= Operator::kFrom) {
      intervals.push_back({operand, highestOf(operand.tag), isClosed, true});
    } else {
      intervals.push_back({lowestOf(operand.tag), operand, true, isClosed});
    }
  }
  std::ranges::sort(intervals,
                    [](const Interval& a, const Interval& b) { return a.high < b.high; });
  return condition;
}

bool Where::Condition::holds(const Value& value) const {
  const auto next = std::ranges::partition_point(intervals, [&](const Interval& interval) {
    return interval.isHighClosed ? interval.high < value : interval.high <= value;
  });
  if (next != intervals.end() && (next->isLowClosed ? next->low <= value : next->low < value))
    return true;
  return std::ranges::any_of(composites,
                             [&](const Value& other) { return isDeeplyEqual(other, value); });
}

class Where::Evaluation {
 public:
  Evaluation(const Blobs& documents, const Columns& columns)
      : documents_(documents), columns_(columns) {}

  // Those of the `candidates` that match.
  Bitmap among(const Condition& condition, Bitmap candidates) const {
    if (condition.op != Operator::kOr && condition.op != Operator::kNot) {
      std::vector<Lookup> parts;
      gather(condition, parts);
      // The rarest first, so that the others need look at few documents.
      std::ranges::stable_sort(parts, {}, &Lookup::postings);
      for (const Lookup& part : parts) candidates = test(part, std::move(candidates));
      return candidates;
    }
    // kNot holds where none of its parts does.
    Bitmap any;
    for (const Condition& part : condition.parts) {
      any.unite(among(part, candidates));
      candidates.subtract(any);
    }
    return condition.op == Operator::kOr ? any : candidates;
  }

 private:
  using Range = std::pair<uint32_t, uint32_t>;

  // The places in a column of the values for which a condition holds.
  struct Lookup {
    const Condition* condition;
    std::shared_ptr<const Column> column;
    std::vector<Range> ranges;

    bool isOneRange() const { return column && column->isSingleValued && ranges.size() == 1; }

    size_t postings() const {
      size_t count = column ? 0 : SIZE_MAX;
      for (const auto& [first, end] : ranges) count += column->postings.between(first, end).size();
      return count;
    }
  };

  Lookup lookUp(const Condition& condition) const {
    Lookup found{&condition, nullptr, {}};
    if (condition.op > Operator::kNot && condition.composites.empty())
      found.column = columns_(condition.key);
    if (!found.column) return found;
    const std::vector<Value>& values = found.column->values;
    const auto placeOf = [&](const Value& end, bool isAfter) -> uint32_t {
      return std::ranges::partition_point(
                 values, [&](const Value& value) { return isAfter ? value <= end : value < end; }) -
             values.begin();
    };
    for (const Interval& interval : condition.intervals) {
      const uint32_t first = placeOf(interval.low, !interval.isLowClosed),
                     end = placeOf(interval.high, interval.isHighClosed);
      if (first >= end) continue;
      if (!found.ranges.empty() && found.ranges.back().second >= first) {
        found.ranges.back().second = end;
      } else {
        found.ranges.emplace_back(first, end);
      }
    }
    return found;
  }

  // Lists all that must hold. The two ends of a window become one range, unless they may be met by
  // different members of an array.
  void gather(const Condition& condition, std::vector<Lookup>& parts) const {
    if (condition.op == Operator::kAnd) {
      for (const Condition& part : condition.parts) gather(part, parts);
      return;
    }
    Lookup found = lookUp(condition);
    const auto same = std::ranges::find_if(parts, [&](const Lookup& other) {
      return found.isOneRange() && other.column == found.column && other.isOneRange();
    });
    if (same == parts.end()) return parts.push_back(std::move(found));
    auto& [first, end] = same->ranges[0];
    first = std::max(first, found.ranges[0].first);
    end = std::max(first, std::min(end, found.ranges[0].second));
  }

  Bitmap postingsIn(const Column& column, std::span<const Range> ranges) const {
    Bitmap listed(documents_.count());
    for (const auto& [first, end] : ranges) {
      for (const uint32_t document : column.postings.between(first, end)) listed.add(document);
    }
    return listed;
  }

  Bitmap test(const Lookup& found, Bitmap candidates) const {
    // How many postings cost as much as reading one document.
    constexpr size_t kPostingsPerDocument = 32;
    const Condition& condition = *found.condition;
    if (condition.op <= Operator::kNot) return among(condition, std::move(candidates));
    if (found.isOneRange()) return inRange(*found.column, found.ranges[0], std::move(candidates));
    if (found.column && found.postings() <= kPostingsPerDocument * candidates.count()) {
      candidates.intersect(postingsIn(*found.column, found.ranges));
      return candidates;
    }
    const std::vector<std::string_view> path = splitPath(condition.key);
    const std::function<bool(const Value&)> holds = [&](const Value& value) {
      return condition.holds(value);
    };
    return candidates.filtered([&](uint32_t document) {
      return anyValueAt(documentOf(documents_[document]), path, holds);
    });
  }

  // Reads the least of: the candidates, the documents in the range, the others, or every ordinal.
  Bitmap inRange(const Column& column, const Range& range, Bitmap candidates) const {
    const uint32_t first = range.first, width = range.second - first;
    const size_t inside = column.postings.between(first, range.second).size(),
                 outside = documents_.count() - inside;
    const size_t listed = std::min(inside, outside), swept = documents_.count() / 16;
    if (candidates.count() < std::min(listed, swept)) {
      const uint32_t* ordinals = column.ordinals.data();
      return candidates.filtered(
          [&](uint32_t document) { return ordinals[document] - first < width; });
    }
    if (swept < listed) {
      candidates.intersect(placesWithin(column.ordinals, first, width));
      return candidates;
    }
    const Range others[] = {{0, first}, {range.second, column.values.size()}};
    inside <= outside ? candidates.intersect(postingsIn(column, {&range, 1}))
                      : candidates.subtract(postingsIn(column, others));
    return candidates;
  }

  const Blobs& documents_;
  const Columns& columns_;
};

Where::Where(ByteSpan encoded) : text_(textOf(encoded)) {
  ByteReader reader(bytesOf(text_));
  root_ = parse(readValue(reader), 0);
}

Bitmap Where::matching(const Blobs& documents, const Columns& columns) const {
  return Evaluation(documents, columns).among(root_, Bitmap::full(documents.count()));
}

}  // namespace nbnn
