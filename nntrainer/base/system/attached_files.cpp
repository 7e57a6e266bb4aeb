#include <filesystem>
#include <map>

#include "base/system/file.h"
#include "base/system/process.h"

namespace nntrainer {
namespace {

/// By `spelt_out` path.
std::map<std::string, InputFile>& attachments() {
  static std::map<std::string, InputFile> all;
  return all;
}

std::string spelt_out(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::absolute(path, ignored).lexically_normal();
}

}  // namespace

void attach_file(InputFile file) {
  if (file.name().empty()) throw invalid("the path to attach a file to is empty");
  const std::string path = spelt_out(file.name());
  const std::lock_guard lock(process_mutex());
  // An APK may hold more assets than a process may have descriptors.
  const auto next = attachments().lower_bound(path);
  if (next != attachments().end()) file.share_descriptor(next->second);
  if (next != attachments().begin()) file.share_descriptor(std::prev(next)->second);
  attachments().insert_or_assign(path, std::move(file));
}

void detach_file(const std::string& path) {
  const std::lock_guard lock(process_mutex());
  attachments().erase(spelt_out(path));
}

std::optional<InputFile> attached_file(const std::string& path) {
  const std::lock_guard lock(process_mutex());
  if (attachments().empty()) return std::nullopt;
  const auto found = attachments().find(spelt_out(path));
  return found != attachments().end() ? std::optional(found->second) : std::nullopt;
}

bool is_attached(const std::string& path) { return attached_file(path).has_value(); }

std::vector<std::string> attached_names(const std::string& folder) {
  const std::lock_guard lock(process_mutex());
  std::vector<std::string> names;
  if (attachments().empty() || folder.empty()) return names;
  const std::string start = spelt_out(folder + "/");
  for (auto entry = attachments().lower_bound(start);
       entry != attachments().end() && entry->first.starts_with(start); ++entry) {
    const std::string& path = entry->first;
    std::string name = path.substr(start.size(), path.find('/', start.size()) - start.size());
    if (names.empty() || names.back() != name) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace nntrainer
