#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/buffer.h"

namespace nbnn {

// The arrays of an index by name, as they are saved. Copies see the same arrays.
class Sections {
 public:
  // An array may be held in several pieces, which a file joins.
  using Pieces = std::vector<Region>;
  using Map = std::map<std::string, Pieces>;

  Map& all() const { return *map_; }

  Sections nested(const std::string& name) const { return prefixed(name + "/"); }
  Sections prefixed(const std::string& prefix) const {
    Sections inner = *this;
    inner.prefix_ += prefix;
    return inner;
  }

  bool has(const char* name) const { return map_->contains(prefix_ + name); }

  void putPieces(const char* name, Pieces pieces) const {
    (*map_)[prefix_ + name] = std::move(pieces);
  }

  const Pieces& pieces(const char* name) const {
    requireIntact(has(name), "list of sections");
    return map_->at(prefix_ + name);
  }

  // An empty array is left out, since every section takes a page.
  template <typename T>
  void put(const char* name, const Buffer<T>& values) const {
    if (!values.empty()) putPieces(name, {values.template as<uint8_t>()});
  }

  template <typename T = uint8_t>
  Buffer<T> get(const char* name) const {
    if (!has(name)) return {};
    Region joined;
    for (const Region& piece : pieces(name)) {
      joined = joined.empty() ? piece : joined.followedBy(piece.readAll());
    }
    return joined.as<T>();
  }

  template <typename T>
  void putValue(const char* name, const T& value) const {
    put(name, Buffer<T>({&value, 1}));
  }

  template <typename T>
  T getValue(const char* name) const {
    const Buffer<T> values = get<T>(name);
    requireIntact(values.size() == 1, name);
    return values.readAll()[0];
  }

 private:
  std::shared_ptr<Map> map_ = std::make_shared<Map>();
  std::string prefix_;
};

}  // namespace nbnn
