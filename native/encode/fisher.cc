#include "encode/fisher.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace nbnn {
namespace {

constexpr size_t kMaxLevels = 4;
constexpr size_t kPointsBetweenChecks = 16384;
// Smaller ones are many, and together change next to nothing.
constexpr float kSmallestPosterior = 1e-4f;

size_t cellsBefore(size_t level) { return ((size_t{1} << 2 * level) - 1) / 3; }

// Adds each cell of a grid to the cell that covers it in a grid of half the side.
void addToParents(std::span<const float> cells, size_t side, float* parents) {
  const size_t length = cells.size() / (side * side);
  for (size_t cell = 0; cell < side * side; ++cell) {
    const size_t parent = cell / side / 2 * (side / 2) + cell % side / 2;
    for (size_t i = 0; i < length; ++i) parents[parent * length + i] += cells[cell * length + i];
  }
}

}  // namespace

std::vector<float> fisherVector(const Mixture& mixture, std::span<const float> points,
                                std::span<const uint32_t> cells, size_t levels, const Job& job) {
  require(levels <= kMaxLevels, "the pyramid has too many levels");
  const size_t dimensions = mixture.dimensions, finest = size_t{1} << 2 * levels;
  require(points.size() == cells.size() * dimensions, "the points do not match the mixture");
  require(std::ranges::all_of(cells, [&](uint32_t cell) { return cell < finest; }),
          "a cell lies outside the grid");

  Moments moments(mixture, finest);
  parallelRanges(job.serial(), cells.size(), kPointsBetweenChecks, [&](size_t first, size_t end) {
    gmmKernels().accumulate(mixture,
                            {&points[first * dimensions], end - first, dimensions, &cells[first]},
                            kSmallestPosterior, moments);
  });

  const size_t length = 2 * mixture.size * dimensions;
  std::vector<float> vector(cellsBefore(levels + 1) * length);
  for (size_t level = levels;; --level) {
    const size_t side = size_t{1} << level;
    const std::span ofLevel(&vector[cellsBefore(level) * length], side * side * length);
    float squares = 0;
    for (size_t cell = 0; cell < side * side; ++cell) {
      squares += fisherKernels().finish(mixture, moments, cell, &ofLevel[cell * length]);
    }
    const float scale = squares > 0 ? 1 / std::sqrt(squares * (levels + 1)) : 0;
    for (float& value : ofLevel) value *= scale;
    if (level == 0) return vector;
    Moments parents(mixture, side * side / 4);
    addToParents(moments.masses, side, parents.masses.data());
    addToParents(moments.sums.readAll(), side, parents.sums.data());
    moments = std::move(parents);
  }
}

}  // namespace nbnn
