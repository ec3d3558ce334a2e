#include "query/column.h"

#include "core/arithmetic.h"

namespace nbnn {
namespace {

// Numbers values in the order in which they are first seen.
class Dictionary {
 public:
  std::vector<Value> values;

  uint32_t numberOf(const Value& value) {
    if (2 * values.size() >= table_.size()) {
      table_.assign(std::max<size_t>(64, 4 * table_.size()), 0);
      for (size_t i = 0; i < values.size(); ++i) placeOf(values[i]) = i + 1;
    }
    uint32_t& entry = placeOf(value);
    if (entry == 0) {
      values.push_back(value);
      entry = values.size();
    }
    return entry - 1;
  }

 private:
  uint32_t& placeOf(const Value& value) {
    for (size_t place = ValueHash()(value);; ++place) {
      uint32_t& entry = table_[place & (table_.size() - 1)];
      if (entry == 0 || values[entry - 1] == value) return entry;
    }
  }

  std::vector<uint32_t> table_;
};

}  // namespace

Column::Column(const Blobs& documents, Path path)
    : postings(0, [](auto /*emit*/) {}), ordinals(documents.count(), kNotOne) {
  Dictionary dictionary;
  std::vector<std::pair<uint32_t, uint32_t>> entries;
  uint32_t document = 0;
  const std::function<bool(const Value&)> note = [&](const Value& value) {
    entries.emplace_back(dictionary.numberOf(value.isComposite() ? Value{value.tag, 0, {}} : value),
                         document);
    return false;
  };
  for (; document < documents.count(); ++document) {
    const size_t before = entries.size();
    anyValueAt(documentOf(documents[document]), path, note);
    if (entries.size() == before + 1) ordinals[document] = entries.back().first;
    isSingleValued &= entries.size() == before + 1;
  }

  std::vector<std::pair<Value, uint32_t>> sorted;
  sorted.reserve(dictionary.values.size());
  for (const Value& value : dictionary.values) sorted.emplace_back(value, sorted.size());
  std::ranges::sort(sorted, [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<uint32_t> places(sorted.size());
  values = std::move(dictionary.values);
  for (size_t place = 0; place < sorted.size(); ++place) {
    values[place] = sorted[place].first;
    places[sorted[place].second] = place;
  }
  for (uint32_t& ordinal : ordinals) ordinal = ordinal == kNotOne ? kNotOne : places[ordinal];
  postings = {values.size(), [&](auto emit) {
                for (const auto& [number, owner] : entries) emit(places[number], owner);
              }};
}

}  // namespace nbnn
