#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace nntrainer {

/// XXH3 of a stream of bytes. It finds damage and mix-ups, not forgery.
class Hash {
 public:
  Hash();
  ~Hash();
  Hash(const Hash&) = delete;
  Hash& operator=(const Hash&) = delete;

  void add(const void* bytes, int64_t count);
  /// Adds a zero byte too, so that "ab", "c" differs from "a", "bc".
  void add_field(std::string_view text);
  /// The 64 bits as 16 hexadecimal digits.
  std::string digest() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nntrainer
