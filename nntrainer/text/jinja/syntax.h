#pragma once

#include "text/datum.h"

namespace nntrainer::jinja {

/// A part of a template. The comments give the `parts`.
struct Node {
  enum class Kind : uint8_t {
    kAbsent,
    kConstant,
    kName,
    kList,       // items
    kObject,     // key, value, key, value...
    kAttribute,  // object
    kIndex,      // object, index
    kSlice,      // object, start, stop, step
    kOperator,   // one or two operands
    kChoice,     // condition, if true, if false
    kKeyword,    // value; an argument with a name, or a macro's parameter with its default
    kFunction,   // arguments
    kMethod,     // object, arguments
    kFilter,     // value, arguments
    kTest,       // value, arguments
    kCapture,    // block, whose output is the value
    kBlock,      // statements, and expressions whose values are output
    kIf,         // condition, block, condition, block... and perhaps a last block
    kFor,        // target, sequence, condition, block, block for no items
    kSet,        // target, value
    kMacro,      // block, parameters
    kBreak,
    kContinue,
  };

  Kind kind = Kind::kAbsent;
  std::string name{};
  std::vector<Node> parts{};
  Datum constant{};
  int line = 0;
  int depth = 0;

  explicit operator bool() const { return kind != Kind::kAbsent; }
};

/// Gives a block. Throws an error that names the line for what is not in our subset of Jinja.
Node parse(std::string_view source);

}  // namespace nntrainer::jinja
