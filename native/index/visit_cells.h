#pragma once

#include "core/groups.h"
#include "index/scan.h"

namespace nbnn {

// Turns a batch inside out. each(emit) calls emit(cell, i) for every cell that visitors[i] visits.
// Then scanCell(cell, its visitors, the next cell) is called for each visited cell in turn. After
// the last, the next is `cells`.
template <typename Each, typename ScanCell>
void visitCells(size_t cells, std::span<Collector* const> visitors, Each each, ScanCell scanCell) {
  const Groups<uint32_t> visits(cells, each);
  const auto nextVisited = [&](size_t cell) {
    while (cell < cells && visits[cell].empty()) ++cell;
    return cell;
  };
  std::vector<Collector*> collectors;
  for (size_t cell = nextVisited(0), next = 0; cell < cells; cell = next) {
    next = nextVisited(cell + 1);
    collectors.resize(visits[cell].size());
    std::ranges::transform(visits[cell], collectors.begin(),
                           [&](uint32_t visitor) { return visitors[visitor]; });
    scanCell(cell, std::span<Collector* const>(collectors), next);
  }
}

}  // namespace nbnn
