#include "index/graph/walk.h"

#include <numeric>

#include "index/blocks.h"

namespace nbnn {
namespace {

constexpr size_t kEntriesTaken = 8;
constexpr size_t kLeastGuides = 10;
constexpr size_t kChecksPerGuide = 4;

}  // namespace

Walker::Scratch& Walker::scratchOfThread() {
  thread_local Scratch scratch;
  return scratch;
}

Walker::Walker(const GraphNodes& nodes, const Region& entryBlocks, const Scan& scan,
               const Effort& effort, const Job& job)
    : nodes_(nodes),
      entryBlocks_(entryBlocks),
      scan_(scan),
      effort_(effort),
      job_(job),
      kernels_(scanKernels()),
      scratch_(scratchOfThread()) {
  if (scratch_.seen.size() <= nodes.count() / 64) scratch_.seen.resize(nodes.count() / 64 + 1);
}

Walker::~Walker() { forgetSeen(); }

void Walker::forgetSeen() {
  for (const uint32_t node : scratch_.seenNodes) scratch_.seen[node / 64] = 0;
  scratch_.seenNodes.clear();
}

bool Walker::isVisible(uint32_t node) const {
  if (scan_.hidden.empty()) return true;
  bool hidden = true;
  nodes_.forEachSlot(node, [&](uint32_t slot) { return hidden = scan_.hidden.hides(slot); });
  return !hidden;
}

void Walker::enter(const Query& query, Fetch& fetch) {
  alignas(kCacheLine) Key keys[kEntriesTaken];
  Collector nearest{query, {}};
  nearest.list.start(kEntriesTaken, kNoLimit, keys);
  Scan scan = scan_;
  scan.slotCount = nodes_.count();
  scan.hidden = {};
  Collector* collector = &nearest;
  scanRun(scan, entryBlocks_, 0, entryBlocks_.size(), {&collector, 1}, job_);

  uint32_t entries[kEntriesTaken];
  const uint32_t* end = std::ranges::transform(nearest.list.keys(), entries, slotIn).out;
  fetchUnseen({entries, end}, fetch);
}

void Walker::fetchUnseen(std::span<const uint32_t> candidates, Fetch& fetch) {
  const size_t nodeCount = nodes_.count();
  uint64_t* seen = scratch_.seen.data();
  size_t count = 0;
  for (const uint32_t node : candidates) {
    if (node >= nodeCount) break;
    fetch.nodes[count] = node;
    count += ~seen[node / 64] >> (node % 64) & 1;
  }
  scratch_.seenNodes.insert(scratch_.seenNodes.end(), fetch.nodes, fetch.nodes + count);
  for (size_t i = 0; i < count; ++i) {
    const uint32_t node = fetch.nodes[i];
    nodes_.records.prefetch(node);
    seen[node / 64] |= uint64_t{1} << (node % 64);
  }
  if (effort_.withoutHidden) {
    const auto hidden = [&](uint32_t node) { return !isVisible(node); };
    count = std::remove_if(fetch.nodes, fetch.nodes + count, hidden) - fetch.nodes;
  }
  fetch.count = count;
}

void Walker::measure(const Query& query, const Fetch& fetch, Rank* ranks) const {
  const uint8_t* records[kMaxDegree];
  for (size_t i = 0; i < fetch.count; ++i) records[i] = nodes_.records[fetch.nodes[i]];
  kernels_.measure(scan_, query, {records, fetch.count}, ranks);
}

void Walker::consider(const Query& query, const Fetch& fetch, Shortlist& found) {
  Rank ranks[kMaxDegree];
  measure(query, fetch, ranks);
  Key near[kMaxDegree + 1];
  size_t count = 0;
  const Rank bound = std::max(bound_, found.limit());
  for (size_t i = 0; i < fetch.count; ++i) {
    near[count] = keyOf(ranks[i], fetch.nodes[i]);
    count += ranks[i] <= bound;
  }
  for (const Key key : std::span(near, count)) {
    if (rankIn(key) <= bound_) {
      const uint32_t* links = nodes_.links.address(slotIn(key) * nodes_.degree);
      __builtin_prefetch(links);
      __builtin_prefetch(links + nodes_.degree - 1);
      scratch_.frontier.push(key);
    }
    if (guided_) kernels_.offer(guide_, key);
    if (rankIn(key) <= found.limit() && isVisible(slotIn(key))) {
      kernels_.offer(found, key);
      ++findsSinceBound_;
    }
  }
  // A long list has to be sorted to tell its radius.
  if (found.sorted() != nullptr || findsSinceBound_ > effort_.wanted / 8 || guided_) {
    updateBound(found);
  }
}

// The walk follows every node within (1 + reach) times the squared radius of its results. A hard
// query, with many nodes about equally far, thus gets more work than an easy one.
void Walker::updateBound(Shortlist& found) {
  const bool cheap = found.sorted() != nullptr || findsSinceBound_ > effort_.wanted / 8;
  Rank radius = cheap ? found.radius(effort_.wanted) : found.limit();
  if (cheap) findsSinceBound_ = 0;
  if (guided_) radius = std::max(radius, guide_.limit());

  bound_ = std::min(
      bound_, rankOf(scan_.lossless, estimateOf(scan_.lossless, radius) * (1 + effort_.reach)));
}

size_t Walker::walk(const Query& query, Shortlist& found) {
  forgetSeen();
  MinHeap& frontier = scratch_.frontier;
  frontier.clear();
  bound_ = kNoLimit;
  findsSinceBound_ = 0;
  const bool isBudgeted = effort_.checks > 0 && effort_.reach == 0;
  guided_ = isBudgeted || found.limit() != kNoLimit;
  if (guided_) {
    const size_t guides = isBudgeted ? effort_.checks / kChecksPerGuide : 0;
    guide_.start(std::max(kLeastGuides, guides), kNoLimit, guideKeys_);
  }
  const auto isSpent = [&] {
    return effort_.checks > 0 && scratch_.seenNodes.size() >= effort_.checks &&
           found.limit() != kNoLimit;
  };

  // One node's neighbours are measured while those of the next are on their way from memory.
  Fetch fetches[2];
  Fetch *arrived = &fetches[0], *asked = &fetches[1];
  enter(query, *arrived);
  for (size_t step = 1;; ++step) {
    const bool goesOn = !frontier.empty() && rankIn(frontier.top()) <= bound_ && !isSpent();
    if (!goesOn && arrived->count == 0) break;
    asked->count = 0;
    if (goesOn) fetchUnseen(nodes_.linksOf(slotIn(frontier.pop())), *asked);
    consider(query, *arrived, found);
    std::swap(arrived, asked);
    if (step % 1024 == 0) job_.throwIfCancelled();
  }
  return scratch_.seenNodes.size();
}

size_t Walker::sweep(const Query& query, Shortlist& found) {
  job_.throwIfCancelled();
  Fetch fetch;
  Rank ranks[kMaxDegree];
  for (size_t first = 0; first < nodes_.count(); first += kMaxDegree) {
    fetch.count = std::min(kMaxDegree, nodes_.count() - first);
    std::iota(fetch.nodes, fetch.nodes + fetch.count, first);
    measure(query, fetch, ranks);
    for (size_t i = 0; i < fetch.count; ++i) {
      if (ranks[i] <= found.limit() && isVisible(first + i)) {
        kernels_.offer(found, keyOf(ranks[i], first + i));
      }
    }
  }
  return nodes_.count();
}

}  // namespace nbnn
