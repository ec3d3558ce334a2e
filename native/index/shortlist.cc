#include "index/shortlist.h"

namespace nbnn {

void Shortlist::pile(Key key, bool mayRepeat) {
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
