#pragma once

#include <string>
#include <vector>

#include "base/text.h"

namespace nntrainer::cli {

/// On standard output, without ending the line.
void print_text(std::string_view text);
/// The same, and it shows at once.
void print_now(std::string_view text);
void print_line(std::string_view line);
void note_line(std::string_view line);

/// A line of results, on standard output.
template <typename... Parts>
void print(const Parts&... parts) {
  print_line(cat(parts...));
}

/// A line about the run, on standard error.
template <typename... Parts>
void note(const Parts&... parts) {
  note_line(cat(parts...));
}

/// Shows a line on a terminal until the next one of any kind. Elsewhere it does nothing.
void show_status(std::string_view line);
/// Throws if any result could not be written.
void require_printed();

using Rows = std::vector<std::vector<std::string>>;

/// In aligned columns, of which the first `text_columns` stand left and the others right.
void print_table(const Rows& rows, size_t text_columns = 1);

std::string fixed(double number, int decimals);
/// With four significant digits or more.
std::string brief(double number);
std::string percent(double fraction);
/// "1.5 MiB".
std::string byte_size(int64_t bytes);

}  // namespace nntrainer::cli
