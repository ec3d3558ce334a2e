// The file system. Paths are UTF-8, and a failure is an Error that names the path.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/buffer.h"

namespace nbnn {

class File {
 public:
  enum class Mode : uint8_t { kRead, kCreate, kUpdate };

  // kCreate refuses a file that exists, and kUpdate makes one that does not. Errors speak of
  // `shownAs`, if that is given.
  File(const std::string& path, Mode mode, const std::string& shownAs = "");
  ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  size_t size() const;
  // Returns how many bytes there were.
  size_t read(size_t offset, std::span<uint8_t> target) const;
  void write(size_t offset, ByteSpan bytes);
  void resize(size_t bytes);
  // Returns once the content would survive a power cut.
  void sync();
  // The system lets go of the lock when the file is closed or the process dies.
  bool tryLock();
  // For reading. The mapping outlives this object.
  std::shared_ptr<uint8_t> map(size_t bytes) const;

 private:
  void check(bool succeeded, const char* action) const;

  std::string name_;
  intptr_t handle_;
};

// Whatever happens, the path holds the old file or all of the new one. `onReplaced` is called
// before the last step that can fail, which makes the new name survive a power cut.
void replaceFile(const std::string& path, const std::function<void(File&)>& write,
                 const std::function<void()>& onReplaced = {});
bool isTemporaryName(const std::string& name);

// Makes the names in a folder survive a power cut, where the system has a way to.
void syncFolder(const std::string& path);

void makeFolder(const std::string& path);
std::vector<std::string> listFolder(const std::string& path);
bool fileExists(const std::string& path);
bool isRegularFile(const std::string& path);
bool tryRemoveFile(const std::string& path);

}  // namespace nbnn
