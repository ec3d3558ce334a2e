// The structure behind kdforest and ivf. A batch is turned inside out: every query is routed,
// the queries are grouped by cell, and each cell is scanned once for all of them.
#include <numeric>

#include "core/lazy.h"
#include "index/cell_store.h"
#include "index/router.h"
#include "index/types.h"
#include "index/visit_cells.h"

namespace nbnn {
namespace {

// How many records a search examines first. An adaptive one judges its radius from them.
double firstLookOf(const Effort& effort) {
  if (effort.checks > 0) return static_cast<double>(effort.checks);
  const double base = std::clamp(3000 * effort.reach, 150.0, 700.0);
  if (effort.bounded) return base;
  return (base + 10 * static_cast<double>(effort.wanted)) / effort.visibleShare;
}

// Unlike std::erase_if, this lets `stays` change the route.
template <typename Stays>
void keepIf(std::vector<Route>& routes, Stays stays) {
  size_t kept = 0;
  for (Route& route : routes) {
    if (stays(route)) std::swap(routes[kept++], route);
  }
  routes.resize(kept);
}

// The batched list scan: visits are noted, and then made cell by cell.
class ListScan {
 public:
  ListScan(const CellStore& store, const Scan& scan, const Job& job)
      : store_(store), sizes_(store.sizes()), scan_(scan), job_(job) {}

  size_t examined() const { return examined_; }

  size_t recordsIn(std::span<const uint32_t> cells) const {
    size_t records = 0;
    for (const uint32_t cell : cells) records += sizes_[cell];
    return records;
  }

  void add(Collector* visitor, std::span<const uint32_t> cells) {
    constexpr size_t kMostVisits = 4 << 20;
    job_.throwIfCancelled();
    if (cells_.size() > kMostVisits) run();
    examined_ += recordsIn(cells);
    cells_.insert(cells_.end(), cells.begin(), cells.end());
    visitors_.push_back(visitor);
    ends_.push_back(cells_.size());
  }

  void run() {
    if (ends_.size() == 1) scanForOne();
    if (ends_.size() > 1) scanByCell();
    cells_.clear();
    visitors_.clear();
    ends_.clear();
  }

 private:
  void scanForOne() const {
    for (const uint32_t cell : cells_) store_.scan(scan_, cell, cell + 1, visitors_, job_);
  }

  void scanByCell() const {
    const auto eachVisit = [&](auto emit) {
      for (size_t visitor = 0, visit = 0; visitor < ends_.size(); ++visitor) {
        for (; visit < ends_[visitor]; ++visit) emit(cells_[visit], visitor);
      }
    };
    visitCells(sizes_.size(), visitors_, eachVisit, [&](size_t cell, auto collectors, size_t next) {
      store_.scan(scan_, cell, cell + 1, collectors, job_,
                  next < sizes_.size() ? store_.bytesOf(next) : Upcoming());
    });
  }

  const CellStore& store_;
  std::span<const uint32_t> sizes_;
  const Scan& scan_;
  const Job& job_;
  std::vector<uint32_t> cells_;
  std::vector<Collector*> visitors_;
  std::vector<size_t> ends_;  // of each visitor's cells
  size_t examined_ = 0;
};

class CellIndex : public Structure {
 public:
  CellIndex(std::shared_ptr<const Router> router, CellStore store, size_t size,
            Buffer<uint32_t> fronts)
      : router_(std::move(router)),
        store_(std::move(store)),
        size_(size),
        fronts_(std::move(fronts)) {
    requireIntact(fronts_.size() == (router_->spills() ? router_->cells() : 0), "number of cells");
    const std::span<const uint32_t> sizes = store_.sizes();
    covering_ = std::accumulate(sizes.begin(), sizes.begin() + coveringCells(), size_t{0});
    requireIntact(covering_ >= size && covering_ <= size * router_->copies(), "number of vectors");
    typicalCell_ =
        std::max(1.0, static_cast<double>(covering_) / static_cast<double>(coveringCells()));
  }

