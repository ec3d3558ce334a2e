#pragma once

#include <functional>

#include "index/structure.h"

namespace nbnn {

// One query's way through the cells.
struct Route {
  Collector* collector;
  double radius = 0;       // the squared distance within which its neighbours are known to lie
  double nearestCell = 0;  // ivf: the squared distance to the nearest centroid
  double spread = 0;       // ivf: the mean squared radius of the nearest lists
  std::span<const uint32_t> firstCells{};
  size_t examined = 0;  // after those

  // kdforest: the query among the cuts, how far out its last two rounds went, its results before
  // the last, and how far out they were found on average.
  std::vector<float> point{};
  double lastDepth = 0, depth = 0;
  std::vector<Key> finds{};
  double depthOfFinds = 0;
};

// All that kdforest and ivf differ in: where a record goes, and which cells a query visits.
class Router {
 public:
  // May overwrite `cells`.
  using Visit = std::function<void(size_t route, std::vector<uint32_t>& cells)>;

  virtual ~Router() = default;

  virtual size_t cells() const = 0;
  virtual size_t bytes() const = 0;

  // As for a Structure.
  virtual double examineCost() const { return 1.25; }

  // The most cells that hold one record.
  virtual size_t copies() const { return 1; }

  // The cells from 0 up to this hold every record.
  virtual size_t coveringCells() const { return cells(); }

  // A stored record, as a query, is found within so many of its nearest cells.
  virtual size_t ownCells() const { return 1; }

  // Whether a record's other cells are among the covering ones too.
  bool spills() const { return copies() > 1 && coveringCells() == cells(); }

  // Whether a cell is described by the mean of its records, which could stand for a single one.
  virtual bool keepsMeans() const { return false; }

  // copies() cells for each record, of which all but the first may be kNoSlot.
  virtual std::vector<uint32_t> assign(const Matrix& records, const Job& job) const = 0;

  // The `count` most promising cells of each route.
  virtual void nearest(const Scan& scan, std::span<Route> routes, size_t count,
                       const Visit& visit) const = 0;

  // After nearest(): every cell that is likely, by `effort`, to hold a record within the radius.
  virtual void within(const Scan& scan, std::span<Route> routes, const Effort& effort,
                      const Visit& visit) const = 0;

  // Once those have been scanned: whether within() has further cells for the route.
  virtual bool goesOn(Route& /*route*/, const Effort& /*effort*/) const { return false; }

  virtual void save(const Sections& sections) const = 0;
};

// Puts the records into the router's cells. Without a router the structure is flat.
StructurePtr buildCellIndex(const Space& space, std::shared_ptr<const Router> router,
                            const Matrix& records, const Job& job);

StructurePtr loadCellIndex(const Space& space, std::shared_ptr<const Router> router, size_t size,
                           const Sections& sections);

}  // namespace nbnn
