#include "store/row_codec.h"

#include <cfloat>
#include <cstring>

namespace nbnn {

RowCodec::RowCodec(size_t dimensions, size_t bits, Buffer<float> centre)
    : dimensions_(dimensions), bits_(bits), centre_(std::move(centre)) {
  requireIntact(bits == kHalf || (bits >= 1 && bits <= 8 && centre_.size() == dimensions),
                "storage");
  if (bits == kHalf) return;
  centre_ = Buffer<float>(centre_.readAll());
  rotation_ = Rotation(dimensions);
}

RowCodec::RowCodec(size_t dimensions, const Sections& sections)
    : RowCodec(dimensions, sections.getValue<uint32_t>("bits"), sections.get<float>("centre")) {}

void RowCodec::save(const Sections& sections) const {
  sections.putValue<uint32_t>("bits", bits_);
  sections.put("centre", centre_);
}

bool RowCodec::operator==(const RowCodec& other) const {
  return bits_ == other.bits_ && std::ranges::equal(centre_.readAll(), other.centre_.readAll());
}

size_t RowCodec::rowBytes() const {
  return bits_ == kHalf ? 2 * dimensions_ : sizeof(float) + divideUp(dimensions_, 8) * bits_;
}

double RowCodec::offsetOf(const float* values) const {
  return distanceKernels().exact(ValueType::kFloat32, Metric::kL2)(values, centre_.address(0),
                                                                   dimensions_);
}

void RowCodec::encodeRow(const float* values, uint8_t* stored) const {
  if (bits_ == kHalf)
    return rowKernels().toHalves(values, dimensions_, reinterpret_cast<uint16_t*>(stored));
  thread_local std::vector<float> turned;
  turned.assign(roundUp(dimensions_, 8), 0);
  const double spread = std::sqrt(offsetOf(values) / static_cast<double>(dimensions_));
  const double inverse = spread > 0 ? 1 / (spread * kNormalSteps[bits_]) : 0;
  for (size_t i = 0; i < dimensions_; ++i) {
    turned[i] =
        static_cast<float>((static_cast<double>(values[i]) - *centre_.address(i)) * inverse);
  }
  rotation_.apply(turned.data());

  const auto half = static_cast<float>(1 << (bits_ - 1));
  double squares = 0;
  for (size_t first = 0; first < dimensions_; first += 8) {
    uint64_t word = 0;
    for (size_t i = 0; i < std::min<size_t>(8, dimensions_ - first); ++i) {
      const auto code =
          static_cast<int32_t>(std::clamp(turned[first + i] + half, 0.0f, 2 * half - 1));
      const float level = static_cast<float>(code) + 0.5f - half;
      squares += level * level;
      word |= static_cast<uint64_t>(code) << (i * bits_);
    }
    std::memcpy(stored + sizeof(float) + first / 8 * bits_, &word, bits_);
  }
  // The scale keeps the row's distance from the centre.
  const auto scale = static_cast<float>(
      std::min<double>(FLT_MAX, spread * std::sqrt(static_cast<double>(dimensions_) / squares)));
  std::memcpy(stored, &scale, sizeof scale);
}

Matrix RowCodec::encode(const Matrix& rows, const Job& job) const {
  Matrix stored(rows.count(), rowBytes());
  parallelRanges(job, rows.count(), 1024, [&](size_t first, size_t end) {
    for (size_t row = first; row < end; ++row) {
      encodeRow(reinterpret_cast<const float*>(rows[row]), stored.writable(row));
    }
  });
  return stored;
}

void RowCodec::decode(const uint8_t* stored, float* values) const {
  if (bits_ == kHalf) {
    return rowKernels().fromHalves(reinterpret_cast<const uint16_t*>(stored), dimensions_, values);
  }
  float scale = 0;
  std::memcpy(&scale, stored, sizeof scale);
  rowKernels().unpack({stored + sizeof scale, stored + rowBytes()}, bits_, dimensions_, values);
  rotation_.undo(values);
  rowKernels().rescale(values, scale, centre_.address(0), dimensions_);
}

}  // namespace nbnn
