#include "data/files.h"

#include <algorithm>
#include <set>

#include "base/system/optional_library.h"
#include "data/preprocessing/readers.h"
#include "data/recognition/file_kinds.h"
#include "data/records.h"
#include "data/samples/views.h"

namespace nntrainer {
namespace {

bool holds_images(const std::string& path) { return is_folder(path) || is_image_name(path); }

DatasetPtr open_file(const std::string& path, const Properties& keys, SampleRequest request) {
  static const std::set<std::string> kTables = {".csv", ".tsv", ".tab", ".txt"};
  static const std::set<std::string> kUnread = {".npz",  ".xls", ".xlsx",       ".ods",
                                                ".json", ".zip", ".parquet",    ".h5",
                                                ".pt",   ".ini", ".safetensors"};
  const std::string extension = extension_of(path);
  if (holds_images(path) && !request.layout.inputs.empty())
    return optional_library<ImageReader>().open({path}, request);
  const InputFile file(path);
  if (extension == ".npy")
    return optional_library<ArrayReaders>().open_npy(file, request.memory_limit);
  if (kTables.contains(extension)) return optional_library<TableReader>().open(file, keys, request);
  if (kUnread.contains(extension) || is_image_name(path))
    throw invalid("samples are not read from ", extension, " files; use .csv, .npy, IDX or .dat");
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
    SampleRequest part{{}, request.preprocessing, labels, request.memory_limit};
    (labels ? part.layout.labels : part.layout.inputs) =
        paths.size() == 1 ? fields : std::vector{fields[k]};
    if (k > 0) part.preprocessing.input_columns.clear();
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
  if (!separate_labels && request.layout.inputs.size() == 1 &&
      std::all_of(paths.begin(), paths.end(), holds_images)) {
    return optional_library<ImageReader>().open(paths, request);
  }
  const std::vector<DatasetPtr> inputs = open_parts(paths, keys, request, false);
  return joined(inputs, separate_labels ? open_parts(label_paths, keys, request, true)
                                        : std::vector<DatasetPtr>());
}

}  // namespace nntrainer
