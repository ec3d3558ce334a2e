#include "index/graph/follow.h"

#include <cfloat>

#include "index/nibbles.h"
#include "simd/target.h"

#include "index/records.simd.h"
#include "index/shortlist.simd.h"

NBNN_TARGET_BEGIN
namespace {

constexpr size_t kMostAtOnce = 64;

// Nodes are followed until so many records are on their way, which keeps the memory busy. Short
// records take more. Late in a long walk the order hardly matters, so that costs no detours.
template <bool kAreLong>
NBNN_INLINE size_t askedAtOnce(size_t met) {
  return kAreLong ? 12 : 14 + min<size_t>(40, met / 24);
}

// The CPU drops fetches when too many come at once. So a long record is fetched while the one so
// many places before it is measured. 0 for short ones, which are fetched as soon as they are met.
NBNN_INLINE size_t lookaheadFor(size_t stride) {
  if (stride <= 3 * kCacheLine) return 0;
  return stride <= 4 * kCacheLine ? 12 : stride <= 8 * kCacheLine ? 8 : 4;
}

// A bit for each of up to kMostAtOnce ranks that is within the limit.
NBNN_INLINE uint64_t lanesWithin(const Rank* ranks, size_t count, Rank limit) {
  const auto limits = splat<Ints>(min(limit, kNoLimit - 1));
  uint64_t beyond = 0;
  NBNN_UNROLL for (size_t i = 0; i < kMostAtOnce / 2; i += kLanes) {
    beyond |= uint64_t{greaterBits(load<Ints>(ranks + i), limits)} << i;
  }
  for (size_t i = kMostAtOnce / 2; i < count; i += kLanes) {
    beyond |= uint64_t{greaterBits(load<Ints>(ranks + i), limits)} << i;
  }
  return ~beyond & (~uint64_t{0} >> (kMostAtOnce - count));
}

NBNN_INLINE void insertLanes(uint64_t lanes, const Rank* ranks, const uint32_t* slots,
                             Shortlist& list) {
  static const Scan kAllVisible({1}, 0);
  if (lanes != 0) insertHits(kAllVisible, lanes, ranks, slots, list);
}

void offerAll(Shortlist& list, const Rank* ranks, const uint32_t* slots, size_t count) {
  for (size_t first = 0; first < count; first += kMostAtOnce) {
    insertLanes(lanesWithin(ranks + first, min(kMostAtOnce, count - first), list.limit()),
                ranks + first, slots + first, list);
  }
}

NBNN_INLINE void meetUnseen(Walk& walk, std::span<const uint32_t> candidates) {
  Trail& trail = walk.trail;
  if (trail.nodes.size() < trail.count + Trail::kSpare) [[unlikely]] {
    trail.nodes.resize(2 * (trail.count + Trail::kSpare));
    trail.ranks.resize(trail.nodes.size());
  }
  uint64_t* seen = trail.seen.data();
  uint32_t* fresh = &trail.nodes[trail.count];
  // An unused link leads to the bit past the last node, which is always set.
  const auto past = static_cast<uint32_t>(walk.nodes.count());
  size_t count = 0;
  NBNN_PRAGMA(GCC unroll 8) for (const uint32_t link : candidates) {
    const uint32_t node = fresh[count] = min(link, past);
    count += ~seen[node / 64] >> (node % 64) & 1;
  }
  const size_t stride = walk.nodes.records.stride();
  const uint8_t* records = walk.nodes.records.region().address(0);
  const size_t lookahead = lookaheadFor(stride);
  const size_t endOfWhole = lookahead == 0 ? SIZE_MAX : trail.measured + lookahead;
  for (size_t i = 0; i < count; ++i) {
    const uint32_t node = fresh[i];
    const uint8_t* record = records + node * stride;
    __builtin_prefetch(record);
    for (size_t byte = kCacheLine; byte < stride && trail.count + i < endOfWhole;
         byte += kCacheLine)
      __builtin_prefetch(record + byte);
    seen[node / 64] |= uint64_t{1} << (node % 64);
  }
  trail.count += count;
}

void meet(Walk& walk, std::span<const uint32_t> nodes) { meetUnseen(walk, nodes); }

// The walk follows every node within (1 + reach) times the squared radius of its results. A hard
// query, with many nodes about equally far, thus gets more work than an easy one. Under `ip`, the
// reach is a share of the last result's product.
NBNN_INLINE void updateBound(Walk& walk) {
  Shortlist& found = walk.found;
  // A long list has to be sorted to tell its radius.
  const bool isCheap = found.sorted() != nullptr || walk.findsSinceBound > walk.effort.wanted / 8;
  Rank radius = isCheap ? found.radius(walk.effort.wanted) : found.limit();
  if (isCheap) walk.findsSinceBound = 0;
  if (walk.guide != nullptr) radius = max(radius, walk.guide->limit());
  if (radius == kNoLimit) return;
  const double squared = estimateOf(walk.scan.lossless, radius);
  const double scale = walk.scan.normWeight > 0 ? squared : std::abs(walk.query.norm - squared);
  walk.bound =
      min(walk.bound, rankOf(walk.scan.lossless, squared + max(walk.slack, scale * walk.reach)));
}

NBNN_INLINE uint64_t visibleAmong(const Walk& walk, const uint32_t* nodes, uint64_t lanes) {
  for (uint64_t left = lanes; left != 0; left &= left - 1) {
    __builtin_prefetch(walk.nodes.slots.address(nodes[__builtin_ctzll(left)]));
  }
  for (uint64_t left = lanes; left != 0; left &= left - 1) {
    const size_t lane = __builtin_ctzll(left);
    lanes ^= uint64_t{!walk.nodes.isVisible(nodes[lane], walk.scan.hidden)} << lane;
  }
  return lanes;
}

NBNN_INLINE void take(Walk& walk, const uint32_t* nodes, Rank* ranks, size_t count) {
  uint64_t finds = lanesWithin(ranks, count, walk.found.limit());
  if (walk.effort.withoutHidden) [[unlikely]] {
    const uint64_t near = lanesWithin(ranks, count, kNoLimit);
    for (uint64_t hidden = near ^ visibleAmong(walk, nodes, near); hidden != 0;
         hidden &= hidden - 1) {
      ranks[__builtin_ctzll(hidden)] = kNoLimit;
    }
  }
  if (!walk.scan.hidden.empty()) finds = visibleAmong(walk, nodes, finds);
  insertLanes(finds, ranks, nodes, walk.found);
  walk.findsSinceBound += std::popcount(finds);
  if (walk.guide != nullptr)
    insertLanes(lanesWithin(ranks, count, walk.guide->limit()), ranks, nodes, *walk.guide);
  updateBound(walk);

  for (uint64_t near = lanesWithin(ranks, count, walk.bound); near != 0; near &= near - 1) {
    const size_t lane = __builtin_ctzll(near);
    const uint32_t* links = walk.nodes.links.address(nodes[lane] * walk.nodes.degree);
    __builtin_prefetch(links);
    __builtin_prefetch(links + walk.nodes.degree - 1);
    walk.trail.frontier.push(keyOf(ranks[lane], nodes[lane]));
  }
}

void adopt(Walk& walk, size_t first) {
  Trail& trail = walk.trail;
  for (; first < trail.measured; first += kMostAtOnce) {
    take(walk, &trail.nodes[first], &trail.ranks[first], min(kMostAtOnce, trail.measured - first));
  }
}

// Measures the next `count` nodes of the trail.
template <Form kForm, bool kFetches>
NBNN_INLINE void consider(Walk& walk, size_t count) {
  Trail& trail = walk.trail;
  const uint32_t* nodes = &trail.nodes[trail.measured];
  Rank* ranks = &trail.ranks[trail.measured];
  const size_t last = trail.count - trail.measured - 1;
  trail.measured += count;
  const Matrix& stored = walk.nodes.records;
  if (stored.region().isMapped()) {
    for (const uint32_t node : std::span(nodes, count)) static_cast<void>(stored[node]);
  }
  const CodeVectors vectors(walk.scan.layout.lines);
  const uint8_t* records = stored.region().address(0);
  const size_t stride = stored.stride();
  const size_t lookahead = lookaheadFor(stride);
  for (size_t first = 0; first < count; first += 4) {
    Four four;
    NBNN_UNROLL for (size_t i = 0; i < 4; ++i) four.records[i] =
        records + nodes[min(first + i, count - 1)] * stride;
    if constexpr (kFetches) {
      four.fetches = true;
      NBNN_UNROLL for (size_t i = 0; i < 4; ++i) four.upcoming[i] =
          records + nodes[min(first + lookahead + i, last)] * stride;
    }
    store(ranks + first, ranksOfFour<kForm>(walk.scan, vectors, walk.query, four));
  }

  take(walk, nodes, ranks, count);
}

NBNN_INLINE bool hasNext(const Walk& walk) {
  const Trail& trail = walk.trail;
  const bool isSpent =
      walk.effort.checks > 0 && trail.count >= walk.effort.checks && walk.found.limit() != kNoLimit;
  return !trail.frontier.empty() && rankIn(trail.frontier.top()) <= walk.bound && !isSpent;
}

// Some nodes' neighbours are measured while those of the next are on their way from memory.
template <Form kForm, bool kFetches>
bool followAs(Walk& walk, size_t pause) {
  Trail& trail = walk.trail;
  while (trail.count < pause) {
    const size_t arrived = trail.count, asked = askedAtOnce<kFetches>(arrived);
    for (; trail.count - arrived < asked && hasNext(walk); ++walk.steps) {
      meetUnseen(walk, walk.nodes.linksOf(slotIn(trail.frontier.pop())));
    }
    if (trail.measured == trail.count) return true;
    while (trail.measured < arrived)
      consider<kForm, kFetches>(walk, min(kMostAtOnce, arrived - trail.measured));
  }
  return false;
}

template <Form kForm>
bool followForm(Walk& walk, size_t pause) {
  return lookaheadFor(walk.nodes.records.stride()) > 0 ? followAs<kForm, true>(walk, pause)
                                                       : followAs<kForm, false>(walk, pause);
}

bool follow(Walk& walk, size_t pause) {
  if (walk.scan.lossless) return followForm<Form::kLossless>(walk, pause);
  return walk.scan.packed ? followForm<Form::kPacked>(walk, pause)
                          : followForm<Form::kLossy>(walk, pause);
}

}  // namespace

const WalkKernels kWalkKernels = {meet, follow, adopt, offerAll};
NBNN_TARGET_END
