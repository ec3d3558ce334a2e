// A batched list scan with no lists: a cell is turned into blocks only while it is scanned. Lists
// would be a second copy of the records, at the time when a build takes the most memory.
#include "index/graph/neighbours.h"

#include "index/blocks.h"
#include "index/visit_cells.h"

namespace nbnn {
namespace {

constexpr size_t kBatch = 8192, kMostInterleaved = 64 * kBlockRecords;

class CellScanner {
 public:
  CellScanner(const Scan& scan, const Groups<uint32_t>& cells, const Matrix& records,
              const Job& job)
      : scan_(scan),
        cells_(cells),
        records_(records),
        job_(job),
        blocks_(kMostInterleaved / kBlockRecords * scan.layout.bytes) {}

  size_t firstOf(size_t cell) const { return cells_.between(0, cell).size(); }

  void scan(size_t cell, std::span<Collector* const> collectors) {
    for (size_t first = firstOf(cell), end = firstOf(cell + 1); first < end;
         first += kMostInterleaved) {
      const size_t count = std::min(kMostInterleaved, end - first);
      appendToBlocks(scan_, records_, countFrom(first, count), 0, 0, blocks_.data());
      scanRun(scan_, blocks_, 0, divideUp(count, kBlockRecords) * scan_.layout.bytes, collectors,
              job_);
    }
  }

 private:
  const Scan& scan_;
  const Groups<uint32_t>& cells_;
  const Matrix& records_;
  const Job& job_;
  Region blocks_;
};

}  // namespace

void findNeighbours(const Space& space, const Router& router, const Groups<uint32_t>& cells,
                    const Matrix& records, size_t visits, size_t wanted, const Job& job,
                    const std::function<void(size_t, std::span<const Key>)>& found) {
  const Scan scan(space.geometric(), records.count());
  const size_t grain = std::min(kBatch, divideUp(records.count(), job.threads));
  parallelRanges(job, records.count(), grain, [&](size_t first, size_t end) {
    Collectors collectors(end - first, wanted);
    std::vector<Route> routes;
    for (size_t i = first; i < end; ++i) {
      routes.push_back({&collectors.start(i - first, scanKernels().prepare(scan, records[i]))});
    }
    std::vector<uint32_t> visited(routes.size() * visits, kNoSlot);
    router.nearest(scan, routes, visits, [&](size_t route, std::span<const uint32_t> nearest) {
      std::ranges::copy(nearest, &visited[route * visits]);
    });
    // The nearest cell comes first, so that the others seldom add to a list.
    CellScanner scanner(scan, cells, records, job);
    for (const auto& [from, to] : {std::pair<size_t, size_t>{0, 1}, {1, visits}}) {
      const auto eachVisit = [&, from = from, to = to](auto emit) {
        for (size_t route = 0; route < routes.size(); ++route) {
          for (const uint32_t cell : std::span(visited).subspan(route * visits + from, to - from)) {
            if (cell != kNoSlot) emit(cell, route);
          }
        }
      };
      visitCells(
          cells.count(), collectors.all(), eachVisit,
          [&](size_t cell, auto visitors, size_t /*next*/) { scanner.scan(cell, visitors); });
    }
    for (size_t i = first; i < end; ++i) found(i, collectors[i - first].list.keys());
  });
}

}  // namespace nbnn
