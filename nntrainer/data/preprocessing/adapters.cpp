#include "data/preprocessing/adapters.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/numbers.h"
#include "data/samples/class_names.h"

namespace nntrainer {
namespace {

constexpr float kWhite = 255;

Shape squeezed(const Shape& shape) {
  Shape kept;
  for (const int64_t extent : shape) {
    if (extent != 1) kept.push_back(extent);
  }
  return kept;
}

/// Whether the elements mean the same in the same order. 32:32:3 is not 3:32:32.
bool same_order(const Shape& from, const Shape& to) {
  const Shape a = squeezed(from);
  const Shape b = squeezed(to);
  return a == b || (a.count() == b.count() && (a.rank() <= 1 || b.rank() <= 1));
}

Error misfit(const Field& from, const Field& to, std::string_view hint) {
  return invalid("its samples are ",
                 from.shape.rank() == 0 ? "single numbers" : to_string(from.shape), ", but ",
                 to.name, " takes ", to.shape, hint)
      .at(from.name);
}

/// Takes each open extent from the data's axis at the same place from the end.
Field with_extents(Field to, const Field& from) {
  for (int axis = -to.shape.rank(); axis < 0; ++axis) {
    if (to.shape[axis] != kUnknown) continue;
    if (-axis > from.shape.rank()) throw misfit(from, to, ", where -1 is any length");
    to.shape[axis] = from.shape[axis];
  }
  return to;
}

std::optional<ImageLayout> image_layout(const Shape& s) {
  if (s.rank() == 2) return ImageLayout::channels_first(1, s[0], s[1]);
  if (s.rank() == 3 && (s[0] == 1 || s[0] == 3))
    return ImageLayout::channels_first(s[0], s[1], s[2]);
  if (s.rank() == 3 && (s[2] == 1 || s[2] == 3))
    return ImageLayout::channels_last(s[2], s[0], s[1]);
  return std::nullopt;
}

/// Gives how many numbers come before the rows of NaN, each of `row` numbers, that end a sample
/// which `is_padded`.
template <typename Real>
int64_t decode_finite(const Field& field, const void* from, Real* to, std::string_view kind,
                      bool is_padded = false, int64_t row = 1) {
  int64_t count = field.shape.count();
  if (from != to) decode_numbers(field.format(), from, count, to);
  if (!field.format().is_float()) return count;
  if (is_padded) {
    while (count > 0 && std::isnan(to[count - 1])) --count;
    count = round_up(std::max<int64_t>(count, 1), row);
  }
  if constexpr (std::is_same_v<Real, float>) {
    if (!find_non_finite(to, count)) return count;
  }
  const Real* bad = std::find_if(to, to + count, [](Real x) { return !std::isfinite(x); });
  if (bad == to + count) return count;
  throw invalid("number ", bad - to + 1, " of the ", kind, " is ", *bad,
                ", which is not finite; correct or remove the sample");
}

void scale_bytes(float* levels, int64_t count) {
  shift_and_divide(levels, count, 0, kWhite, levels);
}

template <typename Number>
void require_index(Number index, const Field& field) {
  if (field.is_mask && index != 0 && index != 1) {
    throw invalid(field.name, " takes a mask of 0 and 1 here, but got ", index,
                  "; give the inputs in the model's order");
  }
  if (field.index_limit == 0 || (index >= 0 && index < static_cast<Number>(field.index_limit)))
    return;
  throw invalid("the index ", index, " is outside the table that ", field.name, " feeds; use 0 to ",
                field.index_limit - 1);
}

/// Gives those that are not scored the value that the loss passes over.
void settle_probabilities(std::span<float> label, Target target) {
  for (float& x : label) {
    if (x == kNotScored || std::isnan(x)) x = target == Target::kChances ? NAN : 0;
    if (x >= 0 ? x <= 1 : std::isnan(x)) continue;
    throw invalid("the label ", label.size() == 1 ? "is " : "holds ", x, ", but ",
                  label.size() == 1 ? "one sigmoid output" : "cross-entropy",
                  " takes 0 to 1; use 0 and 1",
                  label.size() == 1 ? ", or list the two labels in classes under [train_set]" : "");
  }
}

bool fits(int64_t number, DType dtype) {
  const NumberFormat format = NumberFormat::of(dtype);
  if (dtype == DType::kBool) return number == 0 || number == 1;
  int64_t narrowed = 0;
  decode_numbers(format, &number, 1, &narrowed);
  return narrowed == number;
}

}  // namespace

InputAdapter::InputAdapter(const Field& from, const Field& to, bool resize, const Scaling* scaling)
    : from_(from), to_(with_extents(to, from)) {
  if (!same_order(from_.shape, to_.shape)) arrange(resize);
  if (to_.dtype != DType::kF32) {
    if (is_float(to_.dtype) || resizer_) throw misfit(from_, to_, cat(" of ", to_.dtype));
    integers_.resize(to_.shape.count());
  }
  if (resizer_) floats_.resize(from_.shape.count());
  const bool scales = scaling != nullptr && can_be_scaled(to_);
  if (scales) set_scaling(*scaling);
  if (to_.dtype == DType::kF32
          ? scales && scaling->precise && !resizer_ && from_.dtype != DType::kU8
          : from_.format().is_float()) {
    doubles_.resize(from_.shape.count());
  }
}

bool InputAdapter::works_in_place() const {
  return from_.format() == NumberFormat::of(DType::kF32) && to_.dtype == DType::kF32 && !resizer_;
}

int64_t InputAdapter::held_bytes() const {
  return resizer_bytes_ +
         static_cast<int64_t>(floats_.size() * sizeof(float) + integers_.size() * sizeof(int64_t) +
                              (doubles_.size() + 2 * mean_.size()) * sizeof(double));
}

void InputAdapter::arrange(bool resize) {
  const Shape& to = to_.shape;
  if (to.rank() != 3) throw misfit(from_, to_, "");
  const Shape last = {to[1], to[2], to[0]};
  std::optional<ImageLayout> layout = image_layout(from_.shape);
  if (squeezed(from_.shape) == squeezed(last)) {
    layout = ImageLayout::channels_last(to[0], to[1], to[2]);
  } else if (layout && layout->shape[0] != to[0] && is_channels_last(to) && !to_.has_any_layout) {
    throw misfit(from_, to_, "; layers take images as channels:height:width");
  } else if (!layout || !resize) {
    throw misfit(from_, to_,
                 layout ? "; if they are images, set resize = true under [train_set]" : "");
  }
  resizer_.emplace(*layout, to);
  resizer_bytes_ = ImageResizer::own_bytes(*layout, to);
}

void InputAdapter::set_scaling(const Scaling& scaling) {
  const ScalingGroups groups(to_.shape, scaling);
  run_ = groups.run;
  const auto spread = [&](const std::vector<double>& numbers, std::string_view key) {
    if (numbers.size() == 1) return std::vector<double>(groups.count, numbers[0]);
    if (std::ssize(numbers) == groups.count) return numbers;
    throw invalid(key, " has ", numbers.size(), " numbers, but ", to_.name, " (", to_.shape,
                  ") needs 1 or ", groups.count)
        .at("[train_set]");
  };
  mean_ = spread(scaling.mean, "mean");
  deviation_ = spread(scaling.deviation, "std");
}

void InputAdapter::convert(const void* from, void* to) {
  if (to_.dtype == DType::kF32) return convert_floats(from, static_cast<float*>(to));
  convert_integers(from, to);
}

template <typename Real>
void InputAdapter::scale(const Real* from, float* to, int64_t count) const {
  std::fill(to + count, to + to_.shape.count(), NAN);
  for (int64_t next = 0; next < count;) {
    for (size_t group = 0; group < mean_.size(); ++group) {
      const auto mean = static_cast<Real>(mean_[group]);
      const auto deviation = static_cast<Real>(deviation_[group]);
      if constexpr (std::is_same_v<Real, float>) {
        shift_and_divide(from + next, run_, mean, deviation, to + next);
      } else {
        for (int64_t i = next; i < next + run_; ++i)
          to[i] = static_cast<float>((from[i] - mean) / deviation);
      }
      next += run_;
    }
  }
  if (const std::optional<int64_t> at = find_non_finite(to, count))
    throw invalid("number ", *at + 1, " of the input overflows when it is normalised");
}

void InputAdapter::convert_floats(const void* from, float* to) {
  const int64_t row = to_.is_padded ? to_.shape[-1] : 1;
  if (!doubles_.empty())
    return scale(doubles_.data(), to,
                 decode_finite(from_, from, doubles_.data(), "input", to_.is_padded, row));
  float* decoded = resizer_ ? floats_.data() : to;
  const int64_t count = decode_finite(from_, from, decoded, "input", to_.is_padded, row);
  if (from_.dtype == DType::kU8 && can_be_scaled(to_)) scale_bytes(decoded, from_.shape.count());
  if (resizer_) resizer_->resize(decoded, to);
  if (!can_be_scaled(to_)) {
    for (const float x : std::span(to, to_.shape.count())) require_index(x, to_);
  }
  if (!mean_.empty()) scale(to, to, resizer_ ? to_.shape.count() : count);
}

void InputAdapter::convert_integers(const void* from, void* to) {
  const int64_t count = to_.shape.count();
  if (!doubles_.empty()) {
    decode_finite(from_, from, doubles_.data(), "input");
    const double exact = from_.holds_doubles ? 0x1p53 : 0x1p24;
    for (int64_t i = 0; i < count; ++i) {
      if (doubles_[i] != std::trunc(doubles_[i]) || std::abs(doubles_[i]) > exact)
        throw invalid(doubles_[i], " is not an exact whole number, which ", to_.name, " takes");
      integers_[i] = static_cast<int64_t>(doubles_[i]);
    }
  } else {
    decode_numbers(from_.format(), from, count, integers_.data());
  }
  const int64_t size = size_of(to_.dtype);
  for (int64_t i = 0; i < count; ++i) {
    if (!fits(integers_[i], to_.dtype))
      throw invalid(integers_[i], " does not fit the ", to_.dtype, " that ", to_.name, " takes");
    require_index(integers_[i], to_);
    std::memcpy(static_cast<char*>(to) + i * size, &integers_[i], size);
  }
}

LabelAdapter::LabelAdapter(const Field& from, const Field& to, std::vector<std::string> names,
                           std::vector<std::string> classes, bool is_image)
    : from_(from),
      to_(to),
      names_(std::move(names)),
      classes_(std::move(classes)),
      is_image_(is_image) {
  if (!is_known(to_.shape) && from.shape.rank() + 1 == to.shape.rank()) {
    Field one_hot = from;
    one_hot.shape.push_back(to.shape[-1]);
    to_ = with_extents(to, one_hot);
  }
  to_ = with_extents(to_, from);
  width_ = decision_width(to_.shape);
  const bool own_values = same_order(from_.shape, to_.shape);
  if (!own_values && from_.shape.count() * width_ != to_.shape.count())
    throw misfit(from_, to_, "; give labels of that shape, class numbers or class names");

  std::map<std::string, int64_t> positions;
  for (const std::string& name : classes_) positions.emplace(name, positions.size());
  for (size_t k = 0; k < names_.size(); ++k) {
    const auto found = positions.find(names_[k]);
    class_by_number_[static_cast<int64_t>(k)] = found != positions.end() ? found->second : kUnknown;
  }
  if (names_.empty() && std::all_of(classes_.begin(), classes_.end(),
                                    [](const std::string& name) { return whole_number(name); })) {
    for (const auto& [name, position] : positions) class_by_number_[*whole_number(name)] = position;
  }
  if (!own_values || (width_ == 1 && !class_by_number_.empty()))
    numbers_.resize(from_.shape.count());
}

void LabelAdapter::convert(const void* from, void* to) {
  auto* label = static_cast<float*>(to);
  if (numbers_.empty()) {
    decode_finite(from_, from, label, "label", to_.is_padded);
    if (is_image_) scale_bytes(label, to_.shape.count());
    if (is_probability(to_.target))
      settle_probabilities({label, label + to_.shape.count()}, to_.target);
    return;
  }
  decode_finite(from_, from, numbers_.data(), "label", to_.is_padded);
  std::fill_n(label, to_.shape.count(), 0.0F);
  for (const float number : numbers_) {
    if (std::isnan(number) || (number == kNotScored && is_probability(to_.target) &&
                               !class_by_number_.contains(static_cast<int64_t>(kNotScored)))) {
      if (to_.target != Target::kDistribution) std::fill_n(label, width_, NAN);
    } else {
      const int64_t chosen = class_of(number);
      label[width_ == 1 ? 0 : chosen] = width_ == 1 ? static_cast<float>(chosen) : 1;
    }
    label += width_;
  }
}

int64_t LabelAdapter::class_of(float number) const {
  const int64_t limit = std::max<int64_t>(width_, 2);
  const bool whole = number == std::trunc(number) && std::abs(number) <= 0x1p24F;
  if (class_by_number_.empty()) {
    if (whole && number >= 0 && number < static_cast<float>(limit))
      return static_cast<int64_t>(number);
    throw invalid("the label ", number, " is not a class number of ", to_.name, "; use 0 to ",
                  limit - 1, ", or list the labels in classes under [train_set]");
  }
  const auto found =
      whole ? class_by_number_.find(static_cast<int64_t>(number)) : class_by_number_.end();
  const bool listed = found != class_by_number_.end();
  if (listed && found->second != kUnknown && found->second < limit) return found->second;
  throw invalid("the label ", listed && !names_.empty() ? names_[found->first] : cat(number),
                " is not one of the model's ", limit, " classes, which are ", some_of(classes_));
}

}  // namespace nntrainer
