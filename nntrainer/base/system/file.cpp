#include "base/system/file.h"

#include <fcntl.h>
#include <linux/memfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <limits>
#include <optional>
#include <system_error>
#include <utility>

#include "base/system/descriptor.h"

namespace nntrainer {
namespace {

namespace fs = std::filesystem;

std::array<int64_t, 5> version_of(const struct stat& status) {
  return {static_cast<int64_t>(status.st_dev), static_cast<int64_t>(status.st_ino), status.st_size,
          status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

}  // namespace

std::string extension_of(std::string_view path) {
  return lower_case(fs::path(path).extension().string());
}

bool path_exists(const std::string& path) {
  // A path that cannot be examined counts, so that the caller goes on to report why.
  return is_attached(path) || !attached_names(path).empty() || access(path.c_str(), F_OK) == 0 ||
         (errno != ENOENT && errno != ENOTDIR);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) || !attached_names(path).empty();
}

std::string follow_links(const std::string& start) {
  constexpr int kLinkLimit = 40;
  fs::path path = start;
  std::error_code error;
  for (int depth = 0; depth < kLinkLimit && fs::is_symlink(path, error); ++depth)
    path = path.parent_path() / fs::read_symlink(path, error);
  return path;
}

bool same_path(const std::string& a, const std::string& b) {
  if (std::error_code ignored; fs::equivalent(a, b, ignored)) return true;
  const auto resolved = [](const std::string& path) {
    std::error_code error;
    const fs::path found = fs::weakly_canonical(fs::absolute(follow_links(path), error), error);
    return error ? fs::path(path) : found;
  };
  return resolved(a) == resolved(b);
}

InputFile::InputFile(const std::string& path) : name_(path) {
  if (const std::optional<InputFile> file = attached_file(path)) {
    *this = *file;
    name_ = path;
    return;
  }
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  adopt(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), -1);
}

InputFile::InputFile(int descriptor, int64_t offset, int64_t length, std::string name)
    : name_(std::move(name)), start_(offset) {
  adopt(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), length);
}

InputFile InputFile::in_memory(const void* bytes, int64_t count, std::string name) {
  // Android's C library has memfd_create only from API 30.
  const Descriptor file(static_cast<int>(syscall(SYS_memfd_create, "nntrainer", MFD_CLOEXEC)));
  if (!file) throw errno_error(name, "hold in memory");
  write_fully(file.get(), 0, bytes, count, name, "hold in memory");
  return {file.get(), 0, count, std::move(name)};
}

void InputFile::share_descriptor(const InputFile& other) {
  if (version_ == other.version_) descriptor_ = other.descriptor_;
}

bool InputFile::is_current() const {
  struct stat status{};
  if (const std::optional<InputFile> file = attached_file(name_))
    return is_same(*file) && fstat(descriptor_->get(), &status) == 0 &&
           version_of(status) == version_;
  return stat(name_.c_str(), &status) == 0 && version_of(status) == version_;
}

void InputFile::adopt(int descriptor, int64_t length) {
  if (descriptor < 0) throw errno_error(name_, "open");
  descriptor_ = std::make_shared<Descriptor>(descriptor);
  struct stat status{};
  if (fstat(descriptor, &status) != 0) throw errno_error(name_, "open");
  if (!S_ISREG(status.st_mode)) {
    throw invalid("this is ", S_ISDIR(status.st_mode) ? "a folder" : "a pipe or device",
                  "; name a regular file")
        .at(name_);
  }
  if (start_ < 0 || start_ > status.st_size || length > status.st_size - start_) {
    throw invalid("offset ", start_, " and length ", length, " do not fit in its ", status.st_size,
                  " bytes")
        .at(name_);
  }
  size_ = length < 0 ? status.st_size - start_ : length;
  version_ = version_of(status);
}

void InputFile::require_unchanged() const {
  struct stat status{};
  if (fstat(descriptor_->get(), &status) != 0) throw errno_error(name_, "read");
  if (version_of(status) == version_) return;
  throw Error(Code::kIo, "the file was written into while it was in use; open it again").at(name_);
}

void InputFile::require_range(int64_t offset, int64_t bytes) const {
  if (offset >= 0 && bytes >= 0 && bytes <= size_ - offset) return;
  throw invalid("the file is cut short or damaged: it has ", size_, " bytes, but ", bytes,
                " are needed from byte ", offset)
      .at(name_);
}

void InputFile::read(int64_t offset, void* to, int64_t bytes) const {
  require_range(offset, bytes);
  read_fully(descriptor_->get(), start_ + offset, to, bytes, name_);
}

std::string InputFile::text(int64_t offset, int64_t bytes) const {
  require_range(offset, bytes);
  std::string text(bytes, '\0');
  read(offset, text.data(), bytes);
  return text;
}

std::string InputFile::read_all(int64_t limit) const {
  if (size_ > limit)
    throw invalid("the file has ", size_, " bytes, past the limit of ", limit).at(name_);
  return text(0, size_);
}

std::shared_ptr<std::byte> InputFile::map(int64_t offset, int64_t bytes) const {
  require_range(offset, bytes);
  if (bytes == 0) return nullptr;
  const int64_t lead = (start_ + offset) % sysconf(_SC_PAGESIZE);
  if (bytes > std::numeric_limits<ptrdiff_t>::max() - lead)
    throw Error(Code::kOutOfMemory, "cannot map ", bytes, " bytes").at(name_);
  const size_t length = lead + bytes;
  void* pages = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor_->get(),
                     start_ + offset - lead);
  if (pages == MAP_FAILED) throw errno_error(name_, "map");
  return {static_cast<std::byte*>(pages) + lead,
          [pages, length](const std::byte* /*first*/) { munmap(pages, length); }};
}

}  // namespace nntrainer
