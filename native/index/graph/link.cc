#include "index/graph/link.h"

#include "core/groups.h"

namespace nbnn {
namespace {

// The α of Vamana's pruning (Subramanya and others), in squared distance: a candidate is dropped if
// a chosen link is so much nearer to it than the node is, since a walk would get there by that
// link.
constexpr float kAlpha = 1.08f;
// Candidates that are this many times nearer than the furthest are taken for near-copies.
constexpr float kCrowdRatio = 16;
constexpr uint32_t kLeastIncoming = 3;

}  // namespace

Linker::Linker(const Space& space, GraphNodes& nodes)
    : scan_(space.geometric(), 0), nodes_(nodes) {}

std::span<uint32_t> Linker::row(size_t node) {
  return {nodes_.links.data() + node * nodes_.degree, nodes_.degree};
}

std::span<uint32_t> Linker::linksOf(size_t node) {
  const std::span<uint32_t> all = row(node);
  const size_t count = nodes_.count();
  return {all.begin(), std::ranges::find_if(all, [count](uint32_t link) { return link >= count; })};
}

void Linker::offer(uint32_t node, std::span<const Key> candidates, size_t offset) {
  thread_local std::vector<uint32_t> all;
  const std::span<uint32_t> links = linksOf(node);
  all.assign(links.begin(), links.end());
  for (const Key key : candidates) {
    if (slotIn(key) + offset != node) all.push_back(slotIn(key) + offset);
  }
  choose(node, all);
}

void Linker::choose(uint32_t node, std::vector<uint32_t>& candidates) {
  thread_local std::vector<const uint8_t*> recordStore;
  thread_local std::vector<Rank> rankStore;
  thread_local std::vector<Key> keyStore, allKeys;
  size_t count = candidates.size();
  recordStore.resize(count);
  rankStore.resize(count);
  keyStore.resize(count);
  const uint8_t** records = recordStore.data();
  Rank* ranks = rankStore.data();
  Key* keys = keyStore.data();
  const ScanKernels& kernels = scanKernels();

  for (size_t i = 0; i < count; ++i) {
    nodes_.records.prefetch(candidates[i]);
    records[i] = nodes_.records[candidates[i]];
  }
  kernels.measure(scan_, kernels.prepare(scan_, nodes_.records[node]), {records, count}, ranks);
  for (size_t i = 0; i < count; ++i) keys[i] = keyOf(ranks[i], candidates[i]);

  const auto value = [lossless = scan_.lossless](Rank rank) {
    return lossless ? static_cast<float>(rank) : std::bit_cast<float>(rank);
  };
  const std::span<uint32_t> links = row(node);
  std::ranges::fill(links, kNoSlot);
  Key nearest = count > 0 ? *std::min_element(keys, keys + count) : kNoKey;
  allKeys.assign(keys, keys + count);
  size_t chosen = 0;
  for (; nearest != kNoKey && chosen < links.size(); ++chosen) {
    // Near-copies do not prune each other, and must leave room for links that lead out of the
    // crowd.
    const float crowd = chosen + 1 == links.size() * 3 / 4
                            ? value(rankIn(*std::max_element(keys, keys + count))) / kCrowdRatio
                            : 0;
    const uint32_t link = links[chosen] = slotIn(nearest);
    kernels.measure(scan_, kernels.prepare(scan_, nodes_.records[link]), {records, count}, ranks);
    size_t left = 0;
    nearest = kNoKey;
    for (size_t i = 0; i < count; ++i) {
      const Key key = keys[left] = keys[i];
      records[left] = records[i];
      const Key stays = Key{slotIn(key) != link} &
                        Key{kAlpha * value(ranks[i]) > value(rankIn(key))} &
                        Key{value(rankIn(key)) >= crowd};
      nearest = std::min(nearest, key | ((stays - 1) & kNoKey));
      left += stays;
    }
    count = left;
  }

  // The original of many near-copies prunes them all, and cannot link back to so many.
  const size_t least = links.size() / 4;
  if (chosen >= least) return;
  std::ranges::sort(allKeys);
  for (auto key = allKeys.begin(); key != allKeys.end() && chosen < least; ++key) {
    if (std::ranges::find(links, slotIn(*key)) == links.end()) links[chosen++] = slotIn(*key);
  }
}

// A part of the nodes at a time, or their incoming links would take as much memory as the graph's.
void Linker::addReverseLinks(size_t firstNew, const Job& job) {
  constexpr size_t kParts = 6, kLeastInPart = 1 << 15;
  const size_t count = nodes_.count(),
               part = std::max(kLeastInPart, divideUp(count - firstNew, kParts));
  for (size_t first = 0, end = 0; first < count; first = end) {
    end = std::min(count, std::max(first, firstNew) + part);
    addReverseLinks(firstNew, first, end - first, job);
  }
}

void Linker::addReverseLinks(size_t firstNew, size_t firstTarget, size_t targets, const Job& job) {
  const Groups<uint32_t> incoming(targets, [&](auto emit) {
    for (size_t node = firstNew; node < nodes_.count(); ++node) {
      for (const uint32_t link : row(node)) {
        if (link - firstTarget < targets) emit(link - firstTarget, node);
      }
    }
  });
  parallelRanges(job, targets, 512, [&](size_t first, size_t end) {
    std::vector<uint32_t> all;
    for (size_t target = first; target < end; ++target) {
      if (incoming[target].empty()) continue;
      const size_t node = firstTarget + target;
      const std::span<uint32_t> links = linksOf(node);
      all.assign(links.begin(), links.end());
      for (const uint32_t source : incoming[target]) {
        uint32_t known = 0;
        for (const uint32_t link : links) known |= link == source;
        if (known == 0) all.push_back(source);
      }
      if (all.size() > nodes_.degree) {
        choose(node, all);
      } else {
        std::ranges::copy(all, row(node).begin());
      }
    }
  });
}

void Linker::adoptOrphans() {
  std::vector<uint32_t> incoming(nodes_.count());
  for (size_t node = 0; node < nodes_.count(); ++node) {
    for (const uint32_t link : linksOf(node)) ++incoming[link];
  }
  const auto canSpare = [&](uint32_t link) {
    return link >= incoming.size() || incoming[link] > 2 * kLeastIncoming;
  };
  const auto linksTo = [&](uint32_t source, uint32_t target) {
    return std::ranges::count(row(source), target) > 0;
  };
  // By the first unused link, or else by one of the longer half.
  const auto adopt = [&](uint32_t orphan, uint32_t neighbour, bool mayReplace) {
    const std::span<uint32_t> links = row(neighbour);
    const size_t used = linksOf(neighbour).size();
    size_t place = std::min(used, links.size() - 1);
    while (place > links.size() / 2 && !canSpare(links[place])) --place;
    if (neighbour == orphan || linksTo(neighbour, orphan) || !canSpare(links[place]) ||
        (place < used && !mayReplace))
      return false;
    if (place < used) --incoming[links[place]];
    links[place] = orphan;
    ++incoming[orphan];
    return true;
  };
  for (uint32_t node = 0; node < nodes_.count(); ++node) {
    for (const uint32_t neighbour : linksOf(node)) {
      if (incoming[node] < kLeastIncoming) adopt(node, neighbour, true);
    }
    // Near-copies all link to the same few, which have no room left. A walk that has come to a
    // node's nearest link must get to the node in two steps.
    if (linksOf(node).empty() || linksTo(row(node)[0], node)) continue;
    const std::span<uint32_t> others = linksOf(row(node)[0]);
    if (std::ranges::any_of(others, [&](uint32_t other) { return linksTo(other, node); })) continue;
    static_cast<void>(
        std::ranges::any_of(others, [&](uint32_t other) { return adopt(node, other, false); }) ||
        std::ranges::any_of(others, [&](uint32_t other) { return adopt(node, other, true); }));
  }
}

}  // namespace nbnn
