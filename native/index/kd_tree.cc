#include "index/kd_tree.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

namespace nbnn {
namespace {

constexpr size_t kPointsForVariance = 128;

class Grower {
 public:
  Grower(const std::vector<float>& points, double leafPoints, bool isForProducts, Random random,
         const Job& job)
      : points_(points), largestLeaf_(1.5 * leafPoints), random_(random), job_(job) {
    // An axis adds to a product as much as a query has of it, and queries are like the points.
    weights_.fill(isForProducts ? 0 : 1);
    for (size_t i = 0; i < points.size() && isForProducts; ++i)
      weights_[i % kKdAxes] += static_cast<double>(points[i]) * points[i];
  }

  KdTree grow() {
    std::vector<uint32_t> members(points_.size() / kKdAxes);
    std::iota(members.begin(), members.end(), 0);
    random_.shuffle(members);
    tree_.root = split(members, 0);
    return std::move(tree_);
  }

 private:
  float at(uint32_t point, size_t axis) const { return points_[point * kKdAxes + axis]; }

  // At the mean of the axis of largest weighted variance.
  KdNode chooseCut(std::span<const uint32_t> members) const {
    const size_t count = std::min(members.size(), kPointsForVariance);
    const auto member = [&](size_t i) { return members[i * members.size() / count]; };
    std::array<double, kKdAxes> means{}, spreads{};
    for (size_t i = 0; i < count; ++i) {
      for (size_t axis = 0; axis < kKdAxes; ++axis) means[axis] += at(member(i), axis);
    }
    for (double& mean : means) mean /= static_cast<double>(count);
    for (size_t i = 0; i < count; ++i) {
      for (size_t axis = 0; axis < kKdAxes; ++axis) {
        const double offset = at(member(i), axis) - means[axis];
        spreads[axis] += weights_[axis] * offset * offset;
      }
    }
    const auto axis = static_cast<uint32_t>(std::ranges::max_element(spreads) - spreads.begin());
    return {static_cast<float>(means[axis]), axis, {}};
  }

  uint32_t split(std::span<uint32_t> members, size_t depth) {
    // Only values that grow geometrically, or thousands of equal ones, get this deep.
    constexpr size_t kDeepest = 96;
    job_.throwIfCancelled();
    if (static_cast<double>(members.size()) <= largestLeaf_ || depth == kDeepest) return leaf();
    const KdNode node = chooseCut(members);
    const auto above = std::stable_partition(members.begin(), members.end(), [&](uint32_t point) {
      return at(point, node.axis) < node.cut;
    });
    const size_t below = above - members.begin();
    if (below == 0 || below == members.size()) return leaf();

    const size_t index = tree_.nodes.size();
    tree_.nodes.push_back(node);
    const uint32_t lower = split(members.first(below), depth + 1);
    const uint32_t upper = split(members.subspan(below), depth + 1);
    tree_.nodes[index].links[0] = lower;
    tree_.nodes[index].links[1] = upper;
    return index;
  }

  uint32_t leaf() { return kLeafBit | tree_.leaves++; }

  const std::vector<float>& points_;
  std::array<double, kKdAxes> weights_{};
  double largestLeaf_;
  Random random_;
  const Job& job_;
  KdTree tree_;
};

}  // namespace

KdTree growKdTree(const std::vector<float>& points, double leafPoints, bool isForProducts,
                  Random random, const Job& job) {
  return Grower(points, leafPoints, isForProducts, random, job).grow();
}

}  // namespace nbnn
