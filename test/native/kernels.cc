#include <algorithm>
#include <cmath>

#include "check.h"
#include "codec/codes.h"
#include "codec/rotation.h"
#include "core/heap.h"
#include "core/random.h"
#include "index/blocks.h"
#include "index/nibbles.h"
#include "simd/matmul.h"

using namespace nbnn;

TEST(matrixProductsMatchThePlainFormula) {
  Random random(1);
  for (const size_t depth : {1, 7, 130}) {
    constexpr size_t kRows = 15, kColumns = 112;
    std::vector<float> left(kRows * depth), right(depth * kColumns), product(kRows * kColumns, 2);
    for (float& value : left) value = static_cast<float>(random.below(19)) - 9;
    for (float& value : right) value = static_cast<float>(random.below(19)) - 9;
    matrixKernels().multiply({kRows, depth, kColumns, left.data(), 1, kRows, right.data(), kColumns,
                              product.data(), kColumns, true});
    for (size_t i = 0; i < product.size(); ++i) {
      float expected = 2;
      for (size_t k = 0; k < depth; ++k) {
        expected += left[k * kRows + i / kColumns] * right[k * kColumns + i % kColumns];
      }
      CHECK(product[i] == expected);
    }
  }
}

TEST(hadamardTransformsMatchThePlainFormula) {
  Random random(4);
  for (size_t count = 1; count <= 2048; count *= 2) {
    std::vector<float> values(count), signs(count);
    for (float& value : values) value = static_cast<float>(random.unit() - 0.5);
    for (float& sign : signs) sign = random.below(2) == 0 ? 1 : -1;
    std::vector<float> turned = values;
    rotationKernels().hadamard(turned.data(), signs.data(), count, false);
    for (size_t row = 0; row < count; row += 1 + count / 50) {
      double expected = 0;
      for (size_t i = 0; i < count; ++i)
        expected += (std::popcount(row & i) % 2 == 0 ? 1.0 : -1.0) * values[i] * signs[i];
      CHECK(std::abs(turned[row] - expected / std::sqrt(count)) < 1e-5);
    }
    rotationKernels().hadamard(turned.data(), signs.data(), count, true);
    for (size_t i = 0; i < count; ++i) CHECK(std::abs(turned[i] - values[i]) < 1e-5);
  }
}

// Files hold this layout.
TEST(packedRecordsHoldTheirHalvesInLowAndHighNibbles) {
  const Space space{.dimensions = packedDimensions(1), .packed = true};
  Matrix record(1, space.recordBytes());
  const auto nibbleOf = [](size_t d) { return d * 7 % 16; };
  for (size_t d = 0; d < 112; ++d) record.writable(0)[d] = 16 * nibbleOf(d) - 120;
  const Matrix packed = packRecords(space, record, {});
  for (size_t d = 0; d < 56; ++d) CHECK(packed[0][d] == (nibbleOf(d) | nibbleOf(56 + d) << 4));
}

// Some queries and records are at the ends of their ranges, where narrow sums would overflow.
TEST(packedRecordsRankAsThePlainFormula) {
  constexpr size_t kCount = 83, kQueries = 7;
  Random random(5);
  for (const size_t lines : {1, 2, 5}) {
    const Space space{.dimensions = packedDimensions(lines), .packed = true};
    const auto encoded = [&](size_t count, auto quantize) {
      Matrix records(count, space.recordBytes());
      for (size_t i = 0; i < count; ++i) {
        double* values = scratchValues(space);
        for (size_t d = 0; d < space.dimensions; ++d)
          values[d] = i == 0 ? 1 : i == 1 ? (d < 32 ? 9 : 0.01) : random.unit() - 0.5;
        quantize(space, values, records.writable(i));
      }
      return records;
    };
    const Matrix records = encoded(kCount, codeKernels().quantizeToNibbles),
                 queries = encoded(kQueries, codeKernels().quantize);
    const Matrix packed = packRecords(space, records, {});
    CHECK(packed.stride() == lines * kCacheLine);
    CHECK(std::ranges::equal(unpackRecords(space, packed, {}).region().readAll(),
                             records.region().readAll()));

    const Scan scan(space, kCount);
    Region blocks(divideUp(kCount, kBlockRecords) * scan.layout.bytes);
    fillBlocks(scan, records, countFrom(0, kCount), blocks.data());
    Matrix readBack(1, space.recordBytes());
    readFromBlock(scan, blocks.data(), 3, readBack.writable(0));
    CHECK(std::equal(readBack[0], readBack[0] + space.dimensions, records[3]));
    Collectors collectors(kQueries, kCount);
    for (size_t i = 0; i < kQueries; ++i)
      collectors.start(i, scanKernels().prepare(scan, queries[i]));
    scanRun(scan, blocks, 0, blocks.size(), collectors.all(), {});

    const std::vector<float> points = decodeRecords(space, records),
                             asked = decodeRecords(space, queries);
    for (size_t i = 0; i < kQueries; ++i) {
      CHECK(collectors[i].list.keys().size() == kCount);
      for (const Key key : collectors[i].list.keys()) {
        const uint8_t* stored = packed[slotIn(key)];
        const double lengths =
            collectors[i].query.norm + scanKernels().prepare(scan, records[slotIn(key)]).norm;
        double expected = lengths;
        for (size_t d = 0; d < space.dimensions; ++d)
          expected -=
              2.0 * asked[i * space.dimensions + d] * points[slotIn(key) * space.dimensions + d];
        Rank alone = 0;
        scanKernels().measure(scan, collectors[i].query, {&stored, 1}, &alone);
        for (const Rank rank : {rankIn(key), alone})
          CHECK(std::abs(estimateOf(false, rank) - std::max(0.0, expected)) < 1e-5 * lengths);
      }
    }
  }
}

TEST(shortlistsKeepTheSmallestKeys) {
  Random random(2);
  for (const size_t capacity : {1, 2, 7, 8, 9, 160, 161, 900}) {
    Collectors collectors(1, capacity);
    Shortlist& list = collectors.start(0, {}).list;
    std::vector<Key> offered;
    for (uint32_t slot = 0; slot < 700; ++slot) {
      offered.push_back(keyOf(static_cast<Rank>(random.below(100)), 700 - slot));
      scanKernels().offer(list, offered.back());
    }
    std::ranges::sort(offered);
    offered.resize(std::min(capacity, offered.size()));
    CHECK(std::ranges::equal(list.keys(), offered));
  }
}

TEST(heapPopsInOrder) {
  Random random(3);
  std::vector<int64_t> keys(500);
  MinHeap heap;
  for (int64_t& key : keys) heap.push(key = static_cast<int64_t>(random.below(200)));
  std::ranges::sort(keys);
  for (const int64_t key : keys) CHECK(heap.pop() == key);
  CHECK(heap.empty());
}

// The expected value is that of the xxHash reference library.
TEST(pageChecksumIsXxh64) {
  std::vector<uint8_t> page(kPageBytes);
  for (size_t i = 0; i < page.size(); ++i) page[i] = i % 251;
  CHECK(checksumPage(page.data(), 7) == 0x5dde2062dc249f13);
}
