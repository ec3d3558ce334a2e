#include "collection/log.h"

#include <thread>

namespace nbnn {
namespace {

// Overwriting zeros syncs about twice as fast as lengthening a file, which also writes its size.
// Longer stretches of them would hold up the write that makes them.
constexpr size_t kLeastReserved = 64 << 10, kMostReserved = 512 << 10;

}  // namespace

Log::Log(std::string path, uint64_t number, File::Mode mode)
    : path_(std::move(path)), number_(number), file_(std::make_unique<File>(path_, mode)) {}

Log::Log(std::string path, uint64_t number) : Log(std::move(path), number, File::Mode::kRead) {}

std::unique_ptr<Log> Log::create(std::string path, uint64_t number) {
  std::unique_ptr<Log> log(new Log(std::move(path), number, File::Mode::kUpdate));
  log->noteSynced();
  log->cutRest();
  return log;
}

uint64_t Log::checksumAt(size_t offset, ByteSpan bytes) const {
  return checksum(bytes, std::rotl(number_, 32) ^ offset);
}

Log::Frame Log::frameAt(size_t offset) const {
  Frame frame{};
  file_->read(offset, {reinterpret_cast<uint8_t*>(&frame), sizeof frame});
  return frame;
}

std::optional<ByteVector> Log::readRecord() {
  const Frame frame = frameAt(end_);
  const size_t start = end_ + sizeof frame, size = file_->size();
  if (start > size || frame.length > size - start) return {};
  ByteVector record(frame.length);
  file_->read(start, record);
  if (checksumAt(end_, record) != frame.checksum) return {};
  end_ = start + record.size();
  lastRead_ = frame;
  return record;
}

// The first frame has no record: its length is that of the synced part of the log.
size_t Log::syncedBytes() const {
  // A read may overlap the writer's update.
  for (int tries = 0; tries < 20; ++tries) {
    const Frame head = frameAt(0);
    if (head.checksum == checksumAt(head.length, {})) return head.length;
    std::this_thread::sleep_for(std::chrono::microseconds(50 * tries));
  }
  throw damaged(path_, "its head fails its checksum");
}

// This reaches the disk with the next sync, so it never claims more than is there.
void Log::noteSynced() {
  const Frame head{end_, checksumAt(end_, {})};
  file_->write(0, {reinterpret_cast<const uint8_t*>(&head), sizeof head});
}

std::optional<ByteVector> Log::next() {
  std::optional<ByteVector> record = readRecord();
  if (record || syncedBytes() <= end_) return record;
  // The writer may have finished it since.
  record = readRecord();
  if (record) return record;
  throw damaged(path_,
                "the record at byte " + std::to_string(end_) + " is missing or fails its checksum");
}

bool Log::hasLastRecord() const {
  return !lastRead_ || frameAt(end_ - lastRead_->length - sizeof(Frame)) == *lastRead_;
}

void Log::startAppending() {
  file_ = std::make_unique<File>(path_, File::Mode::kUpdate);
  cutRest();
  noteSynced();
}

void Log::cutRest() {
  hasRest_ = true;
  file_->resize(end_);
  file_->sync();
  reserved_ = end_;
  hasRest_ = false;
}

void Log::reserve(size_t end) {
  if (end <= reserved_) return;
  reserved_ = end + std::clamp(end, kLeastReserved, kMostReserved);
  try {
    file_->write(end, ByteVector(reserved_ - end));
  } catch (const Error&) {
    // The disk is nearly full, but the record fits.
    file_->resize(reserved_ = end);
  }
}

void Log::append(ByteSpan record) {
  if (hasRest_) cutRest();
  ByteVector bytes;
  bytes.reserve(sizeof(Frame) + record.size());
  appendPlain(bytes, Frame{record.size(), checksumAt(end_, record)});
  appendBytes(bytes, record);
  try {
    file_->write(end_, bytes);
    reserve(end_ + bytes.size());
    file_->sync();
  } catch (...) {
    // The write is reported as failed, so it must not come back.
    cutRest();
    throw;
  }
  end_ += bytes.size();
  try {
    noteSynced();
  } catch (const Error&) {
    // The record stands without it.
  }
}

}  // namespace nbnn
