#include "samples.h"

#include <algorithm>
#include <array>

#include "guard.h"

namespace nntrainer::capi {
namespace {

// By nntrainer_type_e, for the types that a tensor holds.
constexpr std::array kTypes = {DType::kF32, DType::kI32, DType::kI64, DType::kU8, DType::kU64};

bool is_tensor(const nntrainer_array_s& array) {
  return static_cast<size_t>(number_of(array.type)) < kTypes.size();
}

NumberFormat format_of(int type) {
  if (type == NNTRAINER_INT16) return {NumberFormat::Family::kSigned, 2};
  if (type == NNTRAINER_FLOAT64) return {NumberFormat::Family::kFloat, 8};
  if (static_cast<size_t>(type) < kTypes.size()) return NumberFormat::of(kTypes[type]);
  throw invalid("its type is none of nntrainer_type_e's numbers");
}

int64_t checked_count(size_t count) {
  if (static_cast<uint64_t>(count) > kMaxElements) throw invalid("it is too large");
  return static_cast<int64_t>(count);
}

/// `plain` if the array has no shape of its own.
Shape shape_or(const nntrainer_array_s& array, const Shape& plain) {
  if (array.rank == 0) return plain;
  if (array.rank < 0 || array.rank > kMaxRank)
    throw invalid("its rank is ", array.rank, "; use 0 to ", kMaxRank);
  const Shape shape(std::span(required(array.shape, "its shape"), array.rank));
  if (shape.count() == plain.count() && std::ranges::min(shape) >= 0) return shape;
  throw invalid("its shape ", shape, " is not that of ", array.count, " elements");
}

Shape shape_of(const nntrainer_array_s& array, size_t samples) {
  const int64_t count = checked_count(array.count);
  if (samples == 0) throw invalid("there are 0 samples");
  if (count == 0 || array.count % samples != 0)
    throw invalid("its ", count, " elements do not make ", samples, " samples");
  const auto rows = static_cast<int64_t>(samples);
  const Shape shape = shape_or(array, {rows, count / rows});
  if (shape[0] != rows) throw invalid("its shape ", shape, " is not that of ", rows, " samples");
  return shape;
}

template <typename Element>
std::span<const Element> elements(const nntrainer_array_s& array) {
  return {static_cast<const Element*>(required(array.data, "its data")), array.count};
}

Numbers numbers_of(const void* data, int type, const Shape& shape) {
  return {shape.count() > 0 ? required(data, "its data") : data, format_of(type), shape};
}

Column column_of(const nntrainer_array_s& array, size_t samples) {
  const int type = number_of(array.type);
  if (type < NNTRAINER_TEXTS || type > NNTRAINER_CHATS)
    return Column::array(numbers_of(array.data, type, shape_of(array, samples)));
  Column column{static_cast<Column::Kind>(type - NNTRAINER_TEXTS + 1)};
  if (type != NNTRAINER_FILES) column.width = sample_shape(shape_of(array, samples)).count();
  if (type <= NNTRAINER_FILES) {
    for (const char* text : elements<const char*>(array))
      column.strings.emplace_back(required(text, "a text"));
  } else if (column.width != 1) {
    throw invalid("it has ", array.count, " elements; give one for each sample");
  } else if (type == NNTRAINER_SEQUENCES) {
    for (const nntrainer_array_s& each : elements<nntrainer_array_s>(array)) {
      column.numbers.push_back(
          numbers_of(each.data, number_of(each.type), shape_or(each, {checked_count(each.count)})));
    }
  } else if (type == NNTRAINER_SOUNDS) {
    for (const nntrainer_sound_s& sound : elements<nntrainer_sound_s>(array)) {
      if (sound.channels < 1) throw invalid("a sound has ", sound.channels, " channels");
      column.numbers.push_back(numbers_of(sound.data, number_of(sound.type),
                                          {checked_count(sound.frames), sound.channels}));
      column.numbers.back().sample_rate = sound.sample_rate;
    }
  } else {
    for (const nntrainer_chat_s& chat : elements<nntrainer_chat_s>(array))
      column.conversations.push_back(messages_of(chat.messages, chat.count));
  }
  return column;
}

/// Gives `take` each input and then each label, and adds its place to what that throws.
void for_each_array(const nntrainer_samples_s* samples, bool labelled,
                    const std::function<void(const nntrainer_array_s&, bool is_label)>& take) {
  const size_t inputs = required(samples, "samples")->input_count;
  for (size_t k = 0; k < inputs + (labelled ? samples->label_count : 0); ++k) {
    const bool is_label = k >= inputs;
    const size_t position = is_label ? k - inputs : k;
    try {
      take(required(is_label ? samples->labels : samples->inputs, "the list")[position], is_label);
    } catch (const Error& error) {
      throw error.at(cat(is_label ? "label " : "input ", position));
    }
  }
}

Batch batch_of(const nntrainer_samples_s* samples, bool labelled) {
  Batch batch;
  for_each_array(samples, labelled, [&](const nntrainer_array_s& array, bool is_label) {
    if (!is_tensor(array)) throw invalid("its type is not taken here; use nntrainer_model_answer");
    const int type = number_of(array.type);
    const Shape shape = shape_of(array, samples->count);
    if (type == NNTRAINER_FLOAT64)
      batch.doubles.push_back(batch.inputs.size() + batch.labels.size());
    (is_label ? batch.labels : batch.inputs)
        .push_back(Tensor::borrow(const_cast<void*>(required(array.data, "its data")), shape,
                                  kTypes[type]));
  });
  return batch;
}

}  // namespace

Batch input_arrays(const nntrainer_samples_s* samples) { return batch_of(samples, false); }

std::unique_ptr<ml::train::Dataset> dataset_of(const nntrainer_samples_s* samples, bool labelled) {
  bool are_tensors = true;
  for_each_array(samples, labelled,
                 [&](const nntrainer_array_s& array, bool) { are_tensors &= is_tensor(array); });
  if (are_tensors) return ml::train::createDataset(batch_of(samples, labelled));
  Samples columns;
  for_each_array(samples, labelled, [&](const nntrainer_array_s& array, bool is_label) {
    (is_label ? columns.labels : columns.inputs).push_back(column_of(array, samples->count));
  });
  return ml::train::createDataset(std::move(columns));
}

std::unique_ptr<ml::train::Dataset> dataset_or_null(const nntrainer_samples_s* samples) {
  return samples != nullptr ? dataset_of(samples) : nullptr;
}

std::vector<Message> messages_of(const nntrainer_message_s* messages, size_t count) {
  std::vector<Message> conversation;
  for (const auto& [role, content] : std::span(required(messages, "messages"), count))
    conversation.push_back(
        {role != nullptr ? role : "user", required(content, "a message's content")});
  return conversation;
}

}  // namespace nntrainer::capi
