#pragma once

#include "text/datum.h"

// Python's meaning of a template's operators. Text is indexed by characters.
namespace nntrainer::jinja {

/// Any operator of two operands but `and` and `or`.
Datum apply_operator(std::string_view name, const Datum& a, const Datum& b);
bool is_less(const Datum& a, const Datum& b);
bool contains(const Datum& container, const Datum& item);

/// What a loop goes through: items, keys or characters.
Datum::List elements_of(const Datum& value);
int64_t length_of(const Datum& value);

/// Undefined if there is none.
Datum element_at(const Datum& container, const Datum& key);
/// The bounds and the step need not be given.
Datum slice_of(const Datum& sequence, const Datum& start, const Datum& stop, const Datum& step);

/// `separator` between the texts of `items`.
Datum joined_text(const Datum::List& items, const MarkedText& separator);

}  // namespace nntrainer::jinja
