#include "formats/ini_values.h"

#include <iniparser/iniparser.h>

#include <algorithm>
#include <cstdio>

#include "base/system/file.h"

namespace nntrainer {
namespace {

// iniparser's time grows with the square of this.
constexpr size_t kEntriesAtOnce = 256;
// Stands in for a backslash, which iniparser 4.2 would take for an escape.
constexpr char kHiddenBackslash = '\x01';

/// iniparser 4.2 reads a stream. 4.1 reads only a path, and has no version macro to tell it by.
template <typename Stream = FILE>
dictionary* load(const std::string& text) {
  if constexpr (requires(Stream* stream) { iniparser_load_file(stream, ""); }) {
    const std::unique_ptr<Stream, int (*)(Stream*)> stream(
        fmemopen(const_cast<char*>(text.data()), text.size(), "r"), fclose);
    return stream ? iniparser_load_file(stream.get(), "") : nullptr;
  } else {
    return iniparser_load(TemporaryFile(text.data(), std::ssize(text)).path().c_str());
  }
}

/// Each entry gets a numbered section, so that equal keys stay apart.
void parse_together(std::span<Entry* const> entries) {
  std::string text;
  for (size_t k = 0; k < entries.size(); ++k)
    text += cat("[", k, "]\n", entries[k]->key, "=", entries[k]->value, "\n");
  std::ranges::replace(text, '\\', kHiddenBackslash);
  const std::unique_ptr<dictionary, void (*)(dictionary*)> parsed(load(text), iniparser_freedict);
  if (!parsed) throw errno_error("iniparser", "read the model file");
  for (size_t k = 0; k < entries.size(); ++k) {
    Entry& entry = *entries[k];
    entry.value = iniparser_getstring(parsed.get(), cat(k, ":", entry.key).c_str(), "");
    std::ranges::replace(entry.value, kHiddenBackslash, '\\');
  }
}

}  // namespace

void parse_ini_values(Description& description) {
  std::vector<Entry*> entries;
  for (Section& section : description.sections) {
    for (Entry& entry : section.entries) {
      // Any other value stands as it is, so most models need no temporary file.
      if (entry.value.find_first_of("\"'#;") != std::string::npos) entries.push_back(&entry);
    }
  }
  for (size_t done = 0; done < entries.size(); done += kEntriesAtOnce)
    parse_together({&entries[done], std::min(kEntriesAtOnce, entries.size() - done)});
}

}  // namespace nntrainer
