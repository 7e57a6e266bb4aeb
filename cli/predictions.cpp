#include "predictions.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/json.h"
#include "base/numbers.h"
#include "data/samples/class_names.h"
#include "formats/npy_header.h"

namespace nntrainer::cli {
namespace {

void write_text(const ByteSink& sink, std::string_view text) {
  sink(text.data(), static_cast<int64_t>(text.size()));
}

/// An apostrophe keeps a spreadsheet from running a name as a formula.
std::string csv_cell(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0 && !whole_number(text)) text.insert(0, "'");
  if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string csv_header(const Predictions::Captions& captions, int64_t width, bool named,
                       bool scored) {
  std::vector<std::string> cells;
  if (captions.file) cells.push_back(captions.file_heading);
  if (named) cells.emplace_back("class");
  if (scored) cells.emplace_back("score");
  // A single output is the probability of the second class.
  const int64_t first = named && width == 1 ? 1 : 0;
  for (int64_t k = first; k < first + width; ++k)
    cells.push_back(named ? csv_cell(class_name(captions.classes, k)) : cat("output_", k));
  return join(cells, ",") + "\n";
}

}  // namespace

PredictionFormat prediction_format(const std::string& path) {
  const std::string extension = extension_of(path);
  if (extension == ".csv") return PredictionFormat::kCsv;
  if (extension == ".npy") return PredictionFormat::kNpy;
  if (extension == ".f32") return PredictionFormat::kRaw;
  throw invalid("predictions are written as .csv, .npy or .f32; use one of those").at(path);
}

std::vector<float> Predictions::Output::read(int64_t first, int64_t count) const {
  std::vector<float> values(count);
  numbers.read(first * size_of(DType::kF32), values.data(), count * size_of(DType::kF32));
  return values;
}

std::string Predictions::Output::chosen(const Captions& captions, int64_t sample) const {
  const int64_t width = shape.count();
  const std::vector<float> row = read(sample * width, width);
  if (find_non_finite(row.data(), width)) return "";
  return class_name(captions.classes, chosen_class(row.data(), width));
}

void Predictions::Output::write_numbers(int64_t sample, bool as_json, const ByteSink& sink) const {
  constexpr int64_t kPiece = 4096;
  const int64_t width = shape.count();
  for (int64_t first = 0; first < width; first += kPiece) {
    std::string text;
    for (const float x : read(sample * width + first, std::min(kPiece, width - first))) {
      if (first > 0 || !text.empty()) text += ',';
      text += as_json && !std::isfinite(x) ? "null" : cat(x);
    }
    write_text(sink, text);
  }
}

bool Predictions::Output::chooses(const Captions& captions) const {
  return !captions.classes.empty() && decision_width(shape) == shape.count();
}

void Predictions::add(std::span<const Tensor> outputs) {
  if (!note_name_.empty()) {
    note_.numbers.append(outputs.back().raw(), static_cast<int64_t>(outputs.back().bytes()));
    outputs = outputs.first(outputs.size() - 1);
  }
  for (size_t k = 0; k < outputs.size(); ++k) {
    const Tensor& tensor = outputs[k];
    if (tensor.shape().rank() == 0 || tensor.shape()[0] != outputs[0].shape()[0])
      throw invalid("output ", k, " is ", tensor.shape(), ", which has no axis for the samples");
    if (k == outputs_.size()) outputs_.push_back({sample_shape(tensor.shape())});
    std::vector<float> numbers;
    write_elements(tensor, [&](const void* bytes, int64_t count) {
      count /= size_of(tensor.dtype());
      numbers.resize(count);
      decode_numbers(NumberFormat::of(tensor.dtype()), bytes, count, numbers.data());
      outputs_[k].numbers.append(numbers.data(), count * size_of(DType::kF32));
    });
  }
  samples_ += outputs.front().shape()[0];
}

bool Predictions::is_rejected(int64_t sample) const {
  return note_name_ == "rejected" && note_.read(sample, 1)[0] != 0;
}

Shape Predictions::array_shape() const {
  int64_t total = 0;
  for (const Output& output : outputs_) total += samples_ * output.shape.count();
  if (outputs_.size() != 1) return {total};
  const Shape& sample = outputs_.front().shape;
  if (sample.rank() == 3 && sample.count(0, 2) == 1) return {samples_, sample[2]};
  Shape shape = {samples_};
  for (const int64_t extent : sample) shape.push_back(extent);
  return shape;
}

void Predictions::write(PredictionFormat format, const Captions& captions,
                        const ByteSink& sink) const {
  if (format == PredictionFormat::kJson) return write_json(captions, sink);
  if (format == PredictionFormat::kNpy) write_text(sink, npy_header(DType::kF32, array_shape()));
  for (const Output& output : outputs_) {
    if (format == PredictionFormat::kCsv) {
      write_csv(output,
                &output == &outputs_.front() ? captions
                                             : Captions{{}, captions.file, captions.file_heading},
                sink);
    } else {
      stream_spool(output.numbers, 0, output.numbers.size(), sink);
    }
  }
}

void Predictions::write_csv(const Output& output, const Captions& captions,
                            const ByteSink& sink) const {
  const int64_t width = output.shape.count();
  const bool named = output.chooses(captions);
  const bool scored = note_name_ == "score";
  if (named || scored || captions.file)
    write_text(sink, csv_header(captions, width, named, scored));
  for (int64_t sample = 0; sample < samples_; ++sample) {
    if (captions.file) write_text(sink, csv_cell(captions.file(sample)) + ",");
    if (named)
      write_text(sink, csv_cell(is_rejected(sample) ? "" : output.chosen(captions, sample)) + ",");
    if (scored) write_text(sink, cat(note_.read(sample, 1)[0], ","));
    output.write_numbers(sample, false, sink);
    write_text(sink, "\n");
  }
}

void Predictions::write_json(const Captions& captions, const ByteSink& sink) const {
  for (int64_t sample = 0; sample < samples_; ++sample) {
    std::string start = captions.file ? cat("{\"", captions.file_heading,
                                            "\":", to_json(captions.file(sample)), ",")
                                      : "{";
    if (outputs_.front().chooses(captions))
      start += cat(
          "\"class\":",
          is_rejected(sample) ? "null" : to_json(outputs_.front().chosen(captions, sample)), ",");
    if (note_name_ == "score") start += cat("\"score\":", to_json(note_.read(sample, 1)[0]), ",");
    start += "\"outputs\":[[";
    for (const Output& output : outputs_) {
      write_text(sink, std::exchange(start, "],["));
      output.write_numbers(sample, true, sink);
    }
    write_text(sink, "]]}\n");
  }
}

}  // namespace nntrainer::cli
