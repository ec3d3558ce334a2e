#include "codec/quantizer.h"

#include <array>
#include <cmath>
#include <limits>

#include "core/random.h"

namespace nbnn {
namespace {

constexpr size_t kTrainingRows = 255;
constexpr size_t kMostOutliers = 64;
constexpr double kEqualLengths = 1.005;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A record claims this share of its residual's squared length. The residuals of neighbours are
// alike, so all of it would overstate their distances.
constexpr double kResidualClaimed = 0.5;

// The share of a normal value's variance that rounding to 4 bits adds.
constexpr double kNibbleNoise = 0.0115;

// What float arithmetic can add to an estimate, relative to its terms and through underflow.
constexpr double kRelativeRounding = 1e-6;
constexpr double kAbsoluteRounding = 1e-30;

size_t paddedDimensions(const Space& space) { return roundUp(space.dimensions, kCodePadding); }

double medianOf(std::vector<double>& values) {
  const auto middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace

// Medians, because one huge outlier would drag a mean away from all the other vectors.
Quantizer::Quantizer(const RowStore& rows, uint64_t seed, bool forStructure, const Job& job)
    : rows_(rows.space()), centre_(paddedDimensions(rows_)) {
  if (rows_.metric == Metric::kInnerProduct) measureLengths(rows, forStructure, job);
  settleSpaces();
  if (rows_.lossless()) return;

  const size_t width = paddedDimensions(rows_);
  const std::vector<uint32_t> chosen = Random(seed).sample(kTrainingRows, rows.count());
  std::vector<double> sample(chosen.size() * width), column(chosen.size()), squares(chosen.size());
  double* centre = centre_.data();
  for (size_t i = 0; i < chosen.size(); ++i) {
    codeKernels().transform(transformed_, rows[chosen[i]], centre, 1, &sample[i * width]);
  }
  double centreSquares = 0;
  for (size_t dimension = 0; dimension < rows_.dimensions; ++dimension) {
    for (size_t i = 0; i < chosen.size(); ++i) column[i] = sample[i * width + dimension];
    // Moving the origin would change inner products.
    if (codes_.metric != Metric::kInnerProduct) centre[dimension] = medianOf(column);
    centreSquares += centre[dimension] * centre[dimension];
    for (size_t i = 0; i < chosen.size(); ++i) {
      squares[i] += std::pow(sample[i * width + dimension] - centre[dimension], 2);
    }
  }
  const double median = medianOf(squares), typical = median > 0 ? median : centreSquares;
  requireIntact(std::isfinite(typical + centreSquares), "vector");
  if (typical > 0) scalars_.unit = 1 / std::sqrt(typical);
}

Quantizer::Quantizer(const Space& space, size_t size, const Sections& sections)
    : rows_(space), centre_(paddedDimensions(space)) {
  if (space.lossless()) {
    settleSpaces();
    return;
  }
  scalars_ = sections.getValue<Scalars>("scalars");
  centre_ = Buffer<double>(sections.get<double>("centre").readAll());
  const Buffer<uint32_t> outliers = sections.get<uint32_t>("outliers");
  outliers_.assign(outliers.readAll().begin(), outliers.readAll().end());
  const auto isModest = [](double value) { return std::abs(value) < 1e100; };
  const auto [unit, error, longest, share, residual, shortestRow, longestRow, outlierLength,
              byAngle] = scalars_;
  requireIntact(
      centre_.size() == paddedDimensions(space) &&
          std::ranges::all_of(centre_.readAll(), isModest) &&
          std::ranges::all_of(std::array{unit, error, longest, share, residual, shortestRow,
                                         longestRow, outlierLength},
                              [&](double value) { return value >= 0 && isModest(value); }) &&
          unit > 0 &&
          (byAngle == 0 || (space.metric == Metric::kInnerProduct && shortestRow > 0)) &&
          std::ranges::adjacent_find(outliers_, std::greater_equal()) == outliers_.end() &&
          (outliers_.empty() || outliers_.back() < size),
      "quantizer");
  settleSpaces();
  if (!sections.has("projection/distortion")) return;
  requireIntact(codes_.metric == Metric::kL2, "projection");
  projection_ = std::make_shared<CodeProjection>(codes_, sections.nested("projection"));
}

void Quantizer::save(const Sections& sections) const {
  if (rows_.lossless()) return;
  sections.putValue("scalars", scalars_);
  sections.put("centre", centre_);
  sections.put("outliers", Buffer<uint32_t>(outliers_));
  if (projection_) projection_->save(sections.nested("projection"));
}

void Quantizer::settleSpaces() {
  transformed_ = rows_;
  if (scalars_.byAngle != 0) transformed_.metric = Metric::kCosine;
  codes_ = rows_.geometric();
  if (transformed_.metric == Metric::kInnerProduct) codes_.metric = Metric::kInnerProduct;
}

void Quantizer::measureLengths(const RowStore& rows, bool forStructure, const Job& job) {
  std::vector<double> lengths(rows.count());
  parallelRanges(job, rows.count(), 1024, [&](size_t first, size_t end) {
    for (size_t row = first; row < end; ++row) {
      lengths[row] =
          codeKernels().transform(rows_, rows[row], centre_.address(0), 1, scratchValues(rows_));
      requireIntact(std::isfinite(lengths[row]), "vector");
    }
  });
  const auto [shortest, longest] = std::ranges::minmax(lengths);
  scalars_.shortestRow = shortest;
  scalars_.longestRow = longest;
  scalars_.byAngle = forStructure && shortest > 0 && longest <= kEqualLengths * shortest;
  const auto longestUsual = lengths.end() - 1 - std::min(kMostOutliers / 2, lengths.size() / 64);
  std::ranges::nth_element(lengths, longestUsual);
  scalars_.outlierLength = 2 * *longestUsual;
}

Encoding Quantizer::encodeWhole(const uint8_t* row, uint8_t* record, bool isQuery) const {
  const CodeKernels& kernels = codeKernels();
  double* values = scratchValues(rows_);
  const double rowLength =
      kernels.transform(transformed_, row, centre_.address(0), scalars_.unit, values);
  if (isQuery && codes_.metric == Metric::kInnerProduct && rowLength > 0) {
    // The length of a query does not change its neighbours, so it must not change the search.
    kernels.transform(transformed_, row, centre_.address(0), 1 / rowLength, values);
  }
  const CodeError code = kernels.quantize(codes_, values, record);
  return {code.length, code.error, 0, rowLength};
}

template <typename RowAt>
void Quantizer::encodeRows(RowAt rowAt, bool areQueries, uint8_t* records,
                           std::span<Encoding> encodings) const {
  const size_t wholeBytes = codes_.recordBytes();
  if (!projection_) {
    for (size_t i = 0; i < encodings.size(); ++i)
      encodings[i] = encodeWhole(rowAt(i), records + i * wholeBytes, areQueries);
    return;
  }
  const Space& to = codeSpace();
  const auto quantize =
      to.packed && !areQueries ? codeKernels().quantizeToNibbles : codeKernels().quantize;
  thread_local std::vector<uint8_t> store;
  size_t first = 0;
  const auto finish = [&](size_t i, const double* values) {
    uint8_t* record = records + (first + i) * to.recordBytes();
    const CodeFactors whole = factorsIn(codes_, &store[i * wholeBytes]);
    const CodeError projected = quantize(to, values, record);
    Encoding& encoding = encodings[first + i];
    encoding.error += projected.error;
    // What a rotation leaves out is the same share of every distance.
    if (!projection_->hasAxes()) return;
    encoding.residual =
        std::max(0.0, std::pow(whole.scale, 2) * whole.squares - std::pow(projected.length, 2));
    lengthen(to, record, kResidualClaimed * encoding.residual);
  };
  for (; first < encodings.size(); first += kProjectedTogether) {
    const size_t count = std::min(kProjectedTogether, encodings.size() - first);
    store.assign(count * wholeBytes, 0);
    for (size_t i = 0; i < count; ++i)
      encodings[first + i] = encodeWhole(rowAt(first + i), &store[i * wholeBytes], areQueries);
    projection_->apply(store.data(), count, std::cref(finish));
  }
}

Encoding Quantizer::encodeQuery(const uint8_t* row, uint8_t* record) const {
  Encoding encoding;
  encodeRows([&](size_t) { return row; }, true, record, {&encoding, 1});
  return encoding;
}

Matrix Quantizer::encodeQueries(const Matrix& rows, std::span<Encoding> encodings) const {
  Matrix records(rows.count(), codeSpace().recordBytes());
  encodeRows([&](size_t i) { return rows[i]; }, true, records.writable(0), encodings);
  return records;
}

Matrix Quantizer::encode(const RowStore& rows, size_t firstSlot, const Job& job) {
  if (rows_.lossless()) return RowStore(rows).release(job);
  struct Summary {
    Encoding largest;
    double shortestRow = kInfinity, residualShares = 0;
    std::vector<std::pair<uint32_t, Encoding>> outliers;

    void cover(const Encoding& code) {
      largest.length = std::max(largest.length, code.length);
      largest.rowLength = std::max(largest.rowLength, code.rowLength);
      largest.residual = std::max(largest.residual, code.residual);
      shortestRow = std::min(shortestRow, code.rowLength);
      if (!(code.length > 0)) return;
      largest.error = std::max(largest.error, code.error / code.length);
      residualShares += code.residual / (code.length * code.length);
    }
  };
  constexpr size_t kGrain = 1024;
  const double outlierLength =
      codes_.metric == Metric::kInnerProduct ? scalars_.outlierLength : kInfinity;
  Matrix records(rows.count(), codeSpace().recordBytes());
  std::vector<Summary> summaries(divideUp(rows.count(), kGrain));
  parallelRanges(job, rows.count(), kGrain, [&](size_t first, size_t end) {
    Summary& summary = summaries[first / kGrain];
    std::vector<Encoding> codes(end - first);
    encodeRows([&](size_t i) { return rows[first + i]; }, false, records.writable(first), codes);
    for (size_t row = first; row < end; ++row) {
      const Encoding& code = codes[row - first];
      requireIntact(std::isfinite(code.error), "vector");
      if (code.rowLength > outlierLength) {
        summary.outliers.emplace_back(row, code);
      } else {
        summary.cover(code);
      }
    }
  });
  for (Summary& summary : summaries) {
    for (const auto& [row, code] : summary.outliers) {
      if (outliers_.size() < kMostOutliers) {
        outliers_.push_back(firstSlot + row);
        std::fill_n(records.writable(row), records.stride(), 0);
      } else {
        summary.cover(code);
      }
    }
    scalars_.longest = std::max(scalars_.longest, summary.largest.length);
    scalars_.relativeError = std::max(scalars_.relativeError, summary.largest.error);
    scalars_.largestResidual = std::max(scalars_.largestResidual, summary.largest.residual);
    scalars_.longestRow = std::max(scalars_.longestRow, summary.largest.rowLength);
    scalars_.shortestRow = std::min(scalars_.shortestRow, summary.shortestRow);
    if (firstSlot == 0)
      scalars_.residualShare += summary.residualShares / static_cast<double>(rows.count());
  }
  return records;
}

bool Quantizer::suits(const RowStore& rows) const {
  if (!projection_ && scalars_.byAngle == 0) return true;
  std::vector<uint8_t> record(codeSpace().recordBytes());
  size_t misfits = 0;
  for (size_t row = 0; row < rows.count(); ++row) {
    const Encoding code = encodeQuery(rows[row], record.data());
    if (scalars_.byAngle != 0 && (code.rowLength * kEqualLengths < scalars_.longestRow ||
                                  code.rowLength > kEqualLengths * scalars_.shortestRow)) {
      return false;
    }
    misfits += code.residual > (2.5 * scalars_.residualShare + 0.01) * code.length * code.length;
  }
  return misfits <= std::max<size_t>(32, rows.count() / 10);
}

void Quantizer::forget(const Bitmap& removed, size_t size) {
  if (outliers_.empty()) return;
  const std::vector<uint32_t> numbers = renumbering(size, removed);
  for (uint32_t& slot : outliers_) slot = numbers[slot];
  std::erase(outliers_, kNoSlot);
}

void Quantizer::decode(float* values) const {
  const double offset = rows_.lossless() && rows_.type == ValueType::kUint8 ? 128 : 0;
  for (size_t i = 0; i < rows_.dimensions; ++i) {
    values[i] = static_cast<float>(values[i] / scalars_.unit + *centre_.address(i) + offset);
  }
}

float Quantizer::innerProductShift(const Encoding& query) const {
  return static_cast<float>(2 * (query.length + query.error) * scalars_.longest *
                            (1 + scalars_.relativeError));
}

double Quantizer::inCodeUnits(const Encoding& query, double distance) const {
  if (scalars_.byAngle != 0) {
    if (query.rowLength == 0) return kInfinity;
    // Adding 1 rounds small products together, and such ties go by insertion order.
    const double product = 1 - distance - 0x1p-52;
    distance = 1 - product / (query.rowLength *
                              (product > 0 ? scalars_.longestRow : scalars_.shortestRow));
  }
  const double squared = rows_.metric == Metric::kL2 ? distance : 2 * (distance + 0x1p-48);
  return std::max(0.0, squared) * scalars_.unit * scalars_.unit;
}

double Quantizer::estimateOfCopy(const Encoding& query) const {
  return 2 * kResidualClaimed * query.residual + query.error * query.error +
         (codeSpace().packed ? kNibbleNoise * query.length * query.length : 0);
}

// That of the dot product of the query's residual with a random offset among the other axes, and of
// a stored record's rounding with its offset from the query.
double Quantizer::leastScatter(const Encoding& query, double squared) const {
  const auto axes = static_cast<double>(codeSpace().dimensions);
  const auto dimensions = static_cast<double>(codes_.dimensions);
  const double eachAxis =
      projection_->hasAxes()
          ? std::min(squared / dimensions, scalars_.residualShare / (dimensions - axes))
          : squared / dimensions;
  const double ofResidual = (query.residual + query.error * query.error) * eachAxis;
  const double ofRounding = codeSpace().packed
                                ? kNibbleNoise * query.length * query.length *
                                      std::min(squared, query.length * query.length) / axes
                                : 0;
  return 2 * std::sqrt(ofResidual + ofRounding / 2);
}

double Quantizer::largestEstimate(const Encoding& query, double distance, double confidence) const {
  if (rows_.lossless() || distance == kInfinity) return distance;
  const double relativeError = scalars_.relativeError, longest = scalars_.longest;

  if (codes_.metric == Metric::kInnerProduct) {
    if (longest >= kLongestCode || query.rowLength == 0) return kInfinity;
    const double shift = innerProductShift(query), unit = scalars_.unit / query.rowLength;
    const double error =
        longest * (relativeError * query.length + query.error * (1 + relativeError));
    return shift + 2 * ((distance - 1 + 0x1p-52) * unit + confidence * error) +
           kRelativeRounding * shift + kAbsoluteRounding;
  }

  // By the triangle inequality. A vector within `reach` of the query is no longer than `farthest`.
  const double reach = std::sqrt(inCodeUnits(query, distance));
  if (reach == kInfinity) return kInfinity;
  const double farthest = std::min(query.length + reach, longest);
  const double error = query.error + relativeError * farthest;
  const double estimate = reach * reach + 2 * confidence * reach * error + error * error +
                          kRelativeRounding * std::pow(query.length + farthest, 2) +
                          kAbsoluteRounding;
  if (!projection_) return estimate;
  // Residuals of lengths a and b count as (a² + b²) / 2 in an estimate, and as at least (a − b)² in
  // the distance. The distortion leaves each length a little open.
  const double distortion = confidence * projection_->distortion();
  const double ofQuery = distortion * query.length * query.length,
               ofStored = distortion * farthest * farthest;
  const double b = std::min(2 * std::sqrt(query.residual + ofQuery),
                            std::sqrt(scalars_.largestResidual + ofStored));
  const double a = std::clamp(2 * b, std::sqrt(std::max(0.0, query.residual - ofQuery)),
                              std::sqrt(query.residual + ofQuery));
  const double overstated =
      kResidualClaimed * (a * a + b * b + ofQuery + ofStored) - (a - b) * (a - b);
  return estimate * (1 + distortion) + overstated + distortion * std::abs(overstated);
}

}  // namespace nbnn
