#pragma once

#include <ctime>

#include "text/datum.h"

// What a template can call. Each throws an error that names one that is not supported.
namespace nntrainer::jinja {

struct Arguments {
  Datum::List positional{};
  Datum::Members named{};

  /// Undefined if it was given in neither way.
  Datum get(size_t index, std::string_view name = "an argument") const;
  /// Without the first `count` positional ones.
  Arguments after(size_t count) const;
};

Datum apply_filter(const std::string& name, const Datum& value, const Arguments& arguments);
bool apply_test(const std::string& name, const Datum& value, const Arguments& arguments);
Datum call_method(const std::string& name, const Datum& object, const Arguments& arguments);
bool is_function(std::string_view name);
Datum call_function(const std::string& name, const Arguments& arguments, std::time_t now);

}  // namespace nntrainer::jinja
