#include "import/source/shared_file.h"

#include <algorithm>
#include <mutex>

namespace nntrainer {

std::shared_ptr<const ModelFile> shared_file(const std::string& path, FileReader read) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, uintptr_t>, std::weak_ptr<const ModelFile>> in_use;
  const std::lock_guard lock(mutex);
  std::erase_if(in_use, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<const ModelFile>& known = in_use[{path, reinterpret_cast<uintptr_t>(read)}];
  std::shared_ptr<const ModelFile> file = known.lock();
  if (file && std::ranges::all_of(file->sources, &InputFile::is_current)) return file;
  const InputFile opened(path);
  try {
    known = file = std::make_shared<ModelFile>(read(opened));
  } catch (const Error& error) {
    throw error.at(path);
  }
  return file;
}

}  // namespace nntrainer
