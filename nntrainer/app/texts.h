#pragma once

#include "data/preprocessing/sample_request.h"
#include "data/samples/views.h"
#include "model/samples.h"

// `name` stands in messages, and `keys` is a data section.
namespace nntrainer::app {

DatasetPtr open_class_names(const Column& column, const std::string& name);

/// As a table of those cells would be read, with its categories and missing numbers.
DatasetPtr open_cells(const Column& column, const std::string& name, const Properties& keys,
                      const SampleRequest& request);

/// The tokens of an encoder's texts. `kept` gets the samples that are not too long.
DatasetPtr open_encoder_texts(const Column& column, const std::string& name, const Properties& keys,
                              const SampleRequest& request, Stretches& kept);

/// Chats or texts, as the JSON Lines that a language model reads.
InputFile as_json_lines(const Column& column);

}  // namespace nntrainer::app
