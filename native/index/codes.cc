#include "index/codes.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/random.h"

namespace nbnn {
namespace {

constexpr size_t kTrainingRows = 255;
constexpr size_t kStoredScalars = 3;

// What float arithmetic can add to an estimate, relative to its terms and through underflow.
constexpr double kRelativeRounding = 1e-6;
constexpr double kAbsoluteRounding = 1e-30;

size_t paddedDimensions(const Space& space) { return roundUp(space.dimensions, kCodePadding); }

double* scratchValues(const Space& space) {
  thread_local std::vector<double> values;
  values.resize(paddedDimensions(space));
  std::fill(values.begin() + space.dimensions, values.end(), 0);
  return values.data();
}

double medianOf(std::vector<double>& values) {
  const auto middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace

Quantizer::Quantizer(const Space& space) : space_(space), centre_(paddedDimensions(space)) {}

Quantizer::Quantizer(const Space& space, const Region& stored) : space_(space) {
  const std::span<const double> values = stored.as<double>().readAll();
  requireIntact(values.size() == kStoredScalars + paddedDimensions(space) &&
                    std::all_of(values.begin(), values.end(),
                                [](double value) { return std::isfinite(value); }) &&
                    values[0] > 0,
                "quantizer");
  unit_ = values[0];
  relativeError_ = values[1];
  longest_ = values[2];
  centre_ = Buffer<double>(values.subspan(kStoredScalars));
}

Region Quantizer::save() const {
  std::vector<double> values = {unit_, relativeError_, longest_};
  for (const double value : centre_.readAll()) values.push_back(value);
  return Buffer<double>(values).as<uint8_t>();
}

// Medians, because one huge outlier would drag a mean away from all the other vectors.
Quantizer Quantizer::train(const Space& space, const Matrix& rows, uint64_t seed) {
  Quantizer trained(space);
  if (space.lossless() || rows.count() == 0) return trained;

  const size_t width = paddedDimensions(space);
  const std::vector<uint32_t> chosen = Random(seed).sample(kTrainingRows, rows.count());
  std::vector<double> sample(chosen.size() * width), column(chosen.size());
  double* centre = trained.centre_.data();
  for (size_t i = 0; i < chosen.size(); ++i) {
    codeKernels().transform(space, rows[chosen[i]], centre, 1, &sample[i * width]);
  }
  std::vector<double> squares(chosen.size());
  for (size_t dimension = 0; dimension < space.dimensions; ++dimension) {
    for (size_t i = 0; i < chosen.size(); ++i) column[i] = sample[i * width + dimension];
    // Moving the origin would change inner products.
    if (space.metric != Metric::kInnerProduct) centre[dimension] = medianOf(column);
    for (size_t i = 0; i < chosen.size(); ++i) {
      squares[i] += std::pow(sample[i * width + dimension] - centre[dimension], 2);
    }
  }
  const double typical = medianOf(squares);
  if (typical > 0 && std::isfinite(typical)) trained.unit_ = 1 / std::sqrt(typical);
  return trained;
}

CodeError Quantizer::encodeQuery(const uint8_t* row, uint8_t* record) const {
  double* values = scratchValues(space_);
  codeKernels().transform(space_, row, centre_.address(0), unit_, values);
  return codeKernels().quantize(space_, values, record);
}

Matrix Quantizer::encode(const Matrix& rows, const Job& job) {
  if (space_.lossless()) return rows;
  constexpr size_t kGrain = 1024;
  Matrix records(rows.count(), space_.recordBytes());
  std::vector<CodeError> worst(divideUp(rows.count(), kGrain));
  parallelRanges(job, rows.count(), kGrain, [&](size_t first, size_t end) {
    CodeError range{};
    for (size_t row = first; row < end; ++row) {
      const CodeError code = encodeQuery(rows[row], records.writable(row));
      range.length = std::max(range.length, code.length);
      if (code.length > 0) range.error = std::max(range.error, code.error / code.length);
    }
    worst[first / kGrain] = range;
  });
  for (const CodeError& range : worst) {
    longest_ = std::max(longest_, range.length);
    relativeError_ = std::max(relativeError_, range.error);
  }
  return records;
}

void Quantizer::decode(float* values) const {
  const double offset = space_.lossless() && space_.type == ValueType::kUint8 ? 128 : 0;
  for (size_t i = 0; i < space_.dimensions; ++i) {
    values[i] = static_cast<float>(values[i] / unit_ + *centre_.address(i) + offset);
  }
}

float Quantizer::innerProductShift(const CodeError& query) const {
  return static_cast<float>(2 * (query.length + query.error) * longest_ * (1 + relativeError_));
}

double Quantizer::largestEstimate(const CodeError& query, double distance,
                                  double confidence) const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (space_.lossless() || distance == kInfinity) return distance;

  if (space_.metric == Metric::kInnerProduct) {
    if (std::max(query.length, longest_) >= kLongestCode) return kInfinity;
    const double shift = innerProductShift(query);
    const double error =
        longest_ * (relativeError_ * query.length + query.error * (1 + relativeError_));
    // Adding 1 rounds small products together, and such ties go by insertion order.
    const double tie = 0x1p-52 * unit_ * unit_;
    return shift + 2 * ((distance - 1) * unit_ * unit_ + confidence * error + tie) +
           kRelativeRounding * shift + kAbsoluteRounding;
  }

  // By the triangle inequality. A vector within `reach` of the query is no longer than `farthest`.
  const double squared = space_.metric == Metric::kCosine ? 2 * (distance + 0x1p-48) : distance;
  const double reach = std::sqrt(std::max(0.0, squared)) * unit_;
  const double farthest = query.length + reach;
  const double error = query.error + relativeError_ * farthest;
  return reach * reach + 2 * confidence * reach * error + error * error +
         kRelativeRounding * farthest * farthest + kAbsoluteRounding;
}

void encodePoint(const Space& space, const float* values, uint8_t* record) {
  if (space.lossless()) {
    for (size_t i = 0; i < space.dimensions; ++i) record[i] = std::lrint(values[i]);
    return;
  }
  double* wide = scratchValues(space);
  std::copy_n(values, space.dimensions, wide);
  codeKernels().quantize(space, wide, record);
}

void lengthen(const Space& space, uint8_t* record, double squared) {
  uint8_t* place = record + space.recordBytes() - sizeof(CodeFactors);
  CodeFactors factors{};
  std::memcpy(&factors, place, sizeof factors);
  const double unit = static_cast<double>(factors.scale) * factors.scale;
  if (!(unit > 0 && squared > 0)) return;
  factors.squares =
      static_cast<int32_t>(std::min<double>(INT32_MAX, factors.squares + squared / unit));
  std::memcpy(place, &factors, sizeof factors);
}

std::vector<float> decodeRecords(const Space& space, const Matrix& records) {
  std::vector<float> values(records.count() * space.dimensions);
  for (size_t i = 0; i < records.count(); ++i) {
    codeKernels().accumulate(space, records[i], &values[i * space.dimensions]);
  }
  return values;
}

}  // namespace nbnn
