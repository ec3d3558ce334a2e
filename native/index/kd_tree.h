#pragma once

#include <cstdint>
#include <vector>

#include "core/parallel.h"
#include "core/random.h"

namespace nbnn {

// Trees split within the span of the data's first principal axes.
constexpr size_t kKdAxes = 32;
constexpr size_t kMostKdTrees = 64;

// A link is the index of a later node, or a cell with this bit set.
constexpr uint32_t kLeafBit = uint32_t{1} << 31;

struct KdNode {
  float cut;
  uint32_t axis;
  uint32_t links[2];  // below the cut, and at or above it
};

struct KdTree {
  uint32_t root = kLeafBit;
  uint32_t leaves = 0;
  std::vector<KdNode> nodes;
};

// A KD-tree over `points`, kKdAxes floats each, with about `leafPoints` in a leaf.
KdTree growKdTree(const std::vector<float>& points, double leafPoints, bool isForProducts,
                  Random random, const Job& job);

}  // namespace nbnn
