#include "base/system/file.h"

#include <fcntl.h>
#include <linux/memfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>

namespace nntrainer {
namespace {

namespace fs = std::filesystem;

static_assert(sizeof(off_t) == 8, "build with _FILE_OFFSET_BITS=64");

constexpr int64_t kLargestTransfer = 1 << 30;
constexpr int64_t kWriteBufferBytes = 64 << 10;
constexpr int kLinkLimit = 40;

struct Attachments {
  std::mutex mutex;
  std::vector<std::pair<std::string, InputFile>> files;  // by `spelt_out` path
};

Attachments& attachments() {
  static Attachments all;
  return all;
}

std::string spelt_out(const std::string& path) {
  std::error_code ignored;
  return fs::absolute(path, ignored).lexically_normal();
}

std::optional<InputFile> attached(const std::string& path) {
  const std::lock_guard lock(attachments().mutex);
  for (const auto& [place, file] : attachments().files) {
    if (place == spelt_out(path)) return file;
  }
  return std::nullopt;
}

template <typename Call>
auto uninterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

void read_fully(int descriptor, int64_t offset, void* to, int64_t bytes, std::string_view name) {
  for (int64_t done = 0; done < bytes;) {
    const ssize_t count = uninterrupted([&] {
      return pread(descriptor, static_cast<char*>(to) + done,
                   std::min(bytes - done, kLargestTransfer), offset + done);
    });
    if (count < 0) throw errno_error(name, "read");
    if (count == 0) throw Error(Code::kIo, "the file shrank while it was being read").at(name);
    done += count;
  }
}

/// A negative `offset` writes at the descriptor's position.
void write_fully(int descriptor, int64_t offset, const void* from, int64_t bytes,
                 std::string_view name, std::string_view action = "write") {
  for (int64_t done = 0; done < bytes;) {
    const char* next = static_cast<const char*>(from) + done;
    const size_t wanted = std::min(bytes - done, kLargestTransfer);
    const ssize_t count = uninterrupted([&] {
      return offset < 0 ? write(descriptor, next, wanted)
                        : pwrite(descriptor, next, wanted, offset + done);
    });
    if (count < 0) throw errno_error(name, action);
    done += count;
  }
}

/// Replacing a link would cut it, so the file that it points to is replaced, even a missing one.
fs::path follow_links(fs::path path) {
  std::error_code error;
  for (int depth = 0; depth < kLinkLimit && fs::is_symlink(path, error); ++depth)
    path = path.parent_path() / fs::read_symlink(path, error);
  return path;
}

std::string neighbour(const fs::path& path, std::string_view suffix) {
  constexpr size_t kLongestStem = 240;  // leaves room for the suffix in a name of 255 bytes
  return path.parent_path() / cat(".", path.filename().string().substr(0, kLongestStem), suffix);
}

/// Creates or opens `path` and locks it. Gives no descriptor if `LOCK_NB` finds it taken.
Descriptor open_locked(const std::string& path, int lock, std::string_view name) {
  for (;;) {
    Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
    if (!file) throw errno_error(name, "write");
    if (uninterrupted([&] { return flock(file.get(), lock); }) != 0) {
      if (errno == EWOULDBLOCK) return Descriptor();
      throw errno_error(name, "lock");
    }
    // The last holder may have renamed or removed this file while we waited.
    struct stat held{};
    struct stat named{};
    if (fstat(file.get(), &held) != 0) throw errno_error(name, "write");
    if (lstat(path.c_str(), &named) == 0 && held.st_dev == named.st_dev &&
        held.st_ino == named.st_ino) {
      return file;
    }
  }
}

void sync_folder(const fs::path& file, std::string_view name) {
  const fs::path folder = file.has_parent_path() ? file.parent_path() : ".";
  const Descriptor descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some folders can be written but not opened, and some file systems cannot sync one.
  if (descriptor && fsync(descriptor.get()) != 0 && errno != EINVAL)
    throw errno_error(name, "write");
}

constexpr std::string_view kHoldTemporary =
    "hold temporary data (TMPDIR names the folder for that)";

std::string temporary_folder() {
  const char* named = std::getenv("TMPDIR");
  return named != nullptr && *named != '\0' ? named : "/tmp";
}

Descriptor create_temporary(const std::string& folder, std::string& path) {
  path = folder + "/nntrainer-XXXXXX";
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (!file) throw errno_error(folder, kHoldTemporary);
  return file;
}

std::array<int64_t, 5> version_of(const struct stat& status) {
  return {static_cast<int64_t>(status.st_dev), static_cast<int64_t>(status.st_ino), status.st_size,
          status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

Code code_of(int number) {
  switch (number) {
    case EACCES:
    case EPERM:
    case EROFS:
      return Code::kPermissionDenied;
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case ENAMETOOLONG:
    case ELOOP:
    case EBADF:
      return Code::kInvalidParameter;
    case ENOMEM:
      return Code::kOutOfMemory;
    default:
      return Code::kIo;
  }
}

}  // namespace

Error errno_error(std::string_view path, std::string_view action) {
  const int number = errno;
  return Error(code_of(number), "cannot ", action, ": ", std::generic_category().message(number))
      .at(path);
}

std::string extension_of(std::string_view path) {
  return lower_case(fs::path(path).extension().string());
}

bool path_exists(const std::string& path) {
  // A path that cannot be examined counts, so that the caller goes on to report why.
  return is_attached(path) || access(path.c_str(), F_OK) == 0 ||
         (errno != ENOENT && errno != ENOTDIR);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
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

Descriptor::Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

InputFile::InputFile(const std::string& path) : name_(path) {
  if (const std::optional<InputFile> file = attached(path)) {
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

bool InputFile::is_current() const {
  struct stat status{};
  if (const std::optional<InputFile> file = attached(name_))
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

void attach_file(const InputFile& file) {
  if (file.name().empty()) throw invalid("the path to attach a file to is empty");
  detach_file(file.name());
  const std::lock_guard lock(attachments().mutex);
  attachments().files.emplace_back(spelt_out(file.name()), file);
}

void detach_file(const std::string& path) {
  const std::lock_guard lock(attachments().mutex);
  std::erase_if(attachments().files,
                [&](const auto& entry) { return entry.first == spelt_out(path); });
}

bool is_attached(const std::string& path) { return attached(path).has_value(); }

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
  target_ = follow_links(name_);
  partial_ = neighbour(target_, ".partial");
  descriptor_ = open_locked(partial_, LOCK_EX, name_);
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

PathClaim::PathClaim(const std::string& path)
    : lock_(neighbour(follow_links(path), ".lock")),
      descriptor_(open_locked(lock_, LOCK_EX | LOCK_NB, path)) {
  if (!descriptor_)
    throw Error(Code::kIo, "another run is using this file; wait for it or name another").at(path);
}

PathClaim::~PathClaim() { unlink(lock_.c_str()); }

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
