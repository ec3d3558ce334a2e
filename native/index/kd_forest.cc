// Randomized KD-trees whose leaves are cells, searched together through one priority queue. Each
// tree cuts along its own rotation of the principal axes, as in Silpa-Anan and Hartley (2008).
#include <cmath>
#include <numeric>

#include "codec/codes.h"
#include "codec/rotation.h"
#include "core/heap.h"
#include "index/kd_tree.h"
#include "index/router.h"
#include "index/types.h"
#include "learn/pca.h"
#include "simd/matmul.h"

namespace nbnn {
namespace {

constexpr size_t kRowsForAxes = 4096;
constexpr size_t kSamplePerLeaf = 24;
constexpr size_t kProjectedAtOnce = 96;
// A search goes out in rounds: first to this share of its reach, and then so many times as far.
constexpr double kFirstRound = 0.75, kLeastGrowth = 1.2, kMostGrowth = 2;
// For each unit of margin, it goes further by so many times the mean depth of its finds.
constexpr double kPatience = 10;

struct TreeEntry {
  uint32_t root;
  uint32_t endCell;  // its leaves follow those of the tree before
};

// Gives each record a point: its principal components, in another rotation for each tree. The axes
// are the columns of a dimensions × kKdAxes matrix.
struct Projection {
  size_t pointSize() const { return trees * kKdAxes; }

  template <typename RecordAt, typename Use>
  void forEach(size_t first, size_t end, RecordAt recordAt, Use use) const {
    const size_t dimensions = space.dimensions;
    std::vector<float> values, points(std::min(kProjectedAtOnce, end - first) * pointSize());
    float components[kProjectedAtOnce * kKdAxes];
    for (; first < end; first += kProjectedAtOnce) {
      const size_t count = std::min(kProjectedAtOnce, end - first);
      values.assign(count * dimensions, 0);
      for (size_t i = 0; i < count; ++i) {
        codeKernels().accumulate(space, recordAt(first + i), &values[i * dimensions]);
      }
      matrixKernels().multiply({count, dimensions, kKdAxes, values.data(), dimensions, 1,
                                axes.readAll().data(), kKdAxes, components, kKdAxes});
      matrixKernels().multiply({count, kKdAxes, pointSize(), components, kKdAxes, 1,
                                rotations.data(), pointSize(), points.data(), pointSize()});
      for (size_t i = 0; i < count; ++i) use(first + i, &points[i * pointSize()]);
    }
  }

  template <typename Use>
  void forEach(const Matrix& records, const Job& job, Use use) const {
    parallelRanges(job, records.count(), 16 * kProjectedAtOnce, [&](size_t first, size_t end) {
      forEach(
          first, end, [&](size_t i) { return records[i]; }, use);
    });
  }

  // The powers of one rotation from the 0th on, side by side.
  static std::vector<float> rotationsFor(size_t trees) {
    const Rotation rotation(kKdAxes);
    std::vector<float> rotations;
    for (size_t axis = 0; axis < kKdAxes; ++axis) {
      float row[kKdAxes] = {};
      row[axis] = 1;
      for (size_t tree = 0; tree < trees; ++tree) {
        rotations.insert(rotations.end(), row, row + kKdAxes);
        rotation.apply(row);
      }
    }
    return rotations;
  }

  Space space;
  Buffer<float> axes;
  size_t trees;
  std::vector<float> rotations = rotationsFor(trees);
};

class KdRouter : public Router {
 public:
  KdRouter(Projection projection, Buffer<TreeEntry> trees, Buffer<KdNode> nodes)
      : projection_(std::move(projection)),
        treeBuffer_(std::move(trees)),
        nodeBuffer_(std::move(nodes)),
        trees_(treeBuffer_.readAll()),
        nodes_(nodeBuffer_.readAll()) {
    validate();
  }

  size_t cells() const override { return trees_.back().endCell; }
  double examineCost() const override { return 1.7; }
  size_t copies() const override { return trees_.size(); }
  size_t coveringCells() const override { return trees_.front().endCell; }
  size_t bytes() const override { return nodeBuffer_.bytes() + projection_.axes.bytes(); }

  std::vector<uint32_t> assign(const Matrix& records, const Job& job) const override {
    std::vector<uint32_t> cells(records.count() * copies());
    projection_.forEach(records, job, [&](size_t record, const float* point) {
      for (size_t tree = 0; tree < trees_.size(); ++tree) {
        uint32_t link = trees_[tree].root;
        while (link < kLeafBit) {
          link = nodes_[link].links[point[nodes_[link].axis] >= nodes_[link].cut];
        }
        cells[record * trees_.size() + tree] = link - kLeafBit;
      }
    });
    return cells;
  }

