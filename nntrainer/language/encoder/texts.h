#pragma once

#include <memory>

#include "data/preprocessing/sample_request.h"
#include "language/encoder/encoder_files.h"

namespace nntrainer::language {

std::shared_ptr<const TextInput> text_input(std::shared_ptr<const EncoderFiles> encoder);

}  // namespace nntrainer::language
