#pragma once

#include <functional>
#include <limits>

#include "base/system/file.h"
#include "data/preprocessing/preprocessing.h"

namespace nntrainer {

/// What a model that takes texts brings to the reading of a table.
class TextInput {
 public:
  using Tokenize = std::function<std::vector<int32_t>(const std::string& text)>;
  /// Gets an object's line, and its members as texts.
  using ObjectSink =
      std::function<void(int64_t line, const std::vector<std::pair<std::string, std::string>>&)>;

  virtual ~TextInput() = default;
  // `keys` is a data section.
  /// It gives no tokens for a text that is to be skipped.
  virtual Tokenize tokenizer(const Properties& keys, int64_t memory_limit) const = 0;
  /// A .txt file has a text on each line. Any other is JSON.
  virtual void read_objects(const InputFile& file, const Properties& keys,
                            const ObjectSink& sink) const = 0;
};

/// What a model wants of a file. Records, tables and images cannot be read without knowing that.
struct SampleRequest {
  SampleLayout layout;
  Preprocessing preprocessing{};
  bool labelled = true;
  /// The most bytes that a reader may hold at once to decode a file, beyond its fixed buffers.
  int64_t memory_limit = std::numeric_limits<int64_t>::max();
  std::shared_ptr<const TextInput> text{};

  /// The input columns of a table's row, or `kUnknown`.
  int64_t row_inputs() const;
};

}  // namespace nntrainer
