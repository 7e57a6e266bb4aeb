#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/numbers.h"
#include "model/generation.h"
#include "tensor/tensor.h"

namespace nntrainer {

/// Row-major numbers that are read in place, and so must outlive every run.
struct Numbers {
  Numbers(const void* first, NumberFormat stored_as, const Shape& extents)
      : data(first), format(stored_as), shape(extents) {}
  /// Shares the tensor, or copies it if it is not contiguous.
  Numbers(const Tensor& tensor)
      : owner(tensor.is_contiguous() ? tensor : tensor.clone()),
        data(owner->raw()),
        format(NumberFormat::of(tensor.dtype())),
        shape(tensor.shape()) {}

  std::optional<Tensor> owner{};
  const void* data;
  NumberFormat format;
  Shape shape;
  int64_t sample_rate = 0;  // of a sound
};

/// One input or label of all the samples, as an application has it.
struct Column {
  enum class Kind : uint8_t { kArray, kTexts, kFiles, kSequences, kSounds, kChats };

  /// With the samples along axis 0.
  static Column array(const Numbers& numbers) { return {Kind::kArray, {numbers}}; }
  /// UTF-8: class names, a model's texts, or a table's cells, `width` of them for each sample.
  static Column texts(std::vector<std::string> texts, int64_t width = 1) {
    return {Kind::kTexts, {}, std::move(texts), width};
  }
  /// Files or folders that the tool reads: of many samples, or a photo or sound each.
  static Column files(std::vector<std::string> paths) {
    return {Kind::kFiles, {}, std::move(paths)};
  }
  /// Each has its steps along axis 0, and a length of its own.
  static Column sequences(std::vector<Numbers> each) { return {Kind::kSequences, std::move(each)}; }
  /// Each is `frames` or `frames:channels`, of floats from -1 to 1 or of 16-bit integers.
  static Column sounds(std::vector<Numbers> each, int64_t sample_rate) {
    for (Numbers& sound : each) sound.sample_rate = sample_rate;
    return {Kind::kSounds, std::move(each)};
  }
  static Column chats(std::vector<std::vector<Message>> each) {
    return {Kind::kChats, {}, {}, 1, std::move(each)};
  }

  Kind kind;
  std::vector<Numbers> numbers{};
  std::vector<std::string> strings{};
  int64_t width = 1;
  std::vector<std::vector<Message>> conversations{};
};

/// In the order of a model's inputs and labels. Files, chats and a language model's texts bring
/// their own labels.
struct Samples {
  std::vector<Column> inputs;
  std::vector<Column> labels{};
};

/// What a model makes of some samples. With the key `window` there is an answer for each window.
struct Answers {
  int64_t count = 0;
  /// Floats, with the answers along axis 0.
  std::vector<Tensor> outputs{};
  /// The name or number of the class that the first output picks, or "" where the key `reject`
  /// knows none. Empty unless the model picks one class for each sample.
  std::vector<std::string> classes{};
  /// The file or recording that each answer is for. Empty unless the samples came from such.
  std::vector<std::string> sources{};
};

/// What it takes to train a model at its batch size or, if it cannot train, to run it.
struct MemoryPlan {
  int64_t parameters = 0;
  int64_t trainable_parameters = 0;
  int64_t planned_bytes = 0;
  int64_t smallest_budget_bytes = 0;
};

}  // namespace nntrainer
