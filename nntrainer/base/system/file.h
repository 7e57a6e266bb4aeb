#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace nntrainer {

/// "path: cannot <action>: <reason>" for the current `errno`. A wrong path is a
/// `kInvalidParameter`; a failing or full device is `kIo`.
Error errno_error(std::string_view path, std::string_view action);

/// In lower case and with its dot, or empty.
std::string extension_of(std::string_view path);
bool path_exists(const std::string& path);
/// Also of one that is only part of the path of an attached file.
bool is_folder(const std::string& path);
/// The file that a link leads to, even a missing one.
std::string follow_links(const std::string& start);
/// Whether both lead to one file, through any kind of link. It need not exist yet.
bool same_path(const std::string& a, const std::string& b);

/// Closes what it holds.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept;
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// A regular file, or a stretch of one, that any thread may read at any offset. Copies share the
/// open file, and go on seeing the same bytes after its path has been replaced.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  /// Duplicates `descriptor` and never moves its position. A negative `length` runs to the end.
  /// `name` stands in messages, and its extension tells the format.
  InputFile(int descriptor, int64_t offset, int64_t length, std::string name);

  /// Copies the bytes.
  static InputFile in_memory(const void* bytes, int64_t count, std::string name);

  const std::string& name() const { return name_; }
  int64_t size() const { return size_; }
  /// Throws if the file has been written into since it was opened. Renaming another file over its
  /// path does no harm.
  void require_unchanged() const;
  /// Whether both were opened on one file in one state.
  bool is_same(const InputFile& other) const {
    return version_ == other.version_ && start_ == other.start_ && size_ == other.size_;
  }
  /// In seconds since 1970.
  int64_t time_of_change() const { return version_[3]; }
  /// Gives up its own descriptor if `other` is a stretch of the same file.
  void share_descriptor(const InputFile& other);
  /// Whether its name, as a path, still leads to these contents.
  bool is_current() const;

  /// Throws unless all the bytes are there.
  void read(int64_t offset, void* to, int64_t bytes) const;
  std::string text(int64_t offset, int64_t bytes) const;
  /// The whole file. Throws if it is longer than `limit`.
  std::string read_all(int64_t limit) const;
  /// Pages that are read as they are touched, and stay while the pointer or a copy of it lives.
  /// Writing to them changes neither the file nor another mapping.
  std::shared_ptr<std::byte> map(int64_t offset, int64_t bytes) const;

 private:
  void adopt(int descriptor, int64_t length);
  void require_range(int64_t offset, int64_t bytes) const;

  std::string name_;
  std::shared_ptr<Descriptor> descriptor_;
  int64_t start_ = 0;
  int64_t size_ = 0;
  std::array<int64_t, 5> version_{};  // the whole file's identity, size and time of last change
};

/// From now on, whatever reads the path `file.name()` reads `file`, and nothing may write that
/// path. It holds for the whole process.
void attach_file(InputFile file);
/// Whoever has opened the file keeps it.
void detach_file(const std::string& path);
std::optional<InputFile> attached_file(const std::string& path);
bool is_attached(const std::string& path);
/// The files and folders that attaching has put directly into a folder.
std::vector<std::string> attached_names(const std::string& folder);

/// Replaces a file atomically and durably: whenever the process or the power fails, the path holds
/// all of the old bytes or all of the new. Without `commit` nothing changes.
///
/// The bytes go to one locked neighbour, `.NAME.partial`. So a second writer waits for the first,
/// and what a killed writer left is taken over by the next. Where files cannot be locked, each
/// writer has a neighbour of its own. Devices and pipes are written directly.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// The bytes written so far.
  int64_t size() const { return size_; }
  void write(const void* from, int64_t bytes);
  void write(std::string_view text) { write(text.data(), static_cast<int64_t>(text.size())); }
  /// Changes bytes that have been written.
  void overwrite(int64_t offset, std::string_view text);
  void commit();

 private:
  void flush();

  std::string name_;
  std::string target_;   // with links followed
  std::string partial_;  // empty for a device, and once committed
  Descriptor descriptor_;
  std::string buffer_;
  int64_t size_ = 0;
};

void replace_file(const std::string& path, std::string_view text);
/// Throws what writing `path` would throw, short of a full disk, and changes nothing.
void require_writable(const std::string& path);

/// Claims a path against other processes and threads, through a neighbour `.NAME.lock`.
/// The claim ends with the object or the process. Throws if it is taken, which shows only where
/// files can be locked.
class PathClaim {
 public:
  explicit PathClaim(const std::string& path);
  ~PathClaim();
  PathClaim(const PathClaim&) = delete;
  PathClaim& operator=(const PathClaim&) = delete;

 private:
  std::string lock_;
  Descriptor descriptor_;
};

/// Names the folder for temporary files, for the whole process. Without one, that is $TMPDIR or
/// /tmp. Throws if no file can be made there.
void set_scratch_folder(const std::string& folder);

/// A new temporary file that only this user can read. Its name goes with the object.
class TemporaryFile {
 public:
  TemporaryFile(const void* bytes, int64_t count);
  ~TemporaryFile();
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// Bytes that are appended once and read many times, such as decoded samples. Past `kMemoryBytes`
/// they move to a temporary file without a name, which vanishes with the object or the process.
class Spool {
 public:
  static constexpr int64_t kMemoryBytes = 256 << 10;

  int64_t size() const { return spilled_ + static_cast<int64_t>(tail_.size()); }
  void append(const void* from, int64_t bytes);
  void read(int64_t offset, void* to, int64_t bytes) const;
  /// What it holds, for readers of files. Nothing may be appended afterwards.
  InputFile as_file(std::string name);

 private:
  void spill(const void* from, int64_t bytes);

  std::string folder_;
  Descriptor descriptor_;
  int64_t spilled_ = 0;
  std::vector<char> tail_;
};

}  // namespace nntrainer
