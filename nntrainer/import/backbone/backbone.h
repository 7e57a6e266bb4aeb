#pragma once

#include "import/backbone/imported.h"
#include "import/source/excerpt.h"
#include "import/source/shared_file.h"
#include "layers/layer.h"

namespace nntrainer {

/// All that one format of model file has to supply. Cutting, freezing and pooling come with it.
struct ModelFormat {
  FileReader read;
  /// Adds the excerpt's nodes to the scope's graph, and its weights through `import/backbone/
  /// weights.h`. It reads the scope's inputs or, if there are none, makes the model take the
  /// file's.
  Imported (*translate)(Scope& scope, const Excerpt& excerpt);
  /// Whether a .bin file serves the other layers while this one is frozen, as in NNTrainer.
  bool stays_out_of_bin = false;
};

/// The layer that the scope's keys make of the file `model_path`.
Values build_backbone(Scope& scope, const ModelFormat& format);

}  // namespace nntrainer
