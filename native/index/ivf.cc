// Inverted lists: a record goes to its nearest centroid's cell.
#include "index/ivf.h"

#include <cmath>
#include <optional>

#include "codec/codes.h"
#include "core/random.h"
#include "index/spill.h"
#include "index/types.h"
#include "learn/kmeans.h"

namespace nbnn {
namespace {

// More centroids than this are themselves kept in inverted lists.
constexpr size_t kMostScannedCentroids = 1200;
constexpr size_t kRoutedTogether = 384;

size_t checksFor(const Structure& centroids, size_t count) {
  return rootOf(centroids.size()) * (7 + count);
}

// The mean squared distance from the records of each list to its centroid, and the median one.
struct Spreads {
  Spreads(Buffer<float> ofLists, double typical) : ofLists(std::move(ofLists)), typical(typical) {}

  Spreads(size_t lists, std::vector<Spiller::Choice> sample) : ofLists(lists) {
    const auto middle = sample.begin() + (sample.size() - 1) / 2;
    std::ranges::nth_element(sample, middle, {}, &Spiller::Choice::distance);
    typical = middle->distance;
    std::vector<double> sums(lists), counts(lists);
    for (const Spiller::Choice& choice : sample) {
      sums[choice.first] += choice.distance;
      ++counts[choice.first];
    }
    for (size_t list = 0; list < lists; ++list) {
      ofLists.data()[list] = static_cast<float>(sums[list] / std::max(1.0, counts[list]));
    }
  }

  Buffer<float> ofLists;
  double typical;
};

class IvfRouter : public Router {
 public:
  IvfRouter(const Space& space, StructurePtr centroids, Spreads spreads,
            std::optional<Spiller> spiller = {})
      : space_(space),
        centroids_(std::move(centroids)),
        spreads_(std::move(spreads)),
        spiller_(std::move(spiller)) {}

  size_t cells() const override { return centroids_->size(); }
  size_t bytes() const override { return centroids_->bytes() + (spiller_ ? spiller_->bytes() : 0); }
  size_t copies() const override { return spiller_ ? 2 : 1; }
  bool keepsMeans() const override { return true; }
  size_t ownCells() const override { return spiller_ ? Spiller::kFirstChoices : 1; }

  std::vector<uint32_t> assign(const Matrix& records, const Job& job) const override {
    const size_t checks = checksFor(*centroids_, spiller_ ? Spiller::kCandidates : 1);
    return spiller_ ? spiller_->assign(*centroids_, checks, records, job)
                    : assignToNearest(*centroids_, space_, records, checks, job);
  }

  void nearest(const Scan& scan, std::span<Route> routes, size_t count,
               const Visit& visit) const override {
    rankCentroids(
        routes, {checksFor(*centroids_, count), 0, count}, scan,
        [](const Route&) { return kNoLimit; },
        [&](size_t route, Shortlist& list, std::vector<uint32_t>& cells) {
          const std::span<const Key> keys = list.keys();
          requireIntact(!keys.empty(), "centroids");
          routes[route].nearestCell = estimateOf(scan.lossless, rankIn(keys[0]));
          for (const Key key : keys) {
            cells.push_back(slotIn(key));
            routes[route].spread += *spreads_.ofLists.read(slotIn(key), 1) / keys.size();
          }
          visit(route, cells);
        });
  }

  void within(const Scan& scan, std::span<Route> routes, const Effort& effort,
              const Visit& visit) const override {
    const auto limitOf = [&](const Route& route) {
      return rankOf(scan.lossless, scan.normWeight > 0
                                       ? std::max(furthestByBorder(route, effort.reach),
                                                  furthestByAngle(route, effort.margin))
                                       : furthestByProduct(route, effort));
    };
    rankCentroids(routes, {Effort::kEverything, 0, kMaxSlots}, scan, limitOf,
                  [&](size_t route, Shortlist& list, std::vector<uint32_t>& cells) {
                    for (const Key key : list.unsortedKeys()) cells.push_back(slotIn(key));
                    visit(route, cells);
                  });
  }

  void save(const Sections& sections) const override {
    sections.putValue<uint32_t>("lists", cells());
    sections.putValue("spread", spreads_.typical);
    sections.put("spreads", spreads_.ofLists);
    if (spiller_) spiller_->save(sections.nested("spill"));
    centroids_->save(sections.nested("centroids"));
  }

 private:
  // A neighbour at distance r lies across the border between the nearest centroid and another only
  // if their squared distances differ by less than 2 r times the distance between them. The typical
  // spread of a list stands in for the latter, unless the query is in a place of quite another
  // scale.
  double furthestByBorder(const Route& route, double reach) const {
    const double local = std::max(route.radius, route.nearestCell);
    return route.nearestCell +
           reach * std::sqrt(route.radius * std::clamp(spreads_.typical, local / 2, local * 4));
  }

  // A record lies within the radius only if its offset from its centroid points towards the query.
  // Lists that would need a cosine above `margin` for that are left out. Unlike the rule above,
  // this one does not ask that the nearest centroid has anything to offer.
  double furthestByAngle(const Route& route, double margin) const {
    const double spread = std::max(route.spread, spreads_.typical / 4);
    const double along = route.radius - spread * (1 - margin * margin);
    if (margin == 0 || !(along > 0)) return 0;
    return std::pow(margin * std::sqrt(spread) + std::sqrt(along), 2);
  }

