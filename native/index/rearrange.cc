#include "index/rearrange.h"

namespace nbnn {

Matrix rearranged(Matrix matrix, std::span<const uint32_t> rows, const Job& job) {
  // The rows that are left out go on taking memory.
  const size_t count = matrix.count(), stride = matrix.stride();
  if (!matrix.region().isSoleHolder() || rows.size() < count - count / 32)
    return matrix.gather(rows, job);

  std::vector<uint32_t> sources(rows.begin(), rows.end());
  Bitmap taken(count);
  for (const uint32_t row : rows) taken.add(row);
  taken.complement(count).forEach([&](uint32_t row) { sources.push_back(row); });
  std::vector<uint8_t> held(stride);
  for (uint32_t first = 0; first < count; ++first) {
    if (sources[first] == first) continue;
    std::copy_n(matrix[first], stride, held.begin());
    for (uint32_t place = first; sources[place] != place;) {
      job.throwIfCancelled();
      const uint32_t source = std::exchange(sources[place], place);
      std::copy_n(source == first ? held.data() : matrix[source], stride, matrix.writable(place));
      place = source;
    }
  }
  return matrix.slice(0, rows.size());
}

}  // namespace nbnn
