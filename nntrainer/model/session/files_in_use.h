#pragma once

#include <string>
#include <vector>

#include "model/model.h"

namespace nntrainer {

/// What a file holds, as far as that decides what may replace it.
enum class Content {
  kWeights,  // all of a model's; newer ones may take their place
  kDelta,    // likewise
  kRun,      // a checkpoint; likewise
  kOther,    // nothing may replace it, and it replaces nothing that is in use
};

/// Of the files that `save` writes. A language model's are deltas.
Content saved_content(const Model& model);

struct FileUse {
  std::string path;
  Content content;
  std::string role;  // for messages: "the samples"
};

/// The files that the model is built from, and the samples that its description names.
std::vector<FileUse> files_of(const Model& model);
/// The existing files of weights that keys of [model] name, for reading or for writing.
std::vector<FileUse> files_named_by(const Model& model);

/// Throws if `output` cannot be written, or would destroy one of the files in use. Files are
/// compared by identity, so no link or other spelling of a path hides one.
void require_harmless(const FileUse& output, const std::vector<FileUse>& in_use);

}  // namespace nntrainer
