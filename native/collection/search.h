// Searches all the segments of a state. The slots of the results are positions.
#pragma once

#include "collection/change.h"

namespace nbnn {

// What a search may return: what matches `where` and, if there is a list, is named by either.
struct Filter {
  std::shared_ptr<const Where> where;
  std::optional<ValueList> ids;
  std::optional<std::vector<uint32_t>> positions;
};

// For each segment. A null pointer admits all.
std::vector<SelectionPtr> select(const State& state, const Filter& filter);

// Where the queries are vectors of the first segment, `ownSlots` may give the slot of each.
Neighbours search(const State& state, const Matrix& queries, Request request, const Filter& filter,
                  const Job& job, const uint32_t* ownSlots = nullptr);

size_t countMatching(const State& state, const Where& where);

// In the order of insertion.
std::vector<uint32_t> livePositions(const State& state, const Where* where);

}  // namespace nbnn
