#pragma once

#include "base/keys/properties.h"
#include "base/system/file.h"
#include "data/preprocessing/sample_request.h"

namespace nntrainer {

// The optional libraries that read samples, as `optional_library` gives them.

struct ArrayReaders {
  static constexpr std::string_view kLibrary = "arrays";
  static constexpr std::string_view kJob = ".npy and IDX files";

  std::shared_ptr<Dataset> (*open_npy)(const InputFile& file, int64_t memory_limit);
  std::shared_ptr<Dataset> (*open_idx)(const InputFile& file);
};

/// Gets a row's number and its cells, without the empty ones at the end.
using TextRowSink = std::function<void(int64_t row, const std::vector<std::string>& cells)>;

using NamesColumn = std::function<bool(const std::string& cell)>;

struct TableReader {
  static constexpr std::string_view kLibrary = "tables";
  static constexpr std::string_view kJob = "tables";

  std::shared_ptr<Dataset> (*open)(const InputFile& file, const Properties& keys,
                                   const SampleRequest& request);
  void (*read_text_rows)(const InputFile& file, const Properties& keys, const NamesColumn& is_known,
                         const TextRowSink& sink);
};

struct ImageReader {
  static constexpr std::string_view kLibrary = "images";
  static constexpr std::string_view kJob = "images";

  std::shared_ptr<Dataset> (*open)(const std::vector<std::string>& paths,
                                   const SampleRequest& request);
};

}  // namespace nntrainer
