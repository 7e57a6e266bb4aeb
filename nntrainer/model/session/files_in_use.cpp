#include "model/session/files_in_use.h"

#include <algorithm>
#include <filesystem>

#include "data/preprocessing/folder_walk.h"
#include "data/recognition/file_kinds.h"
#include "data/samples/sections.h"

namespace nntrainer {
namespace {

namespace fs = std::filesystem;

bool is_sample_in(const std::string& folder, const std::string& path) {
  std::error_code error;
  const fs::path file = fs::canonical(path, error);
  if (error || kind_of(file) == FileKind::kOther || !is_folder(folder)) return false;
  const fs::path inside = fs::canonical(folder, error);
  return std::mismatch(inside.begin(), inside.end(), file.begin(), file.end()).first ==
             inside.end() &&
         kind_of(file) == usual_kind(folder, INT64_MAX);
}

}  // namespace

Content saved_content(const Model& model) {
  return model.network().language ? Content::kDelta : Content::kWeights;
}

std::vector<FileUse> files_of(const Model& model) {
  const Description& description = model.description();
  std::vector<FileUse> files;
  const auto add = [&](const std::string& path, const char* role) {
    if (!path.empty() && (files.empty() || files.back().path != path))
      files.push_back({path, Content::kOther, role});
  };
  add(description.file, "the model");
  for (const Section& section : description.sections) add(section.file, "a part of the model");
  for (const InputFile& file : model.network().files) add(file.name(), "a part of the model");
  for (const std::string_view name : {"train_set", "valid_set", "test_set"}) {
    for (const std::string_view key : {"path", "labels"}) {
      for (const std::string& path : paths_of(description, data_section(description, name), key))
        add(path, "the samples");
    }
  }
  return files;
}

std::vector<FileUse> files_named_by(const Model& model) {
  constexpr std::pair<const char*, Content> kKeys[] = {
      {"weights", Content::kWeights},   {"delta", Content::kDelta},
      {"save", Content::kWeights},      {"save_delta", Content::kDelta},
      {"save_path", Content::kWeights}, {"save_best_path", Content::kWeights},
      {"checkpoint", Content::kRun}};
  std::vector<FileUse> files;
  for (const auto& [key, content] : kKeys) {
    const std::string path = path_of(model.description(), model.settings(), key);
    if (!path.empty() && path_exists(path))
      files.push_back({path, content == Content::kWeights ? saved_content(model) : content,
                       cat("what ", key, " names")});
  }
  return files;
}

void require_harmless(const FileUse& output, const std::vector<FileUse>& in_use) {
  std::error_code error;
  const bool is_device = fs::is_character_file(output.path, error);
  for (const FileUse& file : in_use) {
    if (is_device || (file.content == output.content && file.content != Content::kOther)) continue;
    if (!same_path(output.path, file.path) && !is_sample_in(file.path, output.path)) continue;
    throw invalid(output.role, " would replace ", file.role,
                  file.path != output.path ? cat(", ", file.path) : "",
                  "; name another file to write")
        .at(output.path);
  }
  require_writable(output.path);
}

}  // namespace nntrainer