  size_t size() const override { return size_; }
  size_t bytes() const override { return store_.bytes() + router_->bytes(); }
  double examineCost() const override { return router_->examineCost(); }
  // A record is spread over every line of its block, and the blocks lie anywhere.
  double readCost() const override { return 36; }
  bool isMisledByHidden() const override { return router_->keepsMeans(); }

  size_t search(const Scan& shared, std::span<Collector* const> collectors, const Effort& given,
                const Job& job) const override {
    Effort effort = given;
    // Cells overlap, so visiting many reads more than a scan does.
    if (given.budget != Effort::kEverything) effort.budget = std::min(given.budget, size_);
    Scan scan = shared;
    scan.mayRepeat = router_->copies() > 1;
    const double firstLook = firstLookOf(effort);
    size_t examined = 0;
    std::vector<Collector*> unfilled;
    const double least = effort.checks > 0 ? 1 : static_cast<double>(router_->ownCells());
    for (double cells = std::max(least, std::round(firstLook / typicalCell_)); !collectors.empty();
         cells *= 4) {
      if (effort.checks >= size_ ||
          (effort.budget == Effort::kEverything && cells >= static_cast<double>(coveringCells()))) {
        return examined + scanEverything(shared, collectors, job);
      }
      if (cells * typicalCell_ > static_cast<double>(effort.budget) / 2) {
        for (Collector* collector : collectors) collector->abandoned = true;
        return examined;
      }
      std::vector<Route> routes;
      routes.reserve(collectors.size());
      for (Collector* collector : collectors) routes.push_back({collector});
      unfilled.clear();
      examined += follow(scan, routes, static_cast<size_t>(cells), effort, unfilled, job);
      collectors = unfilled;
    }
    return examined;
  }

  StructurePtr extended(const Matrix& records, const Job& job) const override {
    const std::vector<uint32_t> cells = router_->assign(records, job);
    const size_t copies = router_->copies();
    const Groups<uint32_t> members(router_->cells(), [&](auto emit) {
      for (size_t copy = 0; copy < copies; ++copy) {
        for (size_t record = 0; record < records.count(); ++record) {
          if (cells[record * copies + copy] != kNoSlot) emit(cells[record * copies + copy], record);
        }
      }
    });
    Buffer<uint32_t> fronts(fronts_.readAll());
    for (size_t record = 0; record < records.count() && router_->spills(); ++record) {
      uint32_t& front = fronts.data()[cells[record * copies]];
      front = std::max(front, store_.sizes()[cells[record * copies]]) + 1;
    }
    return std::make_shared<CellIndex>(router_, store_.extended(records, members, size_, job),
                                       size_ + records.count(), fronts);
  }

  StructurePtr without(const Bitmap& removed, const Job& job) const override {
    CellStore store = store_.renumbered(renumbering(size_, removed), job);
    const auto keepsMost = [](uint32_t before, uint32_t after) {
      return before < 2 * after || before == 0;
    };
    if (router_->keepsMeans() && !std::ranges::equal(store_.sizes(), store.sizes(), keepsMost))
      return {};
    return std::make_shared<CellIndex>(router_, std::move(store), size_ - removed.count(), fronts_);
  }

  void read(std::span<const uint32_t> slots, Matrix& rows, const Job& job) const override {
    const auto& positions =
        positions_.get([&] { return store_.positions(coveringCells(), size_); });
    parallelRanges(job, slots.size(), 4096, [&](size_t first, size_t end) {
      for (size_t i = first; i < end; ++i) store_.read(positions[slots[i]], rows.writable(i));
    });
  }

  void save(const Sections& sections) const override {
    store_.save(sections);
    sections.put("fronts", fronts_);
    router_->save(sections);
  }

 private:
  size_t coveringCells() const { return router_->coveringCells(); }

  size_t scanEverything(Scan scan, std::span<Collector* const> collectors, const Job& job) const {
    scan.mayRepeat = covering_ > size_;
    if (router_->spills()) {
      store_.scanFronts(scan, fronts_.readAll(), collectors, job);
    } else {
      store_.scan(scan, 0, coveringCells(), collectors, job);
    }
    return size_ * collectors.size();
  }

