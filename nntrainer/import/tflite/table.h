#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

namespace nntrainer::tflite {

Error damaged(std::string_view cause);

/// The bytes of a file, and how many more may be copied out of them: tables can share a vector,
/// which would otherwise make a small file take any amount of memory.
struct Contents {
  const uint8_t* bytes;
  int64_t size;
  int64_t allowance;
};

/// A FlatBuffers table whose fields are verified as they are read, by their ids in the schema.
/// An absent table, like an absent field, gives the defaults.
class Table {
 public:
  Table() = default;
  static Table root(Contents& contents);

  explicit operator bool() const { return start_ != nullptr; }

  // `T` is the type in the schema, or the signed one of its width.
  template <typename T>
  T number(int field, T fallback = 0) const;
  template <typename T>
  std::vector<int64_t> integers(int field) const;
  std::vector<float> reals(int field) const;
  std::string text(int field) const;
  Table table(int field) const;
  std::vector<Table> tables(int field) const;

  struct Stretch {
    int64_t offset = 0;  // in the file
    int64_t count = 0;
  };
  /// Where a vector's elements, of `width` bytes each, are.
  Stretch vector(int field, size_t width) const;

 private:
  Table(Contents* contents, int64_t offset);
  /// Where the field's offset leads. Absent if the field is.
  std::optional<int64_t> target(int field) const;
  /// The same as `vector`, for one that is copied.
  Stretch taken(int field, size_t width) const;

  Contents* contents_ = nullptr;
  const uint8_t* start_ = nullptr;
};

}  // namespace nntrainer::tflite
