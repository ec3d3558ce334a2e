#include "learn/pca.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/arithmetic.h"
#include "core/error.h"
#include "core/random.h"
#include "simd/matmul.h"

namespace nbnn {
namespace {

constexpr size_t kSpareAxes = 16;
constexpr size_t kPowerSteps = 6;
constexpr size_t kMostSweeps = 30;

using Vector = std::vector<double>;
using Basis = std::vector<Vector>;

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Gram-Schmidt. A vector that depends on the earlier ones is replaced at random.
void orthonormalize(Basis& basis, Random& random) {
  for (size_t i = 0; i < basis.size();) {
    Vector& vector = basis[i];
    const double before = dot(vector, vector);
    for (size_t j = 0; j < i; ++j) {
      const double overlap = dot(vector, basis[j]);
      for (size_t d = 0; d < vector.size(); ++d) vector[d] -= overlap * basis[j][d];
    }
    const double after = dot(vector, vector);
    if (after > 1e-12 * before) {
      for (double& value : vector) value /= std::sqrt(after);
      ++i;
    } else {
      for (double& value : vector) value = random.unit() - 0.5;
    }
  }
}

// Xᵀ X v for each v of the basis.
Basis applyScatter(const std::vector<float>& rows, const Basis& basis, const Job& job) {
  constexpr size_t kGrain = 96;
  const size_t dimensions = basis[0].size(), count = rows.size() / dimensions;
  const size_t width = roundUp(basis.size(), kMatrixPadding);
  std::vector<float> columns(dimensions * width), projected(count * width);
  for (size_t i = 0; i < basis.size(); ++i) {
    for (size_t d = 0; d < dimensions; ++d)
      columns[d * width + i] = static_cast<float>(basis[i][d]);
  }
  parallelRanges(job, count, kGrain, [&](size_t first, size_t end) {
    matrixKernels().multiply({end - first, dimensions, width, &rows[first * dimensions], dimensions,
                              1, columns.data(), width, &projected[first * width], width});
  });
  parallelRanges(job, dimensions, kGrain / 2, [&](size_t first, size_t end) {
    matrixKernels().multiply({end - first, count, width, &rows[first], 1, dimensions,
                              projected.data(), width, &columns[first * width], width});
  });
  Basis images(basis.size(), Vector(dimensions));
  for (size_t i = 0; i < basis.size(); ++i) {
    for (size_t d = 0; d < dimensions; ++d) images[i][d] = columns[d * width + i];
  }
  return images;
}

void rotate(double& a, double& b, double cosine, double sine) {
  const double rotated = cosine * a - sine * b;
  b = sine * a + cosine * b;
  a = rotated;
}

// Jacobi's method: rotates the symmetric `matrix` to a diagonal one, and the basis with it.
void diagonalize(Basis& matrix, Basis& basis, const Job& job) {
  const size_t size = matrix.size();
  bool rotated = true;
  for (size_t sweep = 0; rotated && sweep < kMostSweeps; ++sweep) {
    rotated = false;
    for (size_t p = 0; p < size; ++p) {
      job.throwIfCancelled();
      for (size_t q = p + 1; q < size; ++q) {
        if (std::abs(matrix[p][q]) <= 1e-7 * std::abs(matrix[p][p] + matrix[q][q])) continue;
        rotated = true;
        const double angle = std::atan(2 * matrix[p][q] / (matrix[q][q] - matrix[p][p])) / 2;
        const double cosine = std::cos(angle), sine = std::sin(angle);
        for (size_t i = 0; i < size; ++i) rotate(matrix[p][i], matrix[q][i], cosine, sine);
        for (size_t i = 0; i < size; ++i) rotate(matrix[i][p], matrix[i][q], cosine, sine);
        for (size_t d = 0; d < basis[p].size(); ++d) rotate(basis[p][d], basis[q][d], cosine, sine);
      }
    }
  }
}

// Returns the mean, and the factor by which the rows were then divided so that sums cannot
// overflow.
std::pair<Vector, double> centre(std::vector<float>& rows, size_t dimensions) {
  Vector mean(dimensions);
  float largest = 1e-30f;
  for (size_t start = 0; start < rows.size(); start += dimensions) {
    for (size_t d = 0; d < dimensions; ++d) {
      mean[d] += rows[start + d];
      largest = std::max(largest, std::abs(rows[start + d]));
    }
  }
  const size_t count = rows.size() / dimensions;
  for (double& value : mean) value /= static_cast<double>(count);
  require(std::isfinite(dot(mean, mean)), "a value is not finite");
  const double inverse = 1.0 / largest;
  for (size_t start = 0; start < rows.size(); start += dimensions) {
    for (size_t d = 0; d < dimensions; ++d) {
      rows[start + d] = static_cast<float>((rows[start + d] - mean[d]) * inverse);
    }
  }
  return {mean, largest};
}

}  // namespace

PrincipalAxes principalAxes(std::vector<float> rows, size_t dimensions, size_t count, uint64_t seed,
                            const Job& job) {
  require(count > 0 && count <= dimensions && !rows.empty() && rows.size() % dimensions == 0,
          "the rows do not have that many axes");
  const auto [mean, scale] = centre(rows, dimensions);

  Random random(seed);
  Basis basis(std::min(dimensions, count + kSpareAxes), Vector(dimensions));
  orthonormalize(basis, random);
  Basis images = applyScatter(rows, basis, job);
  for (size_t step = 0; step < kPowerSteps && basis.size() < dimensions; ++step) {
    basis = std::move(images);
    orthonormalize(basis, random);
    images = applyScatter(rows, basis, job);
  }

  Basis scatter(basis.size(), Vector(basis.size()));
  for (size_t i = 0; i < basis.size(); ++i) {
    for (size_t j = 0; j <= i; ++j) scatter[i][j] = scatter[j][i] = dot(basis[i], images[j]);
  }
  diagonalize(scatter, basis, job);

  std::vector<size_t> order(basis.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return scatter[a][a] > scatter[b][b]; });
  PrincipalAxes result{{mean.begin(), mean.end()}, {}, {}};
  const size_t rowCount = rows.size() / dimensions;
  for (size_t i = 0; i < count; ++i) {
    const size_t axis = order[i];
    result.axes.insert(result.axes.end(), basis[axis].begin(), basis[axis].end());
    result.variances.push_back(static_cast<float>(std::max(0.0, scatter[axis][axis]) * scale *
                                                  scale / static_cast<double>(rowCount)));
  }
  return result;
}

}  // namespace nbnn
