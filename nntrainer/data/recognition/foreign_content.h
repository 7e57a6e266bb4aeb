#pragma once

#include "base/system/file.h"

namespace nntrainer {

/// Whether it starts as text, which floats of ordinary size do not.
bool holds_text(const InputFile& file);

/// Records have no header, so any file could pass for them. This throws for text and for known
/// formats, unless the same bytes also read as floats of ordinary size.
void refuse_foreign_content(const InputFile& file);

}  // namespace nntrainer
