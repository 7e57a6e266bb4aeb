#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "base/system/descriptor.h"

namespace nntrainer {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kWriteBufferBytes = 64 << 10;

std::string neighbour(const fs::path& path, std::string_view suffix) {
  constexpr size_t kLongestStem = 232;  // leaves room for the suffix in a name of 255 bytes
  return path.parent_path() / cat(".", path.filename().string().substr(0, kLongestStem), suffix);
}

enum class Lock { kHeld, kTaken, kUnsupported };

struct Locked {
  Descriptor file;
  Lock state;
};

/// Android's shared storage has no `flock`, and some file systems have no locks at all.
Lock lock(int descriptor, bool waits, std::string_view name) {
  const auto is_unsupported = [] {
    return errno == ENOSYS || errno == EOPNOTSUPP || errno == ENOLCK || errno == EINVAL;
  };
  int status = uninterrupted([&] { return flock(descriptor, LOCK_EX | (waits ? 0 : LOCK_NB)); });
  if (status != 0 && is_unsupported()) {
    struct flock whole{};
    whole.l_type = F_WRLCK;
    status = uninterrupted(
        [&] { return fcntl(descriptor, waits ? F_OFD_SETLKW : F_OFD_SETLK, &whole); });
  }
  if (status == 0) return Lock::kHeld;
  if (errno == EWOULDBLOCK) return Lock::kTaken;
  if (is_unsupported()) return Lock::kUnsupported;
  throw errno_error(name, "lock");
}

/// Creates or opens `path`, and tries to lock it.
Locked open_locked(const std::string& path, bool waits, std::string_view name) {
  for (;;) {
    Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
    if (!file) throw errno_error(name, "write");
    const Lock state = lock(file.get(), waits, name);
    if (state != Lock::kHeld) return {Descriptor(), state};
    // The last holder may have renamed or removed this file while we waited.
    struct stat held{};
    struct stat named{};
    if (fstat(file.get(), &held) != 0) throw errno_error(name, "write");
    if (lstat(path.c_str(), &named) == 0 && held.st_dev == named.st_dev &&
        held.st_ino == named.st_ino) {
      return {std::move(file), state};
    }
  }
}

/// Adds a number to `path` that no other writer has. `mkstemp` would not heed the umask.
Descriptor create_unique(std::string& path, std::string_view name) {
  const std::string stem = path;
  for (int number = 1;; ++number) {
    path = cat(stem, "-", number);
    Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file) return file;
    if (errno != EEXIST) throw errno_error(name, "write");
  }
}

void sync_folder(const fs::path& file, std::string_view name) {
  const fs::path folder = file.has_parent_path() ? file.parent_path() : ".";
  const Descriptor descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some folders can be written but not opened, and some file systems cannot sync one.
  if (descriptor && fsync(descriptor.get()) != 0 && errno != EINVAL)
    throw errno_error(name, "write");
}

}  // namespace

OutputFile::OutputFile(std::string path) : name_(std::move(path)) {
  if (is_attached(name_))
    throw invalid("an attached file cannot be written; use another path").at(name_);
  if (name_.empty()) throw invalid("the name of the file to write is empty");
  struct stat old{};
  const bool exists = stat(name_.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) throw errno_error(name_, "write");
  if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = Descriptor(open(name_.c_str(), O_WRONLY | O_CLOEXEC));
    if (!descriptor_) throw errno_error(name_, "write");
    return;
  }
  if (exists && access(name_.c_str(), W_OK) != 0) throw errno_error(name_, "write");
  target_ = follow_links(name_);  // replacing a link would cut it
  partial_ = neighbour(target_, ".partial");
  Locked locked = open_locked(partial_, true, name_);
  if (locked.state == Lock::kUnsupported) {
    unlink(partial_.c_str());
    locked.file = create_unique(partial_, name_);
  }
  descriptor_ = std::move(locked.file);
  if (ftruncate(descriptor_.get(), 0) != 0) throw errno_error(name_, "write");
  // File systems without modes refuse this, and then there is no mode to keep.
  if (exists) fchmod(descriptor_.get(), (old.st_mode & 0777) | S_IRUSR | S_IWUSR);
}

OutputFile::~OutputFile() {
  if (!partial_.empty()) unlink(partial_.c_str());
}

void OutputFile::write(const void* from, int64_t bytes) {
  if (static_cast<int64_t>(buffer_.size()) + bytes > kWriteBufferBytes) flush();
  if (bytes >= kWriteBufferBytes) {
    write_fully(descriptor_.get(), -1, from, bytes, name_);
  } else if (bytes > 0) {
    buffer_.append(static_cast<const char*>(from), bytes);
  }
  size_ += bytes;
}

void OutputFile::overwrite(int64_t offset, std::string_view text) {
  flush();
  write_fully(descriptor_.get(), offset, text.data(), static_cast<int64_t>(text.size()), name_);
}

void OutputFile::flush() {
  write_fully(descriptor_.get(), -1, buffer_.data(), static_cast<int64_t>(buffer_.size()), name_);
  buffer_.clear();
}

void OutputFile::commit() {
  flush();
  if (partial_.empty()) return;
  if (fsync(descriptor_.get()) != 0 || std::rename(partial_.c_str(), target_.c_str()) != 0)
    throw errno_error(name_, "write");
  partial_.clear();
  descriptor_ = Descriptor();
  sync_folder(target_, name_);
}

void replace_file(const std::string& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

void require_writable(const std::string& path) {
  std::error_code error;
  if (fs::is_fifo(path, error)) return;  // opening and closing it would end its reader
  const OutputFile probe(path);
}

PathClaim::PathClaim(const std::string& path) : lock_(neighbour(follow_links(path), ".lock")) {
  Locked locked = open_locked(lock_, false, path);
  descriptor_ = std::move(locked.file);
  if (locked.state == Lock::kTaken)
    throw Error(Code::kIo, "another run is using this file; wait for it or name another").at(path);
}

PathClaim::~PathClaim() { unlink(lock_.c_str()); }

}  // namespace nntrainer
