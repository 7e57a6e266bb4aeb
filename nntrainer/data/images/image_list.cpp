#include "data/images/image_list.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>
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
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (is_clutter(name)) continue;
    text.append(name.c_str(), static_cast<int64_t>(name.size()) + 1);
    ++count;
  }
  if (error) throw Error(Code::kIo, "cannot list: ", error.message());
  const int64_t bytes = count * int64_t{sizeof(const char*)} + text.size();
  require_memory(held + bytes, memory_limit, "sorting the names of its files");
  const Pages pages(bytes);
  const std::span names(pages.as<const char*>(), count);
  char* next = pages.as<char>() + names.size_bytes();
  text.read(0, next, text.size());
  for (const char*& name : names) name = std::exchange(next, next + std::strlen(next) + 1);
  std::sort(names.begin(), names.end(),
            [](const char* a, const char* b) { return std::strcmp(a, b) < 0; });
  return {pages, names, held + bytes};
}

struct Walk {
  int64_t memory_limit;
  const ImageVisitor& visit;

  void enter(const std::string& folder, const std::string& class_name, int depth,
             int64_t held) const {
    static const std::set<std::string> kUnread = {".avif", ".bmp", ".gif", ".heic", ".heif",
                                                  ".pgm",  ".ppm", ".tif", ".tiff", ".webp"};
    try {
      if (depth > kDepthLimit) throw invalid("folders are nested more than ", kDepthLimit, " deep");
      const SortedNames sorted = names_in(folder, held, memory_limit);
      for (const char* name : sorted.names) {
        const std::string path = fs::path(folder) / name;
        if (is_folder(path)) {
          enter(path, depth == 0 ? name : class_name, depth + 1, sorted.held);
        } else if (is_image_name(name)) {
          visit(path, class_name);
        } else if (kUnread.contains(extension_of(name))) {
          throw invalid("only PNG and JPEG are read; convert or remove it").at(path);
        }
      }
    } catch (const Error& error) {
      throw error.at(folder);
    }
  }
};

}  // namespace

void list_images(const std::string& path, int64_t memory_limit, const ImageVisitor& visit) {
  is_folder(path) ? Walk{memory_limit, visit}.enter(path, "", 0, 0) : visit(path, "");
}

}  // namespace nntrainer
