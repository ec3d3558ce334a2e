#include "store/row_store.h"

namespace nbnn {
namespace {

// Small pieces are joined. Larger ones are not, since a copy would hold the rows twice.
constexpr size_t kMostJoined = 512 << 10, kLongestJoinedTo = 2 << 20;
constexpr size_t kLargestCopy = 64 << 20;
constexpr size_t kLeastOffloaded = 256 << 10;

bool isSameCodec(const RowStore::Codec& a, const RowStore::Codec& b) {
  return a == b || (a && b && *a == *b);
}

}  // namespace

RowStore::RowStore(const Space& space, const Matrix& stored, const Codec& codec) : space_(space) {
  push(stored, codec);
}

// Each run of pieces with one codec is a section.
RowStore::RowStore(const Space& space, const Sections& sections) : space_(space) {
  for (size_t number = 0;; ++number) {
    const Sections run = sections.nested(std::to_string(number));
    if (!run.has("values")) return;
    requireIntact(!run.has("bits") || space.type == ValueType::kFloat32, "storage");
    const Codec codec =
        run.has("bits") ? std::make_shared<RowCodec>(space.dimensions, run) : nullptr;
    for (const Region& values : run.pieces("values")) {
      values.expectScatteredReads();
      push({values, codec ? codec->rowBytes() : space.rowBytes()}, codec);
    }
  }
}

void RowStore::save(const Sections& sections) const {
  size_t number = 0;
  for (auto piece = pieces_.begin(); piece != pieces_.end();) {
    const Sections run = sections.nested(std::to_string(number++));
    const Codec& codec = piece->codec;
    Sections::Pieces values;
    for (; piece != pieces_.end() && isSameCodec(piece->codec, codec); ++piece) {
      values.push_back(piece->rows.region());
    }
    run.putPieces("values", std::move(values));
    if (codec) codec->save(run);
  }
}

size_t RowStore::bytes() const {
  size_t total = 0;
  for (const Piece& piece : pieces_) total += piece.rows.region().bytes();
  return total;
}

const uint8_t* RowStore::decoded(const Piece& piece, const uint8_t* stored) const {
  thread_local std::vector<float> values;
  values.resize(space_.dimensions);
  piece.codec->decode(stored, values.data());
  return reinterpret_cast<const uint8_t*>(values.data());
}

void RowStore::push(const Matrix& rows, const Codec& codec) {
  if (rows.count() == 0) return;
  const auto isSmall = [](const Matrix& some, size_t limit) {
    return some.region().bytes() < limit && !some.region().isMapped();
  };
  if (!pieces_.empty() && isSmall(pieces_.back().rows, kLongestJoinedTo) &&
      isSmall(rows, expectsOffload_ ? kMostJoined / 16 : kMostJoined) &&
      isSameCodec(pieces_.back().codec, codec)) {
    pieces_.back().rows = pieces_.back().rows.followedBy(rows);
  } else {
    pieces_.push_back({count_, rows, codec});
  }
  count_ += rows.count();
}

void RowStore::append(const RowStore& more) {
  for (const Piece& piece : more.pieces_) push(piece.rows, piece.codec);
}

Matrix RowStore::gather(std::span<const uint32_t> slots, const Job& job) const {
  Matrix rows(slots.size(), space_.rowBytes());
  parallelRanges(job, slots.size(), 1024, [&](size_t first, size_t end) {
    for (size_t i = first; i < end; ++i)
      std::copy_n((*this)[slots[i]], rows.stride(), rows.writable(i));
  });
  return rows;
}

Matrix RowStore::release(const Job& job) {
  RowStore all = std::exchange(*this, RowStore(space_));
  if (all.pieces_.size() == 1) return all.pieces_[0].rows;
  Matrix rows(all.count_, space_.rowBytes());
  parallelFor(job, all.pieces_.size(), [&](size_t i) {
    const Piece piece = std::move(all.pieces_[i]);
    std::ranges::copy(piece.rows.region().readAll(), rows.writable(piece.first));
  });
  return rows;
}

RowStore RowStore::without(const Bitmap& removed, const Offload& offload, const Job& job) const {
  RowStore rest(space_);
  for (const Piece& piece : pieces_) {
    std::vector<uint32_t> kept;
    for (size_t row = 0; row < piece.rows.count(); ++row) {
      if (!removed.has(piece.first + row)) kept.push_back(row);
    }
    if (kept.size() == piece.rows.count()) {
      rest.push(piece.rows, piece.codec);
      continue;
    }
    parallelRanges(job.serial(), kept.size(), divideUp(kLargestCopy, piece.rows.stride()),
                   [&](size_t first, size_t end) {
                     const RowStore copy(
                         space_, piece.rows.gather({&kept[first], end - first}, job), piece.codec);
                     rest.append(offload ? copy.offloaded(offload) : copy);
                   });
  }
  return rest;
}

RowStore RowStore::viewWithout(const Bitmap& removed) const {
  RowStore view(space_);
  for (const Piece& piece : pieces_) {
    for (size_t first = 0, end = 0; first < piece.rows.count(); first = end + 1) {
      for (end = first; end < piece.rows.count() && !removed.has(piece.first + end);) ++end;
      if (end > first)
        view.pieces_.push_back({view.count_, piece.rows.slice(first, end - first), piece.codec});
      view.count_ += end - first;
    }
  }
  return view;
}

RowStore RowStore::encoded(const Codec& codec, const Job& job) const {
  RowStore result(space_);
  for (const Piece& piece : pieces_) {
    if (piece.codec || !codec) {
      result.push(piece.rows, piece.codec);
    } else {
      result.push(codec->encode(piece.rows, job), codec);
    }
  }
  return result;
}

RowStore RowStore::offloaded(const Offload& offload) const {
  RowStore result(space_);
  for (auto first = pieces_.begin(); first != pieces_.end();) {
    const auto end = std::find_if(first + 1, pieces_.end(), [&](const Piece& piece) {
      return first->rows.region().isMapped() || piece.rows.region().isMapped() ||
             !isSameCodec(piece.codec, first->codec);
    });
    const size_t stride = first->rows.stride(), largest = roundUp(kLargestCopy, stride);
    // Files of a limited size, so that one removal does not rewrite them all.
    Sections::Pieces run;
    size_t bytes = 0;
    const auto flush = [&] {
      if (bytes >= kLeastOffloaded && !run[0].isMapped()) {
        run = {offload(run)};
        run[0].expectScatteredReads();
      }
      for (const Region& values : run) result.push({values, stride}, first->codec);
      run.clear();
      bytes = 0;
    };
    for (auto piece = first; piece != end; ++piece) {
      const Region& values = piece->rows.region();
      for (size_t done = 0; done < values.size();) {
        const size_t taken =
            values.isMapped() ? values.size() : std::min(values.size() - done, largest - bytes);
        run.push_back(values.slice(done, taken));
        done += taken;
        if ((bytes += taken) >= largest) flush();
      }
    }
    flush();
    first = end;
  }
  return result;
}

}  // namespace nbnn
