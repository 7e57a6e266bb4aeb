#include "data/files.h"

#include <algorithm>

#include "base/system/optional_library.h"
#include "data/preprocessing/folder_walk.h"
#include "data/preprocessing/readers.h"
#include "data/recognition/file_kinds.h"
#include "data/recognition/foreign_content.h"
#include "data/records.h"
#include "data/samples/views.h"

namespace nntrainer {
namespace {

/// For a folder, that which the model takes, or else that of most of its files.
FileKind kind_in(const std::string& path, const SampleRequest& request) {
  if (!is_folder(path)) return kind_of(path);
  if (request.preprocessing.sample_rate > 0) return FileKind::kSound;
  const Field& input = request.layout.inputs.at(0);
  if (input.is_padded || request.preprocessing.window > 0) return FileKind::kTable;
  return usual_kind(path, request.memory_limit);
}

/// Null unless each path is a folder or a file of images, or each of sounds.
DatasetPtr open_media(const std::vector<std::string>& paths, const SampleRequest& request) {
  const FileKind kind = kind_in(paths.front(), request);
  for (const std::string& path : std::span(paths).subspan(1)) {
    if (kind_in(path, request) != kind) return nullptr;
  }
  if (kind == FileKind::kImage) return optional_library<ImageReader>().open(paths, request);
  return kind == FileKind::kSound ? optional_library<AudioReader>().open(paths, request) : nullptr;
}

DatasetPtr open_npz(const InputFile& file, const Properties& keys, const SampleRequest& request) {
  std::vector<DatasetPtr> arrays;
  for (const InputFile& member : optional_library<ArchiveReader>().unpack_npz(
           file, keys.section().is("train_set"), request.labelled)) {
    try {
      arrays.push_back(optional_library<ArrayReaders>().open_npy(member, request.memory_limit));
    } catch (const Error& error) {
      throw error.at(member.name());
    }
  }
  return arrays.size() == 1 ? arrays[0] : joined({arrays[0]}, {arrays[1]});
}

DatasetPtr open_file(const std::string& path, const Properties& keys, SampleRequest request) {
  const std::string extension = extension_of(path);
  if (!is_folder(path)) refuse_unread(path);
  if (!request.layout.inputs.empty()) {
    if (DatasetPtr media = open_media({path}, request)) return media;
    if (is_folder(path)) return optional_library<TableReader>().open(path, keys, request);
  }
  if (extension == ".log" ? holds_text(InputFile(path))
                          : kind_of(path) == FileKind::kTable || extension == ".json")
    return optional_library<TableReader>().open(path, keys, request);
  const InputFile file(path);
  if (extension == ".npy")
    return optional_library<ArrayReaders>().open_npy(file, request.memory_limit);
  if (extension == ".npz") return open_npz(file, keys, request);
  if (kind_of(path) == FileKind::kImage || kind_of(path) == FileKind::kSound)
    throw invalid("labels are not read from ", extension, " files; use .csv, .npy, IDX or .dat");
  if (is_idx(file)) return optional_library<ArrayReaders>().open_idx(file);
  // NNTrainer takes records under any name.
  if (extension == ".f32" && !request.labelled) request.layout.labels.clear();
  return open_records(file, request.layout);
}

DatasetPtr open_placed(const std::string& path, const Properties& keys,
                       const SampleRequest& request) {
  try {
    return open_file(path, keys, request);
  } catch (const Error& error) {
    throw error.at(path);
  }
}

/// One file for all the fields, or one for each.
std::vector<DatasetPtr> open_parts(const std::vector<std::string>& paths, const Properties& keys,
                                   const SampleRequest& request, bool labels) {
  const std::vector<Field>& fields = labels ? request.layout.labels : request.layout.inputs;
  if (paths.size() > 1 && paths.size() != fields.size()) {
    throw invalid(join(paths, ", "), " are ", paths.size(), " files, but the model has ",
                  fields.size(), labels ? " labels" : " inputs", "; give one file for each");
  }
  std::vector<DatasetPtr> parts;
  for (size_t k = 0; k < paths.size(); ++k) {
    SampleRequest part{
        {}, request.preprocessing, labels, request.memory_limit, labels ? nullptr : request.text};
    (labels ? part.layout.labels : part.layout.inputs) =
        paths.size() == 1 ? fields : std::vector{fields[k]};
    if (k > 0) part.preprocessing.input_columns.clear();
    if (k > 0 || labels) part.preprocessing.table.emplace();  // only the first input's is kept
    parts.push_back(open_placed(paths[k], keys, part));
  }
  return parts;
}

}  // namespace

DatasetPtr open_samples(const std::vector<std::string>& paths,
                        const std::vector<std::string>& label_paths, const Properties& keys,
                        const SampleRequest& request) {
  const bool separate_labels = request.labelled && !label_paths.empty();
  if (paths.size() == 1 && !separate_labels) return open_placed(paths.front(), keys, request);
  if (!separate_labels && request.layout.inputs.size() == 1) {
    if (DatasetPtr media = open_media(paths, request)) return media;
  }
  const std::vector<DatasetPtr> inputs = open_parts(paths, keys, request, false);
  return joined(inputs, separate_labels ? open_parts(label_paths, keys, request, true)
                                        : std::vector<DatasetPtr>());
}

}  // namespace nntrainer
