#pragma once

#include <functional>

#include "store/row_codec.h"

namespace nbnn {

// Moves bytes out of memory, and returns them mapped.
using Offload = std::function<Region(const Sections::Pieces&)>;

// The values that re-ranking reads. They are most of an index, so they are held in pieces that
// segments share. A piece keeps its codec for good, and no value is rounded twice.
class RowStore {
 public:
  using Codec = std::shared_ptr<const RowCodec>;

  explicit RowStore(const Space& space) : space_(space) {}
  // `stored` is in the form of `codec`, if there is one.
  RowStore(const Space& space, const Matrix& stored, const Codec& codec = nullptr);
  RowStore(const Space& space, const Sections& sections);

  const Space& space() const { return space_; }
  size_t count() const { return count_; }
  size_t bytes() const;

  // What was decoded lasts until the thread's next call.
  const uint8_t* operator[](size_t slot) const {
    const Piece& piece = pieceOf(slot);
    const uint8_t* stored = piece.rows[slot - piece.first];
    return piece.codec ? decoded(piece, stored) : stored;
  }

  void prefetch(size_t slot) const {
    const Piece& piece = pieceOf(slot);
    piece.rows.prefetch(slot - piece.first);
  }

  // Where a plain row lies, for the caller to fetch bit by bit. One with a codec is fetched here.
  const uint8_t* upcoming(size_t slot) const {
    const Piece& piece = pieceOf(slot);
    if (!piece.codec)
      return piece.rows.region().address((slot - piece.first) * piece.rows.stride());
    piece.rows.prefetch(slot - piece.first);
    return nullptr;
  }

  Matrix gather(std::span<const uint32_t> slots, const Job& job) const;

  // Gives up all the rows, which have no codec, in one matrix. Each piece goes once it is copied.
  Matrix release(const Job& job);

  // Small pieces are copied into one.
  void append(const RowStore& more);
  // The rows will soon leave memory, so only the smallest pieces are worth copying.
  void expectOffload() { expectsOffload_ = true; }

  // With `offload`, the copy never takes much memory at a time.
  RowStore without(const Bitmap& removed, const Offload& offload, const Job& job) const;

  // The same with no copy, so it keeps the memory of all the rows. For saving.
  RowStore viewWithout(const Bitmap& removed) const;

  // With the rows that have no codec in the form of `codec`.
  RowStore encoded(const Codec& codec, const Job& job) const;

  // With all but a few rows out of memory.
  RowStore offloaded(const Offload& offload) const;

  void save(const Sections& sections) const;

 private:
  struct Piece {
    size_t first;
    Matrix rows;
    Codec codec;
  };

  const Piece& pieceOf(size_t slot) const {
    if (pieces_.size() == 1) return pieces_[0];
    return *(std::ranges::upper_bound(pieces_, slot, {}, &Piece::first) - 1);
  }

  const uint8_t* decoded(const Piece& piece, const uint8_t* stored) const;
  void push(const Matrix& rows, const Codec& codec);

  Space space_;
  std::vector<Piece> pieces_;
  size_t count_ = 0;
  bool expectsOffload_ = false;
};

}  // namespace nbnn