  bool isSurroundedByHidden(const Scan& scan, std::span<const uint32_t> cells,
                            const Effort& effort) const {
    // Chance seldom halves so many.
    constexpr double kVisibleSamples = 24;
    return effort.leastNearShare > 0 &&
           store_.visibleShare(scan, cells,
                               static_cast<size_t>(kVisibleSamples / effort.visibleShare)) <
               effort.leastNearShare;
  }

  // Visits the nearest `cells` of each route and then, if the search is adaptive, those within
  // reach. A query that meets too few visible records is emptied, and left in `unfilled`.
  size_t follow(const Scan& scan, std::vector<Route>& routes, size_t cells, const Effort& effort,
                std::vector<Collector*>& unfilled, const Job& job) const {
    const bool adaptive = effort.checks == 0;
    ListScan lists(store_, scan, job);
    std::vector<uint32_t> firstCells(adaptive ? routes.size() * cells : 0);
    router_->nearest(scan, routes, cells, [&](size_t route, std::span<const uint32_t> nearest) {
      lists.add(routes[route].collector, nearest);
      if (!adaptive) return;
      std::ranges::copy(nearest, &firstCells[route * cells]);
      routes[route].firstCells = {&firstCells[route * cells], nearest.size()};
    });
    lists.run();

    const auto updateRadius = [&](Route& route) {
      const Rank radius = route.collector->list.radius(effort.wanted);
      route.radius = estimateOf(scan.lossless, std::max(0, radius));
      return radius != kNoLimit;
    };
    keepIf(routes, [&](Route& route) {
      if (adaptive && isSurroundedByHidden(scan, route.firstCells, effort)) {
        route.collector->abandoned = true;
        return false;
      }
      if (updateRadius(route)) return adaptive;
      route.collector->list.restart(kNoLimit);
      unfilled.push_back(route.collector);
      return false;
    });
    while (!routes.empty()) {
      visitFurther(scan, routes, effort, lists);
      keepIf(routes, [&](Route& route) {
        return !route.collector->abandoned && updateRadius(route) && router_->goesOn(route, effort);
      });
    }
    return lists.examined();
  }

  void visitFurther(const Scan& scan, std::span<Route> routes, const Effort& effort,
                    ListScan& lists) const {
    std::vector<uint8_t> isFirst(router_->cells());
    router_->within(scan, routes, effort, [&](size_t at, std::vector<uint32_t>& further) {
      Route& route = routes[at];
      for (const uint32_t cell : route.firstCells) isFirst[cell] = 1;
      size_t kept = 0;
      for (const uint32_t cell : further) {
        further[kept] = cell;
        kept += isFirst[cell] ^ 1;
      }
      further.resize(kept);
      for (const uint32_t cell : route.firstCells) isFirst[cell] = 0;
      if ((route.examined += lists.recordsIn(further)) > effort.budget) {
        route.collector->abandoned = true;
      } else {
        lists.add(route.collector, further);
      }
    });
    lists.run();
  }

  std::shared_ptr<const Router> router_;
  CellStore store_;
  size_t size_;
  // Where records spill: so many at the front of each cell include all for which it is the first.
  Buffer<uint32_t> fronts_;
  size_t covering_;  // the records in the covering cells
  double typicalCell_;
  Lazy<std::vector<uint32_t>> positions_;
};

}  // namespace

StructurePtr buildCellIndex(const Space& space, std::shared_ptr<const Router> router,
                            const Matrix& records, const Job& job) {
  if (!router) return buildFlat(space, records, job);
  CellStore empty(space, router->cells());
  const Buffer<uint32_t> fronts(router->spills() ? router->cells() : 0);
  return CellIndex(std::move(router), std::move(empty), 0, fronts).extended(records, job);
}

StructurePtr loadCellIndex(const Space& space, std::shared_ptr<const Router> router, size_t size,
                           const Sections& sections) {
  CellStore store(space, router->cells(), sections);
  return std::make_shared<CellIndex>(std::move(router), std::move(store), size,
                                     sections.get<uint32_t>("fronts"));
}

}  // namespace nbnn
