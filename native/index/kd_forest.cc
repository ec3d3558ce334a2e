// Randomized KD-trees whose leaves are cells, searched together through one priority queue.
#include <cmath>

#include "codec/codes.h"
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
constexpr size_t kRotatedTogether = 96;

struct TreeEntry {
  uint32_t root;
  uint32_t endCell;  // its leaves follow those of the tree before
};

// Rotates records onto the principal axes, which are the columns of a dimensions × kKdAxes matrix.
struct Projection {
  template <typename RecordAt, typename Use>
  void forEach(size_t first, size_t end, RecordAt recordAt, Use use) const {
    const size_t dimensions = space.dimensions;
    std::vector<float> values;
    float projected[kRotatedTogether * kKdAxes];
    for (; first < end; first += kRotatedTogether) {
      const size_t count = std::min(kRotatedTogether, end - first);
      values.assign(count * dimensions, 0);
      for (size_t i = 0; i < count; ++i) {
        codeKernels().accumulate(space, recordAt(first + i), &values[i * dimensions]);
      }
      matrixKernels().multiply({count, dimensions, kKdAxes, values.data(), dimensions, 1,
                                axes.readAll().data(), kKdAxes, projected, kKdAxes});
      for (size_t i = 0; i < count; ++i) use(first + i, &projected[i * kKdAxes]);
    }
  }

  template <typename Use>
  void forEach(const Matrix& records, const Job& job, Use use) const {
    parallelRanges(job, records.count(), 16 * kRotatedTogether, [&](size_t first, size_t end) {
      forEach(
          first, end, [&](size_t i) { return records[i]; }, use);
    });
  }

  Space space;
  Buffer<float> axes;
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
  float allowance() const override { return 1.15f; }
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
    MinHeap queue;
    forEachRoute(routes, visit, [&](const Route&, const float* own, std::vector<uint32_t>& cells) {
      // The largest products with a query are those nearest to a point far out along it.
      constexpr float kFarOut = 4;
      float point[kKdAxes];
      for (size_t axis = 0; axis < kKdAxes; ++axis)
        point[axis] = own[axis] * (scan.normWeight > 0 ? 1 : kFarOut);
      const auto postpone = [&](float bound, uint32_t link) {
        queue.push(keyOf(std::bit_cast<Rank>(bound), link));
      };
      queue.clear();
      for (const TreeEntry& tree : trees_) postpone(0, tree.root);
      while (cells.size() < count && !queue.empty()) {
        const Key next = queue.pop();
        cells.push_back(descend(point, std::bit_cast<float>(rankIn(next)), slotIn(next), postpone));
      }
    });
  }

  // With a fixed limit the order does not matter, so a stack does for the queue.
  void within(const Scan& /*scan*/, std::span<const Route> routes, const Effort& effort,
              const Visit& visit) const override {
    // Cuts cannot tell which queries need the margin, so all get it.
    const double reach = std::max(effort.reach, effort.margin);
    std::vector<std::pair<float, uint32_t>> stack;
    forEachRoute(routes, visit,
                 [&](const Route& route, const float* point, std::vector<uint32_t>& cells) {
                   const double limit = reach * reach * route.radius;
                   const auto postpone = [&](float bound, uint32_t link) {
                     if (bound <= limit) stack.emplace_back(bound, link);
                   };
                   for (const TreeEntry& tree : trees_) postpone(0, tree.root);
                   while (!stack.empty()) {
                     const auto [bound, link] = stack.back();
                     stack.pop_back();
                     cells.push_back(descend(point, bound, link, postpone));
                   }
                 });
  }

  void save(const Sections& sections) const override {
    sections.put("axes", projection_.axes);
    sections.put("trees", treeBuffer_);
    sections.put("nodes", nodeBuffer_);
  }

 private:
  // Follows the point's side of each cut down to a leaf. The other side is postponed, with the sum
  // of the squared distances to the cuts that lie between it and the point.
  template <typename Postpone>
  uint32_t descend(const float* point, float bound, uint32_t link, Postpone postpone) const {
    while (link < kLeafBit) {
      const KdNode& node = nodes_[link];
      const float offset = point[node.axis] - node.cut;
      postpone(bound + offset * offset, node.links[!(offset >= 0)]);
      link = node.links[offset >= 0];
    }
    return link - kLeafBit;
  }

  template <typename Search>
  void forEachRoute(std::span<const Route> routes, const Visit& visit, Search search) const {
    std::vector<uint32_t> cells;
    projection_.forEach(
        0, routes.size(), [&](size_t route) { return routes[route].collector->query.record; },
        [&](size_t route, const float* point) {
          cells.clear();
          search(routes[route], point, cells);
          visit(route, cells);
        });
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
      requireIntact(nodes_[node].axis < kKdAxes, "tree node");
      for (const uint32_t link : nodes_[node].links) check(link, node + 1);
    }
  }

  Projection projection_;
  Buffer<TreeEntry> treeBuffer_;
  Buffer<KdNode> nodeBuffer_;
  std::span<const TreeEntry> trees_;
  std::span<const KdNode> nodes_;
};

Projection trainProjection(const Space& space, const Matrix& records, uint64_t seed,
                           const Job& job) {
  const size_t dimensions = space.dimensions, count = std::min(kKdAxes, dimensions);
  const Matrix sample = records.gather(Random(seed).sample(kRowsForAxes, records.count()), job);
  const PrincipalAxes principal =
      principalAxes(decodeRecords(space, sample), dimensions, count, seed, job);
  Buffer<float> columns(dimensions * kKdAxes);
  for (size_t axis = 0; axis < count; ++axis) {
    for (size_t d = 0; d < dimensions; ++d) {
      columns.data()[d * kKdAxes + axis] = principal.axes[axis * dimensions + d];
    }
  }
  return {space, columns};
}

// The trees are grown on a sample, and then every record is sent down them.
StructurePtr build(const Space& space, Matrix&& records, const Plan& plan, const Job& job) {
  require(plan.trees > 0 && plan.leafSize > 0, "a forest needs trees and leaves");
  Projection projection = trainProjection(space, records, plan.seed, job);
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
    grown[tree] = growKdTree(points, leafPoints, Random(plan.seed, tree + 1), job);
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
  auto router =
      std::make_shared<KdRouter>(Projection{space, sections.get<float>("axes")},
                                 sections.get<TreeEntry>("trees"), sections.get<KdNode>("nodes"));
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
