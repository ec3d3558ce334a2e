#include <algorithm>
#include <cmath>

#include "check.h"
#include "core/heap.h"
#include "core/random.h"
#include "index/scan.h"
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
