#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/numbers.h"
#include "base/target.h"
#include "data/samples/batch.h"

namespace nntrainer {

class Pages;

/// An extent that the data decides, such as a sequence length; also a size that is not known.
inline constexpr int64_t kUnknown = -1;

bool is_known(const Shape& shape);

/// One input or label of one sample. Its shape has no batch axis.
struct Field {
  std::string name;  // for messages: a layer or a file
  DType dtype = DType::kF32;
  Shape shape{};
  /// Of a model's input that an embedding looks up, or label that is a token: how many there are.
  int64_t index_limit = 0;
  /// Of a model's label.
  Target target = Target::kValues;
  /// Of a model's input that tells tokens from padding.
  bool is_mask = false;
  /// Of a source: the field's uint64 are the bits of doubles, which tensors lack.
  bool holds_doubles = false;

  /// Of a model's input or label whose samples differ in length; see `Port`.
  bool is_padded = false;
  int32_t pad_token = 0;
  /// Of a model's input that a file's graph may read. Our own layers take no H:W:C images.
  bool has_any_layout = false;

  static Field of_doubles(std::string name, const Shape& shape) {
    return {.name = std::move(name), .dtype = DType::kU64, .shape = shape, .holds_doubles = true};
  }

  NumberFormat format() const {
    return holds_doubles ? NumberFormat{NumberFormat::Family::kFloat, 8} : NumberFormat::of(dtype);
  }
  int64_t bytes() const { return shape.count() * size_of(dtype); }
};

/// Over all the fields, or `kUnknown`.
int64_t element_count(std::span<const Field> fields);

struct SampleLayout {
  std::vector<Field> inputs;
  std::vector<Field> labels{};

  /// The inputs, then the labels.
  std::vector<Field> fields() const;
};

/// How many outputs compete in one decision, for labels of that shape: the last axis, or all
/// elements if that axis has one.
int64_t decision_width(const Shape& label);

/// Unset tensors for that many samples. With `pages`, the large ones borrow memory that is added
/// there, so that none stays resident afterwards.
Batch make_batch(const SampleLayout& layout, int64_t samples, std::vector<Pages>* pages = nullptr);

/// Room for each field of one sample, row-major: the inputs, then the labels.
using SampleBuffers = std::span<void* const>;

/// A class label that is not scored.
inline constexpr float kNotScored = -100;

/// What reading a table has decided, and later ones must follow.
struct TableFacts {
  /// By input column: its words in the order of their one-hot inputs, or none for numbers. Empty if
  /// all are numbers.
  std::vector<std::vector<std::string>> categories{};
  bool label_is_first = false;

  bool operator==(const TableFacts& other) const = default;
};

/// Samples as their source has them. A Trainer fits them to its model: it converts types, turns
/// class numbers into one-hot labels, applies the preprocessing and refuses what is not finite.
/// Use a dataset from one thread at a time.
class Dataset {
 public:
  virtual ~Dataset() = default;

  const SampleLayout& layout() const { return layout_; }
  /// `kUnknown` for a stream, which is read in order and never shuffled.
  int64_t size() const { return size_; }
  /// If not empty, the first label is a position in this list.
  const std::vector<std::string>& class_names() const { return class_names_; }
  /// Of a table with a header: the columns that make the inputs, and those that make the labels.
  const std::vector<std::string>& input_columns() const { return input_columns_; }
  const std::vector<std::string>& label_columns() const { return label_columns_; }
  const TableFacts& table_facts() const { return table_facts_; }
  /// If not empty, the samples are the rows of recordings, which start at these.
  const std::vector<int64_t>& recording_starts() const { return recording_starts_; }
  /// Where the rows of that recording end.
  int64_t recording_end(size_t recording) const;
  /// The memory that it keeps or needs while it is read, besides the fixed buffers of spools.
  int64_t held_bytes() const { return held_bytes_; }

  /// Whether it reads files and calls no code of an application, so that any thread may read it.
  bool is_on_file() const { return is_on_file_; }
  void set_on_file(bool on_file) { is_on_file_ = on_file; }

  /// Returns whether another sample follows this one.
  virtual bool read(int64_t index, SampleBuffers sample) = 0;
  /// Where a user finds that field of that sample: "train.csv row 14".
  virtual std::string place(int64_t index, size_t field) const;
  /// The file or recording that a sample came from, if there are several. Else empty.
  virtual std::string sample_file(int64_t /*index*/) const { return {}; }

 protected:
  /// For a dataset that presents the samples of another. It gets no recordings.
  void describe_like(const Dataset& source);

  SampleLayout layout_;
  int64_t size_ = kUnknown;
  int64_t held_bytes_ = 0;
  std::vector<std::string> class_names_;
  std::vector<std::string> input_columns_;
  std::vector<std::string> label_columns_;
  TableFacts table_facts_;
  std::vector<int64_t> recording_starts_;

 private:
  bool is_on_file_ = false;
};

/// Without axis 0.
Shape sample_shape(const Shape& batch);

/// Over contiguous tensors with the samples along axis 0, which it shares and does not copy.
/// The labels may be left out for prediction.
std::shared_ptr<Dataset> memory_dataset(const Batch& samples);

/// Fills one sample and returns whether it was the last of a pass. It then rewinds itself.
using Generator = std::function<bool(SampleBuffers sample)>;

/// Calls `generator` on the reading thread, once for each sample and never past the last.
/// A pass that was abandoned is drained before the next one starts.
std::shared_ptr<Dataset> generator_dataset(SampleLayout layout, Generator generator);

}  // namespace nntrainer
