#pragma once

#include <map>
#include <optional>

#include "data/preprocessing/image.h"
#include "data/preprocessing/preprocessing.h"

namespace nntrainer {

/// Turns one input of a sample, as its source has it, into what a model takes.
class InputAdapter {
 public:
  /// Throws if the two cannot be reconciled. `scaling` may be null.
  InputAdapter(const Field& from, const Field& to, bool resize, const Scaling* scaling);

  /// The model's field, with the extents that the data decides.
  const Field& field() const { return to_; }
  int64_t held_bytes() const;
  /// Whether `convert` may be given one buffer as both of its own.
  bool works_in_place() const;
  void convert(const void* from, void* to);

 private:
  void arrange(bool resize);
  void set_scaling(const Scaling& scaling);
  void convert_floats(const void* from, float* to);
  void convert_integers(const void* from, void* to);
  template <typename Real>
  void scale(const Real* from, float* to, int64_t count) const;

  Field from_;
  Field to_;
  std::optional<ImageResizer> resizer_;
  int64_t resizer_bytes_ = 0;
  std::vector<float> floats_;
  std::vector<double> doubles_;
  std::vector<int64_t> integers_;
  std::vector<double> mean_;  // by group; empty for no scaling
  std::vector<double> deviation_;
  int64_t run_ = 1;  // as in `ScalingGroups`
};

/// Likewise for a label, which may be the model's own values, class numbers or class names.
class LabelAdapter {
 public:
  /// `names` are the source's, and `classes` the model's. Either may be empty.
  LabelAdapter(const Field& from, const Field& to, std::vector<std::string> names,
               std::vector<std::string> classes, bool is_image);

  const Field& field() const { return to_; }
  void convert(const void* from, void* to);

 private:
  int64_t class_of(float number) const;

  Field from_;
  Field to_;
  std::vector<std::string> names_;
  std::vector<std::string> classes_;
  bool is_image_;
  int64_t width_;
  std::map<int64_t, int64_t> class_by_number_;  // empty if numbers are classes as they stand
  std::vector<float> numbers_;                  // empty if the labels are the model's own values
};

}  // namespace nntrainer
