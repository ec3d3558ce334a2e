// The core's peak: byte products a second, from dot() alone, with no memory and no dependencies.
#include <chrono>
#include <cstdio>

#include "simd/target.h"

NBNN_TARGET_BEGIN

constexpr size_t kSums = kTileRows * kTileColumns, kRounds = 20'000'000;

int32_t multiply(const uint8_t* bytes) {
  Ints sums[kSums];
  NBNN_UNROLL for (size_t i = 0; i < kSums / 2; ++i) {
    sums[2 * i] = load<Ints>(bytes + 2 * i);
    sums[2 * i + 1] = load<Ints>(bytes + 2 * i + 1);
  }
  const Points points = toPoints(load<Bytes>(bytes));
  const Quads quads = toQuads(load<Bytes>(bytes + 1));
  for (size_t round = 0; round < kRounds; ++round) {
    NBNN_UNROLL for (size_t i = 0; i < kSums / 2; ++i) {
      sums[2 * i] = dot(sums[2 * i], points, quads);
      sums[2 * i + 1] = dot(sums[2 * i + 1], points, quads);
    }
  }
  Ints total{};
  for (const Ints sum : sums) total += sum;
  return sumLanes(total);
}

NBNN_TARGET_END

int main(int count, char** /*arguments*/) {
  using namespace nbnn::NBNN_LEVEL;
  uint8_t bytes[128];
  for (size_t i = 0; i < sizeof bytes; ++i) bytes[i] = i * count;
  const auto start = std::chrono::steady_clock::now();
  const volatile int32_t result = multiply(bytes);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::printf("%g %d\n", kRounds * kSums * kVectorBytes / seconds.count(), result);
}
