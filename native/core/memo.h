#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/lazy.h"

namespace nbnn {

// Keeps what was worked out from immutable objects: for each name, that of the last object.
class Memo {
 public:
  // A name always goes with the same `T`. `make` runs once, whichever threads ask.
  template <typename T, typename Make>
  std::shared_ptr<const T> get(std::string_view name, const std::shared_ptr<const void>& source,
                               Make make) {
    std::unique_lock lock(mutex_);
    auto entry = std::ranges::find(entries_, name, &Entry::name);
    if (entry == entries_.end()) {
      if (entries_.size() == kMostEntries) entries_.pop_back();
      entry = entries_.insert(entries_.end(), {std::string(name), {}, {}, {}});
    }
    if (entry->source.lock() != source) {
      entry->source = source;
      const auto made = std::make_shared<Lazy<std::unique_ptr<T>>>();
      entry->value = made;
      entry->bytes = [lazy = made.get()]() -> size_t {
        return lazy->isMade() ? lazy->get([] { return std::unique_ptr<T>(); })->bytes() : 0;
      };
    }
    const auto value = std::static_pointer_cast<Lazy<std::unique_ptr<T>>>(entry->value);
    lock.unlock();
    return {value, value->get(make).get()};
  }

  template <typename T>
  bool has(std::string_view name, const std::shared_ptr<const void>& source) {
    const std::lock_guard lock(mutex_);
    const auto entry = std::ranges::find(entries_, name, &Entry::name);
    return entry != entries_.end() && entry->source.lock() == source &&
           static_cast<Lazy<std::unique_ptr<T>>*>(entry->value.get())->isMade();
  }

  size_t bytes() {
    const std::lock_guard lock(mutex_);
    size_t total = 0;
    for (const Entry& entry : entries_) total += entry.bytes();
    return total;
  }

 private:
  static constexpr size_t kMostEntries = 32;

  struct Entry {
    std::string name;
    std::weak_ptr<const void> source;
    std::shared_ptr<void> value;
    std::function<size_t()> bytes;
  };

  std::mutex mutex_;
  std::vector<Entry> entries_;
};

}  // namespace nbnn
