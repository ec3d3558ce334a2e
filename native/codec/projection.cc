#include "codec/projection.h"

#include "core/random.h"
#include "index/nibbles.h"
#include "simd/matmul.h"

namespace nbnn {
namespace {

constexpr size_t kPowerSteps = 3;
// What float arithmetic leaves of any projection.
constexpr double kLeastDistortion = 1e-3;

// Floats in padded rows.
struct Dense {
  Dense(size_t rows, size_t columns)
      : rows(rows),
        columns(columns),
        stride(roundUp(columns, kMatrixPadding)),
        values(rows * stride) {}

  float* operator[](size_t row) { return values.data() + row * stride; }
  const float* operator[](size_t row) const { return values.address(row * stride); }

  size_t rows, columns, stride;
  Buffer<float> values;
};

Dense product(const Dense& left, bool transposed, const Dense& right, const Job& job) {
  Dense result(transposed ? left.columns : left.rows, right.columns);
  const size_t rowStride = transposed ? 1 : left.stride, depthStride = transposed ? left.stride : 1;
  parallelRanges(job, result.rows, 48, [&](size_t first, size_t end) {
    matrixKernels().multiply({end - first, right.rows, right.stride, left[0] + first * rowStride,
                              rowStride, depthStride, right[0], right.stride, result[first],
                              result.stride});
  });
  return result;
}

double squaresOf(std::span<const float> values) {
  return std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(),
                               [](double value) { return value * value; });
}

// Gram-Schmidt, twice for each row, which makes up for the rounding of floats. A row that depends
// on the earlier ones is replaced at random.
void orthonormalize(Dense& basis, Random& random, const Job& job) {
  Dense transposed(basis.columns, basis.rows), overlaps(1, basis.rows);
  for (size_t done = 0; done < basis.rows;) {
    job.throwIfCancelled();
    const std::span<float> row(basis[done], basis.columns);
    const double before = squaresOf(row);
    for (size_t pass = 0; pass < 2 && done > 0; ++pass) {
      matrixKernels().multiply({1, basis.columns, roundUp(done, kMatrixPadding), row.data(), 0, 1,
                                transposed[0], transposed.stride, overlaps[0], 0});
      for (float& overlap : std::span(overlaps[0], overlaps.stride)) overlap = -overlap;
      matrixKernels().multiply(
          {1, done, basis.stride, overlaps[0], 0, 1, basis[0], basis.stride, row.data(), 0, true});
    }
    const double after = squaresOf(row);
    if (after > 1e-10 * before && after > 1e-30) {
      const auto scale = static_cast<float>(1 / std::sqrt(after));
      for (size_t d = 0; d < row.size(); ++d) transposed[d][done] = row[d] *= scale;
      ++done;
    } else {
      for (float& value : row) value = static_cast<float>(random.unit() - 0.5);
    }
  }
}

// No eigenvalue of E = A Aᵀ − I is larger than the eighth root of the Frobenius norm of E⁸.
double distortionOf(const Dense& transposed) {
  Dense error = product(transposed, true, transposed, {});
  for (size_t i = 0; i < error.rows; ++i) error[i][i] -= 1;
  for (size_t squaring = 0; squaring < 3; ++squaring) error = product(error, false, error, {});
  return kLeastDistortion + std::pow(squaresOf(error.values.readAll()), 1.0 / 16);
}

Dense randomRows(size_t rows, size_t columns, Random& random) {
  Dense values(rows, columns);
  for (size_t row = 0; row < rows; ++row) {
    std::generate_n(values[row], columns, [&] { return static_cast<float>(random.unit() - 0.5); });
  }
  return values;
}

Dense turned(const Dense& axes, const Job& job) {
  Random random(axes.rows);
  Dense rotation = randomRows(axes.rows, axes.rows, random);
  orthonormalize(rotation, random, job);
  return product(rotation, false, axes, job);
}

}  // namespace

// Orthogonal iteration on the scatter matrix.
std::vector<float> leadingAxes(const Space& space, const Matrix& records, size_t count,
                               uint64_t seed, const Job& job) {
  // Each point has unit length here, so that no outlier takes an axis or overflows.
  const size_t dimensions = space.dimensions;
  Dense sample(records.count(), dimensions);
  for (size_t i = 0; i < sample.rows; ++i) {
    const std::span point(sample[i], dimensions);
    codeKernels().accumulate(space, records[i], point.data());
    const double inverse = 1 / std::sqrt(squaresOf(point) + 1e-60);
    std::ranges::transform(point, sample[i], [&](float value) { return value * inverse; });
  }
  const Dense scatter = product(sample, true, sample, job);

  Random random(seed);
  Dense basis = product(randomRows(count, dimensions, random), false, scatter, job);
  for (size_t step = 0; step <= kPowerSteps; ++step) {
    if (step > 0) basis = product(basis, false, scatter, job);
    orthonormalize(basis, random, job);
  }
  std::vector<float> axes;
  axes.reserve(count * dimensions);
  for (size_t axis = 0; axis < count; ++axis)
    axes.insert(axes.end(), basis[axis], basis[axis] + dimensions);
  return axes;
}