  void nearest(const Scan& scan, std::span<Route> routes, size_t count,
               const Visit& visit) const override {
    // The largest products with a query are those nearest to a point far out along it.
    constexpr float kFarOut = 4;
    MinHeap queue;
    std::vector<uint32_t> cells;
    projection_.forEach(
        0, routes.size(), [&](size_t route) { return routes[route].collector->query.record; },
        [&](size_t route, const float* own) {
          std::vector<float>& point = routes[route].point;
          point.assign(own, own + projection_.pointSize());
          for (float& value : point) value *= scan.normWeight > 0 ? 1 : kFarOut;
          queue.clear();
          cells.clear();
          for (const TreeEntry& tree : trees_) queue.push(keyOf(0, tree.root));
          while (cells.size() < count && !queue.empty()) cells.push_back(descend(point, queue));
          visit(route, cells);
        });
  }

  void within(const Scan& /*scan*/, std::span<Route> routes, const Effort& effort,
              const Visit& visit) const override {
    std::vector<uint32_t> cells;
    for (size_t at = 0; at < routes.size(); ++at) {
      Route& route = routes[at];
      const double reach = effort.reach * std::sqrt(route.radius);
      const double last = route.lastDepth = route.depth;
      route.depth = last > 0 ? std::clamp(depthWanted(route, effort), kLeastGrowth * last,
                                          std::max(reach, kMostGrowth * last))
                             : kFirstRound * reach;
      route.finds = findsOf(route, effort);
      listCells(route, cells);
      visit(at, cells);
    }
  }

  // Cuts cannot tell a hard query beforehand. It shows by finding its results ever deeper.
  bool goesOn(Route& route, const Effort& effort) const override {
    const std::vector<Key> finds = findsOf(route, effort);
    const auto isNew = [&](Key key) { return !std::ranges::binary_search(route.finds, key); };
    const double newShare = static_cast<double>(std::ranges::count_if(finds, isNew)) /
                            static_cast<double>(std::max<size_t>(1, finds.size()));
    route.depthOfFinds =
        std::lerp(route.depthOfFinds, std::midpoint(route.lastDepth, route.depth), newShare);
    return depthWanted(route, effort) > std::sqrt(kLeastGrowth) * route.depth;
  }

  void save(const Sections& sections) const override {
    sections.put("axes", projection_.axes);
    sections.put("trees", treeBuffer_);
    sections.put("nodes", nodeBuffer_);
  }

 private:
  static double depthWanted(const Route& route, const Effort& effort) {
    return effort.reach * std::sqrt(route.radius) + kPatience * effort.margin * route.depthOfFinds;
  }

  static std::vector<Key> findsOf(const Route& route, const Effort& effort) {
    const std::span<const Key> keys = route.collector->list.keys();
    return {keys.begin(), keys.begin() + std::min(keys.size(), effort.wanted)};
  }

  // Follows the point's side of each cut, from the first branch of the queue down to a leaf. The
  // other sides join the queue. A branch's bound is the sum of the squared distances to the cuts
  // between it and the point, and its depth is the root of that.
  uint32_t descend(std::span<const float> point, MinHeap& queue) const {
    const Key first = queue.pop();
    const auto bound = std::bit_cast<float>(rankIn(first));
    uint32_t link = slotIn(first);
    while (link < kLeafBit) {
      const KdNode& node = nodes_[link];
      const float offset = point[node.axis] - node.cut;
      queue.push(keyOf(std::bit_cast<Rank>(bound + offset * offset), node.links[!(offset >= 0)]));
      link = node.links[offset >= 0];
    }
    return link - kLeafBit;
  }

  // The cells between the route's last depth and its present one. Their order does not matter, so
  // the trees are walked level by level, with no branch to mispredict.
  void listCells(const Route& route, std::vector<uint32_t>& listed) const {
    thread_local std::vector<std::pair<float, uint32_t>> branchStore;
    thread_local std::vector<uint32_t> cellStore;
    if (cellStore.size() <= cells()) {
      branchStore.resize(cells() + 1);
      cellStore.resize(cells() + 1);
    }
    auto *next = branchStore.data(), *endOfBranches = next;
    uint32_t* endOfCells = cellStore.data();
    const auto most = static_cast<float>(route.depth * route.depth),
               known =
                   route.lastDepth > 0 ? static_cast<float>(route.lastDepth * route.lastDepth) : -1;
    const auto reach = [&](float bound, uint32_t link) {
      *endOfBranches = {bound, link};
      *endOfCells = link - kLeafBit;
      const size_t isNear = bound <= most, isLeaf = link / kLeafBit;
      endOfBranches += isNear & (isLeaf ^ 1);
      endOfCells += isNear & isLeaf & size_t{bound > known};
    };
    const float* point = route.point.data();
    for (const TreeEntry& tree : trees_) reach(0, tree.root);
    for (; next != endOfBranches; ++next) {
      const float bound = next->first;
      const KdNode& node = nodes_[next->second];
      const float offset = point[node.axis] - node.cut;
      const size_t side = offset >= 0;
      reach(bound, node.links[side]);
      reach(bound + offset * offset, node.links[side ^ 1]);
    }
    listed.assign(cellStore.data(), endOfCells);
  }

