#pragma once

#include <cstdlib>
#include <filesystem>

#include "base/system/file.h"

namespace nntrainer::test {

/// A new folder that is removed with the object.
class ScratchFolder {
 public:
  ScratchFolder() : path_(std::filesystem::temp_directory_path() / "nntrainer-XXXXXX") {
    ensure(mkdtemp(path_.data()) != nullptr, "a temporary folder can be made");
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::string path(std::string_view name) const { return cat(path_, "/", name); }
  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view bytes) const {
    replace_file(path(name), bytes);
    return path(name);
  }

 private:
  std::string path_;
};

inline std::string file_bytes(const std::string& path) {
  const InputFile file(path);
  return file.text(0, file.size());
}

}  // namespace nntrainer::test