CodeProjection::CodeProjection(const Space& from, const Space& to, std::span<const float> axes,
                               const Job& job)
    : from_(from),
      to_(to),
      axes_(roundUp(to.dimensions, kStripAxes) * 4 * from.quads()),
      scales_(to.dimensions) {
  const size_t count = to.dimensions;
  Dense chosen(count, from.dimensions);
  for (size_t axis = 0; axis < count; ++axis)
    std::copy_n(&axes[axis * from.dimensions], from.dimensions, chosen[axis]);
  if (to.packed) chosen = turned(chosen, job);
  std::fill_n(axes_.data(), axes_.size(), 0x80);
  Dense rounded(from.dimensions, count);
  std::vector<uint8_t> record(from.recordBytes());
  for (size_t axis = 0; axis < count; ++axis) {
    encodePoint(from, chosen[axis], record.data());
    const float scale = scales_.data()[axis] = factorsIn(from, record.data()).scale;
    uint8_t* strip = axes_.data() + axis / kStripAxes * kStripAxes * 4 * from.quads();
    for (size_t d = 0; d < from.dimensions; ++d) {
      strip[(d / 4 * kStripAxes + axis % kStripAxes) * 4 + d % 4] = record[d] ^ 0x80;
      rounded[d][axis] = scale * static_cast<float>(static_cast<int8_t>(record[d]));
    }
  }
  distortion_ = distortionOf(rounded);
}

CodeProjection::CodeProjection(const Space& from, const Space& to)
    : from_(from),
      to_(to),
      rotation_(std::max(from.dimensions, to.dimensions)),
      distortion_(kLeastDistortion) {}

CodeProjection::CodeProjection(const Space& from, const Sections& sections)
    : from_(from),
      axes_(sections.get("axes").readAll()),
      scales_(sections.get<float>("scales").readAll()),
      distortion_(sections.getValue<double>("distortion")) {
  to_ = {scales_.size()};
  if (sections.has("shortlisted")) shortlisted_ = sections.getValue<uint32_t>("shortlisted");
  if (sections.has("packed-lines")) {
    const auto lines = sections.getValue<uint32_t>("packed-lines");
    requireIntact(lines > 0 && lines <= from.recordBytes() / kCacheLine, "projection");
    to_ = {.dimensions = packedDimensions(lines), .packed = true};
  }
  requireIntact(shortlisted_ <= 1000 && distortion_ >= 0, "projection");
  if (to_.packed && scales_.empty()) {
    rotation_ = Rotation(std::max(from.dimensions, to_.dimensions));
    return;
  }
  requireIntact(!scales_.empty() && scales_.size() == to_.dimensions &&
                    scales_.size() < from.dimensions &&
                    axes_.size() == roundUp(scales_.size(), kStripAxes) * 4 * from.quads() &&
                    squaresOf(scales_.readAll()) <= static_cast<double>(scales_.size()),
                "projection");
}

void CodeProjection::save(const Sections& sections) const {
  sections.put("axes", axes_);
  sections.put("scales", scales_);
  sections.putValue("distortion", distortion_);
  sections.putValue("shortlisted", shortlisted_);
  if (to_.packed) sections.putValue<uint32_t>("packed-lines", to_.storedBytes() / kCacheLine);
}

void CodeProjection::rotate(const uint8_t* records, size_t count, const Use& use) const {
  thread_local std::vector<float> turned;
  double* values = scratchValues(to_);
  for (size_t i = 0; i < count; ++i) {
    turned.assign(rotation_.dimensions(), 0);
    codeKernels().accumulate(from_, records + i * from_.recordBytes(), turned.data());
    rotation_.apply(turned.data());
    std::copy_n(turned.begin(), to_.dimensions, values);
    use(i, values);
  }
}

void CodeProjection::apply(const uint8_t* records, size_t count,
                           const std::function<void(size_t, const double*)>& use) const {
  if (!hasAxes()) return rotate(records, count, use);
  thread_local std::vector<int32_t> store;
  const size_t axes = to_.dimensions, width = roundUp(axes, kStripAxes);
  store.resize(kProjectedTogether * width);
  axisKernels().multiply(axes_.address(0), width / kStripAxes, from_, records, count, store.data());
  const float* scales = scales_.address(0);
  double* values = scratchValues(to_);
  for (size_t i = 0; i < count; ++i) {
    const double scale = factorsIn(from_, records + i * from_.recordBytes()).scale;
    const int32_t* products = &store[i * width];
    for (size_t axis = 0; axis < axes; ++axis) values[axis] = products[axis] * scale * scales[axis];
    use(i, values);
  }
}

}  // namespace nbnn