  // Under `ip` the best centroid may be one long outlier, so the measure is the last result
  // instead: a list is visited if its centroid has at least 1 − reach of that result's product, or
  // it lacks at most `margin` times a typical list's radius. Queries have unit length.
  double furthestByProduct(const Route& route, const Effort& effort) const {
    return route.radius +
           std::max(effort.reach * std::abs(route.collector->query.norm - route.radius),
                    2 * effort.margin * std::sqrt(spreads_.typical));
  }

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
  Spreads spreads_;
  std::optional<Spiller> spiller_;
};

Spreads spreadsAround(const Structure& centroids, const Space& space, const Matrix& records,
                      uint64_t seed, const Job& job) {
  constexpr size_t kSampledPerList = 8;
  const Matrix sample = records.gather(
      Random(seed, 1).sample(255 + kSampledPerList * centroids.size(), records.count()), job);
  std::vector<Spiller::Choice> choices(sample.count());
  findNearest(
      centroids, space, sample, {checksFor(centroids, 1)}, job,
      [&](size_t i, std::span<const Key> keys) {
        requireIntact(!keys.empty(), "centroids");
        choices[i] = {slotIn(keys[0]), kNoSlot, estimateOf(space.lossless(), rankIn(keys[0])), 0};
      });
  return {centroids.size(), std::move(choices)};
}

StructurePtr buildPlain(const Space& space, const Matrix& records, size_t lists, uint64_t seed,
                        const Job& job) {
  return buildCellIndex(space, trainIvfRouter(space.unpacked(), records, lists, seed, job), records,
                        job);
}

StructurePtr indexCentroids(const Space& space, const Matrix& centroids, uint64_t seed,
                            const Job& job) {
  if (centroids.count() <= kMostScannedCentroids) return buildFlat(space, centroids, job);
  return buildPlain(space, centroids, rootOf(centroids.count()), seed, job);
}

// The records of a wide list are further from a query than its centroid suggests, so a share of its
// spread is added to the centroid's squared length. Only a lossy record has a place for that.
Matrix withCentroidBias(const Space& space, const Matrix& centroids, const Spreads& spreads) {
  constexpr double kShare = 0.3, kWidest = 1.5;
  if (space.lossless()) return centroids;
  Matrix copy(Region(centroids.region().readAll()), centroids.stride());
  for (size_t list = 0; list < copy.count(); ++list) {
    const double own = std::min<double>(kWidest * spreads.typical, spreads.ofLists.readAll()[list]);
    lengthen(space, copy.writable(list), kShare * own);
  }
  return copy;
}

std::shared_ptr<const Router> spillingRouter(const Space& space, const Matrix& records,
                                             const Plan& plan, const Job& job) {
  constexpr size_t kSampledPerList = 32;
  const Matrix centroids = polishCentroids(
      space, records, trainCentroids(space, records, plan.lists, plan.seed, job), plan.seed, job);
  const Matrix sample = records.gather(
      Random(plan.seed, 1).sample(kSampledPerList * centroids.count(), records.count()), job);
  const StructurePtr plain = indexCentroids(space, centroids, plan.seed, job);
  std::vector<Spiller::Choice> choices(sample.count());
  Spiller(space, centroids, 0)
      .choose(*plain, checksFor(*plain, Spiller::kCandidates), sample, job,
              [&](size_t record, const Spiller::Choice& choice) { choices[record] = choice; });

  const Spreads spreads(centroids.count(), choices);
  const auto lastSpilled = choices.begin() + (choices.size() - 1) * plan.spill / 100;
  std::ranges::nth_element(choices, lastSpilled, {}, &Spiller::Choice::loss);
  return std::make_shared<IvfRouter>(
      space, indexCentroids(space, withCentroidBias(space, centroids, spreads), plan.seed, job),
      spreads, Spiller(space, centroids, lastSpilled->loss));
}

Plan complete(const Plan& given, size_t size) {
  const size_t usual = std::lround(std::min(2 * std::sqrt(size), static_cast<double>(size) / 32));
  const size_t lists =
      std::clamp<size_t>(given.lists > 0 ? given.lists : usual, 1, std::max<size_t>(1, size));
  return {.lists = static_cast<uint32_t>(lists), .spill = given.spill};
}

StructurePtr build(const Space& space, Matrix&& records, const Plan& plan, const Job& job) {
  require(plan.spill <= 100, "more than all records cannot be spilled");
  if (plan.spill == 0) return buildPlain(space, records, plan.lists, plan.seed, job);
  return buildCellIndex(space, spillingRouter(space.unpacked(), records, plan, job), records, job);
}

StructurePtr load(const Space& space, size_t size, const Sections& sections) {
  const auto lists = sections.getValue<uint32_t>("lists");
  requireIntact(lists > 0 && lists <= kMaxSlots, "number of lists");
  const Sections inner = sections.nested("centroids"), spill = sections.nested("spill");
  const bool nested = inner.has("lists");
  requireIntact(!nested || lists < size / 8 || !inner.nested("centroids").has("lists"),
                "centroids");
  const Spreads spreads(sections.get<float>("spreads"), sections.getValue<double>("spread"));
  requireIntact(spreads.typical >= 0 && spreads.ofLists.size() == lists, "spread");
  std::optional<Spiller> spiller;
  if (spill.has("limit")) spiller.emplace(space.unpacked(), lists, spill);
  auto router = std::make_shared<IvfRouter>(
      space.unpacked(), (nested ? kIvf : kFlat).load(space.unpacked(), lists, inner), spreads,
      std::move(spiller));
  return loadCellIndex(space, std::move(router), size, sections);
}

}  // namespace

std::shared_ptr<const Router> trainIvfRouter(const Space& space, const Matrix& records,
                                             size_t lists, uint64_t seed, const Job& job) {
  const StructurePtr index =
      indexCentroids(space, trainCentroids(space, records, lists, seed, job), seed, job);
  return std::make_shared<IvfRouter>(space, index,
                                     spreadsAround(*index, space, records, seed, job));
}

constinit const StructureType kIvf = {"ivf", complete, build, load};

}  // namespace nbnn
