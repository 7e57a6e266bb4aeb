#pragma once

#include "base/system/file.h"
#include "data/samples/dataset.h"

namespace nntrainer {

/// Float32 records of the fields in `layout`, without a header, as in .dat and .f32 files.
std::shared_ptr<Dataset> open_records(const InputFile& file, SampleLayout layout);

}  // namespace nntrainer
