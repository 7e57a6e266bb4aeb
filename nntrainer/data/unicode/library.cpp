#include <utf8proc.h>

#include <cstdlib>
#include <memory>

#include "data/samples/class_names.h"

namespace nntrainer {
namespace {

/// What is not UTF-8 stays as it is.
std::string normal_form_c(const std::string& text) {
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> normal(
      utf8proc_NFC(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), std::free);
  return normal ? reinterpret_cast<const char*>(normal.get()) : text;
}

}  // namespace
}  // namespace nntrainer

extern "C" const void* nntrainer_unicode() {
  static constexpr nntrainer::UnicodeLibrary kCalls{nntrainer::normal_form_c};
  return &kCalls;
}
