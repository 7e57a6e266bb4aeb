#include "data/preprocessing/folder_walk.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <span>
#include <utility>

#include "base/system/file.h"
#include "base/system/pages.h"
#include "data/preprocessing/reader_memory.h"
#include "data/recognition/file_kinds.h"

namespace nntrainer {
namespace {

namespace fs = std::filesystem;

constexpr int kDepthLimit = 16;

bool is_clutter(const std::string& name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

struct SortedNames {
  Pages pages;
  std::span<const char*> names;
  int64_t held;  // bytes, with those of the folders around this one
};

/// The names go through a spool, so that their size is known before they are held.
SortedNames names_in(const std::string& folder, int64_t held, int64_t memory_limit) {
  Spool text;
  int64_t count = 0;
  const auto add = [&](const std::string& name) {
    if (is_clutter(name)) return;
    text.append(name.c_str(), static_cast<int64_t>(name.size()) + 1);
    ++count;
  };
  for (const std::string& name : attached_names(folder)) add(name);
  const bool has_attached = count > 0;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    add(entry->path().filename());
  }
  if (error && !(has_attached && error == std::errc::no_such_file_or_directory))
    throw Error(Code::kIo, "cannot list: ", error.message());
  const int64_t bytes = count * int64_t{sizeof(const char*)} + text.size();
  require_memory(held + bytes, memory_limit, "sorting the names of its files");
  const Pages pages(bytes);
  const std::span names(pages.as<const char*>(), count);
  char* next = pages.as<char>() + names.size_bytes();
  text.read(0, next, text.size());
  for (const char*& name : names) name = std::exchange(next, next + std::strlen(next) + 1);
  std::sort(names.begin(), names.end(),
            [](const char* a, const char* b) { return std::strcmp(a, b) < 0; });
  // A name may be both attached and on the disk.
  const auto repeated = std::ranges::unique(
      names, [](const char* a, const char* b) { return std::strcmp(a, b) == 0; });
  return {pages, names.first(names.size() - repeated.size()), held + bytes};
}

struct Walk {
  int64_t memory_limit;
  const FileVisitor& visit;

  void enter(const std::string& folder, const std::string& class_name, int depth,
             int64_t held) const {
    try {
      if (depth > kDepthLimit) throw invalid("folders are nested more than ", kDepthLimit, " deep");
      const SortedNames sorted = names_in(folder, held, memory_limit);
      for (const char* name : sorted.names) {
        const std::string path = fs::path(folder) / name;
        if (is_folder(path)) {
          enter(path, depth == 0 ? name : class_name, depth + 1, sorted.held);
        } else {
          visit(path, class_name);
        }
      }
    } catch (const Error& error) {
      throw error.at(folder);
    }
  }
};

}  // namespace

void list_files(const std::string& path, int64_t memory_limit, const FileVisitor& visit) {
  is_folder(path) ? Walk{memory_limit, visit}.enter(path, "", 0, 0) : visit(path, "");
}

FileKind usual_kind(const std::string& folder, int64_t memory_limit) {
  std::array<int64_t, 4> counts{};
  list_files(folder, memory_limit, [&](const std::string& file, const std::string&) {
    // Photos often come with a .txt file each.
    counts[static_cast<size_t>(kind_of(file))] += extension_of(file) == ".txt" ? 1 : 1 << 20;
  });
  return static_cast<FileKind>(std::max_element(counts.begin() + 1, counts.end()) - counts.begin());
}

void FileSamples::list(const std::vector<std::string>& paths, FileKind kind, bool labelled,
                       int64_t memory_limit) {
  if (labelled) layout_.labels = {{paths.front(), DType::kI64}};
  ClassNumbers classes;
  size_ = 0;
  const FileVisitor add = [&](const std::string& path, const std::string& class_name) {
    if (kind_of(path) != kind) return;
    refuse_unread(path);
    if (labelled && class_name.empty()) {
      throw invalid("the ", kind == FileKind::kImage ? "image" : "sound",
                    " has no class; name a folder that holds one folder for each class")
          .at(path);
    }
    const Record file{paths_.size(), std::ssize(path),
                      labelled ? classes.number_of(class_name) : 0};
    paths_.append(path.data(), file.path_bytes);
    records_.append(&file, sizeof file);
    ++size_;
  };
  for (const std::string& path : paths) list_files(path, memory_limit, add);
  if (size_ == 0) {
    throw invalid("the folder holds no ",
                  kind == FileKind::kImage ? "PNG or JPEG images" : "WAV or FLAC files");
  }
  class_names_ = classes.names();
}

FileSamples::Record FileSamples::record(int64_t index) const {
  Record file{};
  records_.read(index * int64_t{sizeof file}, &file, sizeof file);
  return file;
}

bool FileSamples::read_label(int64_t index, SampleBuffers sample) const {
  if (!layout_.labels.empty()) *static_cast<int64_t*>(sample[1]) = record(index).label;
  return index + 1 < size_;
}

std::string FileSamples::sample_file(int64_t index) const {
  const Record file = record(index);
  std::string path(file.path_bytes, '\0');
  paths_.read(file.path_offset, path.data(), file.path_bytes);
  return path;
}

}  // namespace nntrainer
