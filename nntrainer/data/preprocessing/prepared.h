#pragma once

#include "data/preprocessing/preprocessing.h"
#include "data/samples/views.h"

namespace nntrainer {

/// Whether the samples are single rows, of which the preprocessing makes windows.
bool needs_windows(const Dataset& samples, const SampleLayout& model,
                   const Preprocessing& preprocessing);

/// With the missing numbers mended, and the rows of each recording joined if the model takes whole
/// ones. That comes before a split, and before `prepared`.
DatasetPtr arranged(DatasetPtr samples, const SampleLayout& model,
                    const Preprocessing& preprocessing);

/// The samples exactly as a model with that layout takes them. A layout without labels drops them.
/// Throws at once if they cannot fit, and for a bad number when its sample is read.
DatasetPtr prepared(DatasetPtr samples, const SampleLayout& model,
                    const Preprocessing& preprocessing);

/// A hash of every sample's content. A stream is left unread.
std::string fingerprint(Dataset& samples);

}  // namespace nntrainer
