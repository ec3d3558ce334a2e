#pragma once

#include <list>
#include <map>
#include <mutex>
#include <unordered_map>

#include "query/selection.h"
#include "query/where.h"

namespace nbnn {

// The metadata of one segment as it was built: one document for each run of slots that share it.
class Documents {
 public:
  class Builder {
   public:
    void add(std::string_view document, size_t slots);
    std::shared_ptr<const Documents> finish() const;

   private:
    Blobs::Builder blobs_;
    std::vector<uint32_t> runEnds_;
  };

  Documents(Blobs blobs, Buffer<uint32_t> runEnds);

  const Blobs& blobs() const { return blobs_; }
  size_t slotCount() const { return runEnds_.empty() ? 0 : *runEnds_.read(runEnds_.size() - 1, 1); }
  size_t bytes() const { return blobs_.bytes() + runEnds_.bytes(); }

  size_t runOf(size_t slot) const;
  std::pair<uint32_t, uint32_t> slotsOf(size_t run) const;

  // It is built when it is first asked for.
  std::shared_ptr<const Column> column(std::string_view key) const;
  std::vector<std::string> columnKeys() const;

  Bitmap matchingSlots(const Where& where) const;

  std::shared_ptr<const Documents> followedBy(const Documents& more) const;
  void save(const Sections& sections) const;

 private:
  bool hasColumns() const;

  Blobs blobs_;
  Buffer<uint32_t> runEnds_;
  bool isGrowing_ = false;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::shared_ptr<const Lazy<Column>>, std::less<>> columns_;
};

// Those documents, and the ones that have replaced some since.
class Metadata {
 public:
  explicit Metadata(std::shared_ptr<const Documents> documents, Blobs edits = {},
                    Buffer<uint32_t> editedSlots = {})
      : documents_(std::move(documents)),
        edits_(std::move(edits)),
        editedSlots_(std::move(editedSlots)) {}

  static std::shared_ptr<const Metadata> load(const Sections& sections, size_t size);

  const Documents& documents() const { return *documents_; }
  const std::shared_ptr<const Documents>& sharedDocuments() const { return documents_; }
  // In the order made.
  const Blobs& edits() const { return edits_; }
  std::span<const uint32_t> editedSlots() const { return editedSlots_.readAll(); }
  size_t bytes() const { return documents_->bytes() + edits_.bytes(); }

  std::string_view operator[](size_t slot) const;

  // Adds the documents of the slots that are not `dropped`.
  void copyTo(Documents::Builder& builder, const Bitmap& dropped) const;

  std::shared_ptr<const Metadata> edited(std::span<const uint32_t> slots,
                                         const Blobs& documents) const;
  std::shared_ptr<const Metadata> followedBy(const Documents& more) const;

  // Recent selections are kept, up to about `cacheBytes`. They take no account of removals.
  SelectionPtr select(const Where& where, size_t cacheBytes) const;

  void save(const Sections& sections) const;

 private:
  struct Cached {
    std::string where;
    SelectionPtr selection;
    size_t countedBytes = 0;
  };

  std::shared_ptr<const Documents> documents_;
  Blobs edits_;
  Buffer<uint32_t> editedSlots_;

  mutable std::mutex mutex_;
  mutable std::list<Cached> recent_;  // the latest first
  mutable std::unordered_map<std::string_view, std::list<Cached>::iterator> cached_;
  mutable size_t cachedBytes_ = 0;
};

}  // namespace nbnn
