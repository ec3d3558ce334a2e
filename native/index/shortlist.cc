#include "index/shortlist.h"

namespace nbnn {

void Shortlist::takeForGroup(Key key) {
  if (key >= sorted_[capacity_ - 1]) return;
  const auto group = static_cast<Key>((*groupOf_)(slotIn(key)));
  if (group == 0) return;
  pile_.resize(capacity_);
  // It takes the place of its group's key, or else of the last.
  size_t place = std::find(pile_.begin(), pile_.end() - 1, group) - pile_.begin();
  if (key >= sorted_[place]) return;
  for (; place > 0 && key < sorted_[place - 1]; --place) {
    sorted_[place] = sorted_[place - 1];
    pile_[place] = pile_[place - 1];
  }
  sorted_[place] = key;
  pile_[place] = group;
  tighten();
}

void Shortlist::take(Key key, bool mayRepeat) {
  if (groupOf_ != nullptr) return takeForGroup(key);
  pile_.push_back(key);
  if (pile_.size() < size_t{2} * capacity_) return;
  if (mayRepeat) {
    keys();
    return;
  }
  std::nth_element(pile_.begin(), pile_.begin() + capacity_ - 1, pile_.end());
  pile_.resize(capacity_);
  limit_ = rankIn(pile_.back());
}

std::span<const Key> Shortlist::keys() {
  if (sorted_ != nullptr) return {sorted_, std::lower_bound(sorted_, sorted_ + capacity_, kNoKey)};
  std::sort(pile_.begin(), pile_.end());
  pile_.erase(std::unique(pile_.begin(), pile_.end()), pile_.end());
  if (pile_.size() >= capacity_) {
    pile_.resize(capacity_);
    limit_ = rankIn(pile_.back());
  }
  return pile_;
}

}  // namespace nbnn
