#pragma once

#include "base/file.h"
#include "base/properties.h"
#include "data/preprocessing/preprocessing.h"
#include "data/samples/dataset.h"

namespace nntrainer {

/// What a model wants of a file. Records, tables and images cannot be read without knowing that.
struct SampleRequest {
  SampleLayout layout;
  Preprocessing preprocessing{};
  bool labelled = true;

  /// The input columns of a table's row, or `kUnknown`.
  int64_t row_inputs() const;
};

/// Each file's name, or else its content, tells its kind. `keys` is the data section.
std::shared_ptr<Dataset> open_samples(const std::vector<std::string>& paths,
                                      const std::vector<std::string>& label_paths,
                                      const Properties& keys, const SampleRequest& request);

std::shared_ptr<Dataset> open_table(const InputFile& file, const Properties& keys,
                                    const SampleRequest& request);

bool is_folder(const std::string& path);
bool is_image_name(const std::string& path);
/// Image files and folders of them, resized to the first input. A folder's folders are its classes.
std::shared_ptr<Dataset> open_images(const std::vector<std::string>& paths,
                                     const SampleRequest& request);

}  // namespace nntrainer
