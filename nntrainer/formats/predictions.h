#pragma once

#include <deque>
#include <span>

#include "base/file.h"
#include "formats/tensor_stream.h"

namespace nntrainer {

enum class PredictionFormat { kCsv, kNpy, kRaw };

/// By the extension: `.csv`, `.npy` or `.f32`.
PredictionFormat prediction_format(const std::string& path);

/// Collects a model's outputs, batch by batch, and writes each output whole and in order as
/// float32.
class Predictions {
 public:
  /// What a CSV file shows before the numbers. It has a header if either is set.
  struct Captions {
    std::vector<std::string> classes{};          // of the first output
    std::function<std::string(int64_t)> file{};  // by sample
  };

  void add(std::span<const Tensor> outputs);
  void write(PredictionFormat format, const Captions& captions, const ByteSink& sink) const;

 private:
  struct Output {
    Shape shape;  // of one sample
    Spool numbers{};
  };

  Shape array_shape() const;
  void write_csv(const Output& output, const Captions& captions, const ByteSink& sink) const;

  std::deque<Output> outputs_;
  int64_t samples_ = 0;
};

}  // namespace nntrainer
