// One write: it removes, adds, and then replaces metadata, all or not at all.
#pragma once

#include "collection/state.h"

namespace nbnn {

// Values one after another, in pieces that each hold whole ones.
class ValueList {
 public:
  void append(ByteSpan values) {
    if (!values.empty()) pieces_.emplace_back(values.begin(), values.end());
  }

  void extendLast(ByteSpan values) {
    pieces_.empty() ? append(values) : appendBytes(pieces_.back(), values);
  }

  bool empty() const { return pieces_.empty(); }
  const std::vector<ByteVector>& pieces() const { return pieces_; }

  template <typename Use>
  void forEach(Use use) const {
    for (const ByteVector& piece : pieces_) {
      for (ByteReader reader(piece); !reader.atEnd();) use(readValue(reader));
    }
  }

  template <typename Use>
  void forEachPair(Use use) const {
    for (const ByteVector& piece : pieces_) {
      for (ByteReader reader(piece); !reader.atEnd();) {
        const Value first = readValue(reader);
        use(first, readValue(reader));
      }
    }
  }

 private:
  std::vector<ByteVector> pieces_;
};

struct Change {
  enum List : uint8_t {
    kRemovedIds,
    kRemovedWhere,
    kIds,       // none for default ids
    kMetadata,  // by turns, a number of vectors and their document
    kEdits,     // by turns, an id and its new document
    kListCount
  };

  Matrix rows;
  ValueList lists[kListCount];

  size_t bytes() const;
  void encode(ByteVector& target) const;
  static Change decode(const Space& space, ByteReader& reader);
};

// How many of the first changes do the same as joinUpserts() of them.
size_t countUpserts(std::span<const Change> changes);
Change joinUpserts(std::span<const Change> changes);

struct Outcome {
  size_t removed = 0;
  size_t edited = 0;
  double firstId = 0;  // of default ids
};

// Whether adding so many vectors may build a structure, which takes long.
bool mayBuild(const State& state, size_t count);

// `state` is left in part changed if this throws.
Outcome apply(State& state, const Change& change, const Offload& offload, const Job& job);

}  // namespace nbnn
