// Inverted lists: a record goes to its nearest centroid's cell.
#include "index/ivf.h"

#include <cmath>

#include "core/random.h"
#include "index/types.h"
#include "learn/kmeans.h"

namespace nbnn {
namespace {

// More centroids than this are themselves kept in inverted lists.
constexpr size_t kMostScannedCentroids = 1200;
constexpr size_t kRoutedTogether = 384;

class IvfRouter : public Router {
 public:
  IvfRouter(const Space& space, StructurePtr centroids, double spread)
      : space_(space), centroids_(std::move(centroids)), spread_(spread) {}

  size_t cells() const override { return centroids_->size(); }
  size_t bytes() const override { return centroids_->bytes(); }

  std::vector<uint32_t> assign(const Matrix& records, const Job& job) const override {
    return assignToNearest(*centroids_, space_, records, checksFor(1), job);
  }

  void nearest(const Scan& scan, std::span<Route> routes, size_t count,
               const Visit& visit) const override {
    rankCentroids(
        routes, {checksFor(count), 0, count}, scan, [](const Route&) { return kNoLimit; },
        [&](size_t route, Shortlist& list, std::vector<uint32_t>& cells) {
          const std::span<const Key> keys = list.keys();
          requireIntact(!keys.empty(), "centroids");
          routes[route].nearestCell = estimateOf(scan.lossless, rankIn(keys[0]));
          for (const Key key : keys) cells.push_back(slotIn(key));
          visit(route, cells);
        });
  }

  void within(const Scan& scan, std::span<const Route> routes, double reach,
              const Visit& visit) const override {
    const auto limitOf = [&](const Route& route) {
      return rankOf(scan.lossless, scan.normWeight > 0 ? furthestByDistance(route, reach)
                                                       : furthestByProduct(route, reach));
    };
    rankCentroids(routes, {Effort::kEverything, 0, kMaxSlots}, scan, limitOf,
                  [&](size_t route, Shortlist& list, std::vector<uint32_t>& cells) {
                    for (const Key key : list.unsortedKeys()) cells.push_back(slotIn(key));
                    visit(route, cells);
                  });
  }

  void save(const Sections& sections) const override {
    const uint32_t count = cells();
    sections.put("lists", Buffer<uint32_t>({&count, 1}));
    sections.put("spread", Buffer<double>({&spread_, 1}));
    centroids_->save(sections.nested("centroids"));
  }

 private:
  // A neighbour at distance r lies across the border between the nearest centroid and another only
  // if their squared distances differ by less than 2 r times the distance between them. The typical
  // spread of a list stands in for the latter, unless the query is in a place of quite another
  // scale.
  double furthestByDistance(const Route& route, double reach) const {
    const double local = std::max(route.radius, route.nearestCell);
    return route.nearestCell +
           reach * std::sqrt(route.radius * std::clamp(spread_, local / 2, local * 4));
  }

  // Under `ip` the best centroid may be one long outlier, so the measure is the last result
  // instead: a list is visited if its centroid has at least 1 − reach of that result's product.
  static double furthestByProduct(const Route& route, double reach) {
    return route.radius + reach * std::abs(route.collector->query.norm - route.radius);
  }

  size_t checksFor(size_t count) const { return rootOf(cells()) * (7 + count); }

  template <typename Limit, typename Found>
  void rankCentroids(std::span<const Route> routes, const Effort& effort, const Scan& lists,
                     Limit limitOf, Found found) const {
    Scan scan(space_, cells());
    scan.normWeight = lists.normWeight;
    Collectors collectors(std::min(kRoutedTogether, routes.size()), effort.wanted);
    std::vector<uint32_t> cells;
    for (size_t first = 0; first < routes.size(); first += kRoutedTogether) {
      const size_t count = std::min(kRoutedTogether, routes.size() - first);
      for (size_t i = 0; i < count; ++i) {
        collectors.start(i, routes[first + i].collector->query, limitOf(routes[first + i]));
      }
      centroids_->search(scan, collectors.all().first(count), effort, {});
      for (size_t i = 0; i < count; ++i) {
        cells.clear();
        found(first + i, collectors[i].list, cells);
      }
    }
  }

  Space space_;
  StructurePtr centroids_;
  double spread_;  // the median squared distance from a record to its centroid
};

double spreadAround(const Structure& centroids, const Space& space, const Matrix& records,
                    uint64_t seed, const Job& job) {
  constexpr size_t kSampled = 255;
  const Matrix sample = records.gather(Random(seed, 1).sample(kSampled, records.count()), job);
  std::vector<Rank> ranks(sample.count());
  findNearest(
      centroids, space, sample, {Effort::kEverything}, job,
      [&](size_t i, std::span<const Key> keys) { ranks[i] = keys.empty() ? 0 : rankIn(keys[0]); });
  std::ranges::sort(ranks);
  return estimateOf(space.lossless(), ranks[ranks.size() / 2]);
}

StructurePtr build(const Space& space, const Matrix& records, const Plan& plan, const Job& job) {
  return buildCellIndex(space, trainIvfRouter(space, records, plan.lists, plan.seed, job), records,
                        job);
}

StructurePtr load(const Space& space, size_t size, const Sections& sections) {
  const std::span<const uint32_t> lists = sections.get<uint32_t>("lists").readAll();
  requireIntact(lists.size() == 1 && lists[0] > 0 && lists[0] <= size, "number of lists");
  const Sections inner = sections.nested("centroids");
  const bool nested = inner.has("lists");
  requireIntact(!nested || lists[0] < size / 8 || !inner.nested("centroids").has("lists"),
                "centroids");
  const std::span<const double> spread = sections.get<double>("spread").readAll();
  requireIntact(spread.size() == 1 && spread[0] >= 0, "spread");
  auto router = std::make_shared<IvfRouter>(
      space, (nested ? kIvf : kFlat).load(space, lists[0], inner), spread[0]);
  return loadCellIndex(space, std::move(router), size, sections);
}

}  // namespace

std::shared_ptr<const Router> trainIvfRouter(const Space& space, const Matrix& records,
                                             size_t lists, uint64_t seed, const Job& job) {
  const Matrix centroids = trainCentroids(space, records, lists, seed, job);
  const StructureType& type = centroids.count() > kMostScannedCentroids ? kIvf : kFlat;
  const Plan plan{.type = "", .seed = seed, .lists = rootOf(centroids.count())};
  const StructurePtr index = type.build(space, centroids, plan, job);
  return std::make_shared<IvfRouter>(space, index, spreadAround(*index, space, records, seed, job));
}

const StructureType kIvf = {build, load};

}  // namespace nbnn