  // Every node and cell is linked to once, and only from before it, so every descent ends.
  void validate() const {
    requireIntact(projection_.axes.size() == projection_.space.dimensions * kKdAxes &&
                      !trees_.empty() && cells() == nodes_.size() + trees_.size() &&
                      coveringCells() > 0 && coveringCells() <= cells(),
                  "trees");
    std::vector<bool> linked(nodes_.size() + cells());
    const auto check = [&](uint32_t link, size_t firstNode) {
      const size_t target = link < kLeafBit ? link : nodes_.size() + (link - kLeafBit);
      requireIntact(target >= firstNode && (link >= kLeafBit || link < nodes_.size()) &&
                        target < linked.size() && !linked[target],
                    "tree node");
      linked[target] = true;
    };
    for (const TreeEntry& tree : trees_) check(tree.root, 0);
    for (size_t node = 0; node < nodes_.size(); ++node) {
      requireIntact(nodes_[node].axis < projection_.pointSize(), "tree node");
      for (const uint32_t link : nodes_[node].links) check(link, node + 1);
    }
  }

  Projection projection_;
  Buffer<TreeEntry> treeBuffer_;
  Buffer<KdNode> nodeBuffer_;
  std::span<const TreeEntry> trees_;
  std::span<const KdNode> nodes_;
};

Projection trainProjection(const Space& space, const Matrix& records, const Plan& plan,
                           const Job& job) {
  const size_t dimensions = space.dimensions, count = std::min(kKdAxes, dimensions);
  const Matrix sample =
      records.gather(Random(plan.seed).sample(kRowsForAxes, records.count()), job);
  const PrincipalAxes principal =
      principalAxes(decodeRecords(space, sample), dimensions, count, plan.seed, job);
  Buffer<float> columns(dimensions * kKdAxes);
  for (size_t axis = 0; axis < count; ++axis) {
    for (size_t d = 0; d < dimensions; ++d) {
      columns.data()[d * kKdAxes + axis] = principal.axes[axis * dimensions + d];
    }
  }
  return {space, columns, plan.trees};
}

// The trees are grown on a sample, and then every record is sent down them.
StructurePtr build(const Space& space, Matrix&& records, const Plan& plan, const Job& job) {
  require(plan.trees > 0 && plan.leafSize > 0, "a forest needs trees and leaves");
  Projection projection = trainProjection(space, records, plan, job);
  const size_t sampleSize = divideUp(records.count(), plan.leafSize) * kSamplePerLeaf;
  const Matrix sample = records.gather(Random(plan.seed).sample(sampleSize, records.count()), job);
  std::vector<float> points(sample.count() * kKdAxes);
  projection.forEach(sample, job, [&](size_t i, const float* point) {
    std::copy_n(point, kKdAxes, &points[i * kKdAxes]);
  });

  const double leafPoints =
      static_cast<double>(plan.leafSize * sample.count()) / static_cast<double>(records.count());
  std::vector<KdTree> grown(plan.trees);
  parallelFor(job, plan.trees, [&](size_t tree) {
    std::vector<float> own(points.size());
    matrixKernels().multiply({sample.count(), kKdAxes, kKdAxes, points.data(), kKdAxes, 1,
                              &projection.rotations[tree * kKdAxes], plan.trees * kKdAxes,
                              own.data(), kKdAxes});
    grown[tree] = growKdTree(own, leafPoints, space.metric == Metric::kInnerProduct,
                             Random(plan.seed, tree + 1), job);
    for (KdNode& node : grown[tree].nodes) node.axis += tree * kKdAxes;
  });

  std::vector<TreeEntry> trees;
  std::vector<KdNode> nodes;
  for (const KdTree& tree : grown) {
    const uint32_t firstCell = trees.empty() ? 0 : trees.back().endCell, firstNode = nodes.size();
    const auto moved = [&](uint32_t link) {
      return link + (link < kLeafBit ? firstNode : firstCell);
    };
    trees.push_back({moved(tree.root), firstCell + tree.leaves});
    for (const KdNode& node : tree.nodes) {
      nodes.push_back({node.cut, node.axis, {moved(node.links[0]), moved(node.links[1])}});
    }
  }
  auto router = std::make_shared<KdRouter>(std::move(projection), Buffer<TreeEntry>(trees),
                                           Buffer<KdNode>(nodes));
  return buildCellIndex(space, std::move(router), records, job);
}

StructurePtr load(const Space& space, size_t size, const Sections& sections) {
  const Buffer<TreeEntry> trees = sections.get<TreeEntry>("trees");
  requireIntact(trees.size() <= kMostKdTrees, "trees");
  auto router =
      std::make_shared<KdRouter>(Projection{space, sections.get<float>("axes"), trees.size()},
                                 trees, sections.get<KdNode>("nodes"));
  return loadCellIndex(space, std::move(router), size, sections);
}

Plan complete(const Plan& given, size_t size) {
  const uint32_t leafSize = size > 200'000 ? 256 : 128;
  return {.trees = given.trees > 0 ? given.trees : 4,
          .leafSize = given.leafSize > 0 ? given.leafSize : leafSize};
}

}  // namespace

constinit const StructureType kKdForest = {"kdforest", complete, build, load};

}  // namespace nbnn
