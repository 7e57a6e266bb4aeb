#include "base/keys/pattern.h"

#include <fnmatch.h>

#include <algorithm>

namespace nntrainer {
namespace {

std::string dotted(std::string name) {
  std::replace(name.begin(), name.end(), '/', '.');
  return cat(name.starts_with('.') ? "" : ".", name, name.ends_with('.') ? "" : ".");
}

bool matches_glob(const std::string& glob, const std::string& name) {
  return fnmatch(glob.c_str(), dotted(name).c_str(), FNM_NOESCAPE) == 0;
}

}  // namespace

Pattern::Pattern(std::string text) : text_(std::move(text)), parts_(dotted(text_)) {}

bool Pattern::starts(const std::string& name) const { return matches_glob(cat(parts_, "*"), name); }

bool Pattern::occurs_in(const std::string& name) const {
  return text_.starts_with('/') ? starts(name) : matches_glob(cat("*", parts_, "*"), name);
}

std::vector<Pattern> patterns(const Properties& keys, std::string_view key) {
  std::vector<Pattern> result;
  if (!keys.has(key)) return result;
  for (std::string& text : split(keys.text(key), ',')) {
    if (text.empty()) throw keys.error(key, "has an empty name; remove the extra comma");
    result.emplace_back(std::move(text));
  }
  return result;
}

}  // namespace nntrainer
