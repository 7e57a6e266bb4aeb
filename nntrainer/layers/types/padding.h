#pragma once

#include "base/keys/properties.h"
#include "graph/dim.h"
#include "ops/window.h"

namespace nntrainer {

inline constexpr Key kPaddingKey = {"padding", Kind::kNames, "valid",
                                    "valid, same, or cells to add: on all sides; vertical, "
                                    "horizontal; or top, bottom, left, right"};
inline constexpr Key kPadding1dKey = {"padding", Kind::kNames, "valid",
                                      "valid, same, causal, or cells to add: on both sides; or "
                                      "left, right"};

/// `window` with the padding that `kPaddingKey` asks for on an input of this size.
Window with_padding(const Properties& keys, Window window, const Dim& height, const Dim& width);
/// The same for `kPadding1dKey`.
WindowAxis with_padding(const Properties& keys, WindowAxis axis, const Dim& width);

}  // namespace nntrainer
