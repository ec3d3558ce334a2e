#include "index/graph/walk.h"

#include <numeric>

#include "index/blocks.h"

namespace nbnn {
namespace {

constexpr size_t kEntriesTaken = 8;
constexpr size_t kLeastGuides = 10;
constexpr size_t kChecksPerGuide = 4;
// At most so many new records are expected of each node that a walk has yet to follow.
constexpr size_t kChecksPerNode = 8;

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
  if (effort_.margin > 0 && slack_ == 0) {
    Key far[kMaxDegree + 1];
    size_t farCount = 0;
    for (size_t i = 0; i < fetch.count; ++i) {
      far[farCount] = keyOf(ranks[i], fetch.nodes[i]);
      farCount += ranks[i] > bound_;
    }
    scratch_.passedOver.insert(scratch_.passedOver.end(), far, far + farCount);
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
    updateBound(query, found);
  }
}

// The walk follows every node within (1 + reach) times the squared radius of its results. A hard
// query, with many nodes about equally far, thus gets more work than an easy one. Under `ip`, the
// reach is a share of the last result's product.
void Walker::updateBound(const Query& query, Shortlist& found) {
  const bool cheap = found.sorted() != nullptr || findsSinceBound_ > effort_.wanted / 8;
  Rank radius = cheap ? found.radius(effort_.wanted) : found.limit();
  if (cheap) findsSinceBound_ = 0;
  if (guided_) radius = std::max(radius, guide_.limit());

  const double squared = estimateOf(scan_.lossless, radius);
  const double scale = scan_.normWeight > 0 ? squared : std::abs(query.norm - squared);
  if (radius == kNoLimit) return;
  bound_ =
      std::min(bound_, rankOf(scan_.lossless, squared + std::max(slack_, scale * effort_.reach)));
}

// The links of the best result tell how far apart stored vectors lie here. Where the results are
// further than that from the query, they are not each other's neighbours, and the walk must look
// wider.
bool Walker::widen(Shortlist& found) {
  const std::span<const Key> best = found.keys();
  if (effort_.margin == 0 || best.empty() || found.radius(effort_.wanted) == kNoLimit) return false;
  const uint8_t* records[kMaxDegree];
  size_t count = 0;
  for (const uint32_t link : nodes_.linksOf(slotIn(best[0]))) {
    if (link < nodes_.count()) records[count++] = nodes_.records[link];
  }
  if (count == 0) return false;
  Scan geometric = scan_;
  geometric.normWeight = 1;
  Rank ranks[kMaxDegree];
  kernels_.measure(geometric, kernels_.prepare(geometric, nodes_.records[slotIn(best[0])]),
                   {records, count}, ranks);
  std::nth_element(ranks, ranks + count / 2, ranks + count);
  const double link = estimateOf(scan_.lossless, ranks[count / 2]);
  const double radius = estimateOf(scan_.lossless, found.radius(effort_.wanted));
  // The first results say how strange the query is, however many are wanted.
  const double first =
      estimateOf(scan_.lossless, found.radius(std::min(kLeastGuides, effort_.wanted)));
  slack_ = effort_.margin * (scan_.normWeight > 0 ? std::min(first - link, std::sqrt(first * link))
                                                  : std::sqrt(link));
  const Rank wider = rankOf(scan_.lossless, radius + slack_);
  if (wider <= bound_) return false;
  bound_ = wider;
  for (const Key key : scratch_.passedOver) {
    if (rankIn(key) <= bound_) scratch_.frontier.push(key);
  }
  return true;
}

// It is better to give up early, so the nodes that wait within the bound are counted now and then.
bool Walker::isOverBudget() {
  const size_t seen = scratch_.seenNodes.size();
  if (seen < nextForecast_) return false;
  nextForecast_ = seen + effort_.budget / 8;
  // Within a crowd, most of a node's links have been seen already.
  const size_t steps = steps_ - std::exchange(stepsAtForecast_, steps_),
               found = seen - std::exchange(seenAtForecast_, seen);
  if (steps == steps_) return seen > effort_.budget;
  const size_t waiting = std::ranges::count_if(scratch_.frontier.keys(),
                                               [&](Key key) { return rankIn(key) <= bound_; });
  return seen + waiting * std::min(kChecksPerNode, divideUp(found, std::max<size_t>(1, steps))) >
         effort_.budget;
}

size_t Walker::walk(const Query& query, Shortlist& found) {
  forgetSeen();
  scratch_.frontier.clear();
  bound_ = kNoLimit;
  findsSinceBound_ = 0;
  const bool isBudgeted = effort_.checks > 0 && effort_.reach == 0;
  guided_ = isBudgeted || found.limit() != kNoLimit;
  if (guided_) {
    const size_t guides = isBudgeted ? effort_.checks / kChecksPerGuide : 0;
    guide_.start(std::max(kLeastGuides, guides), kNoLimit, guideKeys_);
  }
  scratch_.passedOver.clear();
  slack_ = 0;
  gaveUp_ = false;
  nextForecast_ = effort_.budget / 8;
  steps_ = stepsAtForecast_ = seenAtForecast_ = 0;

  Fetch entries;
  enter(query, entries);
  follow(query, entries, found);
  if (!gaveUp_ && widen(found)) {
    entries.count = 0;
    follow(query, entries, found);
  }
  return scratch_.seenNodes.size();
}

// One node's neighbours are measured while those of the next are on their way from memory.
void Walker::follow(const Query& query, Fetch& first, Shortlist& found) {
  MinHeap& frontier = scratch_.frontier;
  const auto isSpent = [&] {
    return effort_.checks > 0 && scratch_.seenNodes.size() >= effort_.checks &&
           found.limit() != kNoLimit;
  };
  Fetch second;
  Fetch *arrived = &first, *asked = &second;
  while (!gaveUp_) {
    const bool goesOn = !frontier.empty() && rankIn(frontier.top()) <= bound_ && !isSpent();
    if (!goesOn && arrived->count == 0) break;
    asked->count = 0;
    if (goesOn) fetchUnseen(nodes_.linksOf(slotIn(frontier.pop())), *asked);
    consider(query, *arrived, found);
    std::swap(arrived, asked);
    if (++steps_ % 1024 == 0) job_.throwIfCancelled();
    gaveUp_ = isOverBudget();
  }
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
