#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/system/descriptor.h"
#include "base/system/process.h"

namespace nntrainer {
namespace {

constexpr std::string_view kHoldTemporary =
    "hold temporary data (TMPDIR, or an app's scratch folder, names the place for that)";

std::string& named_folder() {
  static std::string folder;
  return folder;
}

std::string temporary_folder() {
  const std::lock_guard lock(process_mutex());
  if (!named_folder().empty()) return named_folder();
  const char* named = std::getenv("TMPDIR");
  return named != nullptr && *named != '\0' ? named : "/tmp";
}

Descriptor create_temporary(const std::string& folder, std::string& path) {
  path = folder + "/nntrainer-XXXXXX";
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file) throw errno_error(folder, kHoldTemporary);
  return file;
}

}  // namespace

void set_scratch_folder(const std::string& folder) {
  std::string whole;
  if (!folder.empty()) {
    std::string probe;
    create_temporary(folder, probe);
    unlink(probe.c_str());
    std::error_code ignored;
    whole = std::filesystem::absolute(folder, ignored);
  }
  const std::lock_guard lock(process_mutex());
  named_folder() = whole;
}

TemporaryFile::TemporaryFile(const void* bytes, int64_t count) {
  const std::string folder = temporary_folder();
  const Descriptor file = create_temporary(folder, path_);
  try {
    write_fully(file.get(), 0, bytes, count, folder, kHoldTemporary);
  } catch (const Error&) {
    unlink(path_.c_str());
    throw;
  }
}

TemporaryFile::~TemporaryFile() { unlink(path_.c_str()); }

void Spool::append(const void* from, int64_t bytes) {
  if (static_cast<int64_t>(tail_.size()) + bytes <= kMemoryBytes) {
    const char* first = static_cast<const char*>(from);
    tail_.insert(tail_.end(), first, first + bytes);
    return;
  }
  spill(tail_.data(), static_cast<int64_t>(tail_.size()));
  tail_.clear();
  spill(from, bytes);
}

void Spool::spill(const void* from, int64_t bytes) {
  if (!descriptor_) {
    std::string path;
    folder_ = temporary_folder();
    descriptor_ = create_temporary(folder_, path);
    unlink(path.c_str());
  }
  write_fully(descriptor_.get(), spilled_, from, bytes, folder_, kHoldTemporary);
  spilled_ += bytes;
}

InputFile Spool::as_file(std::string name) {
  spill(tail_.data(), static_cast<int64_t>(tail_.size()));
  tail_.clear();
  return {descriptor_.get(), 0, spilled_, std::move(name)};
}

void Spool::read(int64_t offset, void* to, int64_t bytes) const {
  ensure(offset >= 0 && bytes <= size() - offset, "a spool is read within what was appended");
  const int64_t from_file = std::clamp<int64_t>(spilled_ - offset, 0, bytes);
  read_fully(descriptor_.get(), offset, to, from_file, folder_);
  if (from_file == bytes) return;
  std::copy_n(tail_.data() + (offset + from_file - spilled_), bytes - from_file,
              static_cast<char*>(to) + from_file);
}

}  // namespace nntrainer
