#pragma once

#include "base/keys/properties.h"
#include "data/samples/dataset.h"
#include "language/samples/chat_format.h"
#include "model/generation.h"

namespace nntrainer::language {

/// Gives `sink` each sample of a file, all of which have a token to score. `keys` is a data
/// section. `written` is for templates that write the date.
void read_samples(const InputFile& file, std::time_t written, const Properties& keys,
                  const ChatFormat& format, const Config& config, const SampleSink& sink);

/// Keeps the samples that `fill` gives to its argument in spools. `name` is for messages.
std::shared_ptr<Dataset> token_dataset(const std::string& name,
                                       const std::function<void(const SampleSink&)>& fill);

}  // namespace nntrainer::language
