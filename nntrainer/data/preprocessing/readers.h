#pragma once

#include "base/keys/properties.h"
#include "base/system/file.h"
#include "data/preprocessing/sample_request.h"
#include "data/preprocessing/sound.h"
#include "data/samples/split.h"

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

  /// A file, or a folder of them.
  DatasetPtr (*open)(const std::string& path, const Properties& keys, const SampleRequest& request);
  DatasetPtr (*open_file)(const InputFile& file, const Properties& keys,
                          const SampleRequest& request);
  void (*read_text_rows)(const InputFile& file, const Properties& keys, const NamesColumn& is_known,
                         const TextRowSink& sink);
};

struct RecordingLibrary {
  static constexpr std::string_view kLibrary = "recordings";
  static constexpr std::string_view kJob = "recordings and missing numbers";
  /// As `arranged`.
  DatasetPtr (*arrange)(DatasetPtr samples, const SampleLayout& model,
                        const Preprocessing& preprocessing);
  /// For `Preprocessing::means`.
  std::vector<double> (*measure_means)(Dataset& samples);
  /// Like `split_at_random`, for the rows of recordings, of which `window` make a sample.
  Split (*split_recordings)(const DatasetPtr& rows, double share, int64_t window,
                            const Random& random, const Field* label);
};

struct ArchiveReader {
  static constexpr std::string_view kLibrary = "archives";
  static constexpr std::string_view kJob = ".npz files";
  /// The .npy file of the inputs, and that of the labels if it has them and they are wanted.
  std::vector<InputFile> (*unpack_npz)(const InputFile& file, bool for_training, bool labelled);
};

struct AudioReader {
  static constexpr std::string_view kLibrary = "audio";
  static constexpr std::string_view kJob = "audio files";
  DatasetPtr (*open)(const std::vector<std::string>& paths, const SampleRequest& request);
  Resample (*resampler)(int64_t to_rate);
};

struct ImageReader {
  static constexpr std::string_view kLibrary = "images";
  static constexpr std::string_view kJob = "images";

  std::shared_ptr<Dataset> (*open)(const std::vector<std::string>& paths,
                                   const SampleRequest& request);
};

}  // namespace nntrainer
