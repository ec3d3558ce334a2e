// Lets the event loop cut in while every core is busy with our work.
#pragma once

#include <cstdint>

namespace nbnn {

// While it lives, the calling thread and those that it starts ask for long time slices. Their share
// of the processor stays the same, but since Linux 6.12 a thread with an ordinary slice displaces
// them as soon as it wakes, where it would otherwise wait some 4 ms. Elsewhere it does nothing.
class LongSlices {
 public:
  LongSlices();
  ~LongSlices();
  LongSlices(const LongSlices&) = delete;
  LongSlices& operator=(const LongSlices&) = delete;

 private:
  uint64_t previous_ = 0;
};

}  // namespace nbnn
