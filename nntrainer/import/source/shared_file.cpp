#include "import/source/shared_file.h"

#include <algorithm>

#include "base/system/process.h"

namespace nntrainer {

std::shared_ptr<const ModelFile> shared_file(const std::string& path, FileReader read) {
  static std::map<std::pair<std::string, uintptr_t>, std::weak_ptr<const ModelFile>> in_use;
  const std::pair key(path, reinterpret_cast<uintptr_t>(read));
  std::unique_lock lock(process_mutex());
  std::erase_if(in_use, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const ModelFile> file = in_use[key].lock();
  lock.unlock();
  if (file && std::ranges::all_of(file->sources, &InputFile::is_current)) return file;
  const InputFile opened(path);
  try {
    file = std::make_shared<ModelFile>(read(opened));
  } catch (const Error& error) {
    throw error.at(path);
  }
  lock.lock();
  in_use[key] = file;
  return file;
}

}  // namespace nntrainer
