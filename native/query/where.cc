#include "query/where.h"

#include <cmath>

namespace nbnn {
namespace {

constexpr size_t kDeepest = 200;

Value lowestOf(Tag tag) { return {tag, -INFINITY, {}}; }
Value highestOf(Tag tag) { return {tag, INFINITY, {}}; }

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
    if (condition.op == Operator::kAnd) {
      // The rarest first, so that the others need look at few documents.
      std::vector<std::pair<size_t, const Condition*>> order;
      for (const Condition& part : condition.parts)
        order.emplace_back(lookUp(part).postings, &part);
      std::ranges::sort(order);
      for (const auto& [postings, part] : order) candidates = among(*part, std::move(candidates));
      return candidates;
    }
    if (condition.op > Operator::kNot) return test(condition, candidates);
    // kNot holds where none of its parts does.
    Bitmap any;
    for (const Condition& part : condition.parts) {
      any.unite(among(part, candidates));
      candidates.subtract(any);
    }
    return condition.op == Operator::kOr ? any : candidates;
  }

 private:
  // The places in a column of the values for which a condition holds.
  struct Lookup {
    std::shared_ptr<const Column> column;
    std::vector<std::pair<uint32_t, uint32_t>> ranges;
    size_t postings = SIZE_MAX;
  };

  Lookup lookUp(const Condition& condition) const {
    Lookup found;
    if (condition.op > Operator::kNot && condition.composites.empty())
      found.column = columns_(condition.key);
    if (!found.column) return found;
    const std::vector<Value>& values = found.column->values;
    const auto placeOf = [&](const Value& end, bool isAfter) -> uint32_t {
      return std::ranges::partition_point(
                 values, [&](const Value& value) { return isAfter ? value <= end : value < end; }) -
             values.begin();
    };
    found.postings = 0;
    for (const Interval& interval : condition.intervals) {
      const uint32_t first = placeOf(interval.low, !interval.isLowClosed),
                     end = placeOf(interval.high, interval.isHighClosed);
      if (first >= end) continue;
      found.ranges.emplace_back(first, end);
      found.postings += found.column->postings.between(first, end).size();
    }
    return found;
  }

  Bitmap test(const Condition& condition, const Bitmap& candidates) const {
    const Lookup found = lookUp(condition);
    Bitmap matching(documents_.count());
    const bool hasOneRange =
        found.column && found.column->isSingleValued && found.ranges.size() == 1;
    if (found.column && found.postings <= candidates.count() * (hasOneRange ? 1 : 32)) {
      for (const auto& [first, end] : found.ranges) {
        for (const uint32_t document : found.column->postings.between(first, end))
          matching.add(document);
      }
      matching.intersect(candidates);
    } else if (hasOneRange) {
      const uint32_t first = found.ranges[0].first, width = found.ranges[0].second - first;
      const uint32_t* ordinals = found.column->ordinals.data();
      matching = candidates.filtered(
          [&](uint32_t document) { return ordinals[document] - first < width; });
    } else {
      const std::vector<std::string_view> path = splitPath(condition.key);
      const std::function<bool(const Value&)> holds = [&](const Value& value) {
        return condition.holds(value);
      };
      matching = candidates.filtered([&](uint32_t document) {
        return anyValueAt(documentOf(documents_[document]), path, holds);
      });
    }
    return matching;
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
