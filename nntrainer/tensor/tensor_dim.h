#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "base/dtype.h"
#include "base/shape.h"

namespace nntrainer {

/// An integer of any type, so that braces take `int`, `unsigned` and `size_t` without narrowing.
struct AnyInteger {
  template <typename T>
    requires std::is_integral_v<T> || (std::is_enum_v<T> && std::is_convertible_v<T, int64_t>)
  constexpr AnyInteger(T number) : value(static_cast<int64_t>(number)) {}

  int64_t value;
};

/// A shape seen as NNTrainer's four axes: batch, channel, height and width, which is the fastest.
/// Fewer extents align right, and the rest are 1. An extent below 1, or a fifth, throws.
class TensorDim {
 public:
  static constexpr size_t MAXDIM = 4;

  enum class Format { NCHW, NHWC };
  /// `DType` under NNTrainer's names, in the same order.
  enum class DataType {
    FP32,
    FP16,
    BF16,
    INT8,
    INT16,
    INT32,
    INT64,
    UINT8,
    UINT16,
    UINT32,
    UINT64,
    BOOL
  };

  /// Empty: every extent is 0.
  TensorDim() = default;
  TensorDim(std::initializer_list<AnyInteger> extents);
  explicit TensorDim(int64_t width) : TensorDim(1, 1, 1, width) {}
  TensorDim(int64_t height, int64_t width) : TensorDim(1, 1, height, width) {}
  TensorDim(int64_t channel, int64_t height, int64_t width)
      : TensorDim(1, channel, height, width) {}
  TensorDim(int64_t batch, int64_t channel, int64_t height, int64_t width,
            Format format = Format::NCHW, DataType type = DataType::FP32);
  /// From text such as "3:32:32".
  template <typename Text>
    requires std::is_convertible_v<const Text&, std::string_view>
  TensorDim(const Text& text) : TensorDim(parse(text)) {}
  static TensorDim of(const Shape& shape, DType dtype = DType::kF32);

  size_t batch() const { return extents_[0]; }
  size_t channel() const { return extents_[1]; }
  size_t height() const { return extents_[2]; }
  size_t width() const { return extents_[3]; }
  size_t getTensorDim(unsigned axis) const;
  size_t operator[](unsigned axis) const { return getTensorDim(axis); }

  // Setting one extent of an empty TensorDim makes the others 1.
  void batch(int64_t extent) { setTensorDim(0, extent); }
  void channel(int64_t extent) { setTensorDim(1, extent); }
  void height(int64_t extent) { setTensorDim(2, extent); }
  void width(int64_t extent) { setTensorDim(3, extent); }
  void setTensorDim(unsigned axis, int64_t extent);

  bool isEmpty() const { return extents_[0] == 0; }
  size_t getDataLen() const { return batch() * getFeatureLen(); }
  /// The elements of one sample.
  size_t getFeatureLen() const { return channel() * height() * width(); }
  /// The number of extents above 1.
  size_t rank() const;

  Format getFormat() const { return format_; }
  void setFormat(Format format) { format_ = format; }
  DataType getDataType() const { return type_; }
  void setDataType(DataType type) { type_ = type; }

  Shape shape() const { return Shape(extents_); }
  DType dtype() const { return static_cast<DType>(type_); }

  bool operator==(const TensorDim& other) const = default;

 private:
  static TensorDim parse(std::string_view text);

  std::array<int64_t, MAXDIM> extents_{};
  Format format_ = Format::NCHW;
  DataType type_ = DataType::FP32;
};

using Tformat = TensorDim::Format;
using Tdatatype = TensorDim::DataType;

/// "f32 1:1:3:4"
std::string to_string(const TensorDim& dim);
std::ostream& operator<<(std::ostream& stream, const TensorDim& dim);

}  // namespace nntrainer

namespace ml::train {
using nntrainer::TensorDim;
}  // namespace ml::train
