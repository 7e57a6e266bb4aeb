#include "standard_input.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"

namespace nntrainer::cli {
namespace {

std::string next_piece() {
  std::string piece(64 << 10, '\0');
  piece.resize(std::fread(piece.data(), 1, piece.size(), stdin));
  if (std::ferror(stdin) != 0) throw errno_error("standard input", "read");
  return piece;
}

/// A table of texts names its column, and else each line is a text.
std::string text_extension(std::string_view lead, const std::vector<std::string>& columns) {
  if (lead.starts_with("\xef\xbb\xbf")) lead.remove_prefix(3);
  if (trim(lead).starts_with("{") || trim(lead).starts_with("[{")) return ".jsonl";
  std::string header = lower_case(lead.substr(0, lead.find_first_of("\r\n")));
  std::erase(header, '"');
  std::ranges::replace_if(header, [](char c) { return c == ';' || c == '\t'; }, ',');
  const std::string name = columns.empty() ? "text" : lower_case(columns.front());
  return std::ranges::count(split(header, ','), name) > 0 ? ".csv" : ".txt";
}

std::string extension_for(std::string_view lead, Session& session) {
  constexpr std::pair<std::string_view, const char*> kStarts[] = {
      {"\x93NUMPY", ".npy"}, {"PK\3\4", ".npz"}, {"\x89PNG", ".png"}, {"\xff\xd8\xff", ".jpg"},
      {"RIFF", ".wav"},      {"fLaC", ".flac"},  {"OggS", ".ogg"}};
  if (session.model().network().text)
    return text_extension(lead, session.trainer().preprocessing().input_columns);
  for (const auto& [start, extension] : kStarts) {
    if (lead.starts_with(start)) return extension;
  }
  return ".csv";
}

}  // namespace

bool has_piped_input() {
  struct stat status{};
  return fstat(STDIN_FILENO, &status) == 0 && !S_ISCHR(status.st_mode);
}

StandardInput::StandardInput(Session& session) {
  std::string piece = next_piece();
  if (piece.empty())
    throw invalid(
        "there are no samples: standard input is empty; give --data, or a path under [test_set]");
  const std::string extension = extension_for(piece, session);
  std::string folder = std::filesystem::temp_directory_path() / "nntrainer-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw errno_error(folder, "create");
  path_ = cat(folder, "/input", extension);
  try {
    OutputFile file(path_);
    for (; !piece.empty(); piece = next_piece()) file.write(piece);
    file.commit();
  } catch (...) {
    rmdir(folder.c_str());
    throw;
  }
}

StandardInput::~StandardInput() {
  std::error_code ignored;
  std::filesystem::remove_all(std::filesystem::path(path_).parent_path(), ignored);
}

std::string StandardInput::reworded(std::string message) const {
  for (size_t at = 0; (at = message.find(path_)) != std::string::npos;)
    message.replace(at, path_.size(), "standard input");
  return message;
}

}  // namespace nntrainer::cli
