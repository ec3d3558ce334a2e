#include "store/row_codec.h"

#include <cfloat>
#include <cstring>

#include "core/random.h"

namespace nbnn {
namespace {

constexpr size_t kRounds = 4;
// The step of the best uniform quantizer of a standard normal value, by its bits (Max, 1960).
constexpr float kSteps[] = {0,       1.596f,  0.9957f, 0.586f, 0.3352f,
                            0.1881f, 0.1041f, 0.0569f, 0.0308f};

}  // namespace

RowCodec::RowCodec(size_t dimensions, size_t bits, Buffer<float> centre)
    : dimensions_(dimensions), bits_(bits), centre_(std::move(centre)) {
  requireIntact(bits == kHalf || (bits >= 1 && bits <= 8 && centre_.size() == dimensions),
                "storage");
  if (bits == kHalf) return;
  centre_ = Buffer<float>(centre_.readAll());
  Random random(dimensions);
  signs_.resize(kRounds * dimensions);
  for (float& sign : signs_) sign = random.next() % 2 == 0 ? 1 : -1;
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

// Random signs and a Hadamard transform, by turns on the first and the last power of two of values.
void RowCodec::rotate(float* values, bool backwards) const {
  const size_t span = std::bit_floor(dimensions_);
  for (size_t step = 0; step < kRounds; ++step) {
    const size_t round = backwards ? kRounds - 1 - step : step;
    float* part = values + (round % 2 == 0 ? 0 : dimensions_ - span);
    const float* signs = &signs_[round * dimensions_];
    if (backwards) rowKernels().hadamard(part, span);
    for (size_t i = 0; i < span; ++i) part[i] *= signs[i];
    if (!backwards) rowKernels().hadamard(part, span);
  }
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
  const double inverse = spread > 0 ? 1 / (spread * kSteps[bits_]) : 0;
  for (size_t i = 0; i < dimensions_; ++i) {
    turned[i] =
        static_cast<float>((static_cast<double>(values[i]) - *centre_.address(i)) * inverse);
  }
  rotate(turned.data(), false);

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
  const float lowest = 0.5f - static_cast<float>(1 << (bits_ - 1));
  const uint64_t mask = (uint64_t{1} << bits_) - 1;
  const uint8_t *codes = stored + sizeof scale, *end = stored + rowBytes();
  for (size_t first = 0; first < dimensions_; first += 8, codes += bits_) {
    uint64_t word = 0;
    if (end - codes >= 8) {
      std::memcpy(&word, codes, 8);
    } else {
      std::memcpy(&word, codes, bits_);
    }
    for (size_t i = first; i < std::min(first + 8, dimensions_); ++i, word >>= bits_) {
      values[i] = lowest + static_cast<float>(static_cast<int32_t>(word & mask));
    }
  }
  rotate(values, true);
  const float* centre = centre_.address(0);
  for (size_t i = 0; i < dimensions_; ++i) {
    values[i] = std::clamp(values[i] * scale + centre[i], -FLT_MAX, FLT_MAX);
  }
}

}  // namespace nbnn
