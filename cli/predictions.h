#pragma once

#include <deque>
#include <span>

#include "base/system/file.h"
#include "formats/tensor_stream.h"

namespace nntrainer::cli {

enum class PredictionFormat { kCsv, kNpy, kRaw, kJson };

/// By the extension: `.csv`, `.npy` or `.f32`.
PredictionFormat prediction_format(const std::string& path);

/// Collects a model's outputs, batch by batch, and writes each output whole and in order as
/// float32.
class Predictions {
 public:
  /// What stands before the numbers in text. A CSV file has a header if it has any of that.
  struct Captions {
    std::vector<std::string> classes{};          // of the first output
    std::function<std::string(int64_t)> file{};  // by sample
    std::string file_heading = "file";
  };

  /// `note` names the last output if that is the model's note on each sample: its score, which text
  /// has as a column, or whether it is rejected, and then has no class.
  explicit Predictions(std::string note) : note_name_(std::move(note)) {}

  void add(std::span<const Tensor> outputs);
  void write(PredictionFormat format, const Captions& captions, const ByteSink& sink) const;

 private:
  struct Output {
    Shape shape;  // of one sample
    Spool numbers{};

    std::vector<float> read(int64_t first, int64_t count) const;
    /// Whether the numbers of a sample are one choice among these classes.
    bool chooses(const Captions& captions) const;
    /// Empty if a number is not finite.
    std::string chosen(const Captions& captions, int64_t sample) const;
    /// With commas between them, in pieces, since one sample may be large.
    void write_numbers(int64_t sample, bool as_json, const ByteSink& sink) const;
  };

  bool is_rejected(int64_t sample) const;
  Shape array_shape() const;
  void write_csv(const Output& output, const Captions& captions, const ByteSink& sink) const;
  void write_json(const Captions& captions, const ByteSink& sink) const;

  std::string note_name_;
  Output note_{{1}};
  std::deque<Output> outputs_;
  int64_t samples_ = 0;
};

}  // namespace nntrainer::cli
