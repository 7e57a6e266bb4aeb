#pragma once

#include <functional>

#include "base/keys/properties.h"
#include "base/system/file.h"
#include "text/datum.h"

// Files of samples, read a piece at a time. `keys` is a data section.
namespace nntrainer::language {

inline constexpr int64_t kMostRowBytes = 8 << 20;

/// An error that it throws gets the `place`, such as "chats.jsonl line 7".
using RowSink = std::function<void(const Datum& row, const std::string& place)>;

/// JSON Lines, one array, or objects that each take several lines.
void read_json_rows(const InputFile& file, const Properties& keys, const RowSink& sink);
/// Each row becomes an object with the names of the header.
void read_table_rows(const InputFile& file, const Properties& keys, const RowSink& sink);

/// As UTF-8 with plain line ends, in pieces that end between characters.
void read_text_pieces(const InputFile& file, const Properties& keys,
                      const std::function<void(std::string_view)>& sink);

}  // namespace nntrainer::language
