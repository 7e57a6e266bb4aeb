#include "output.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>

#include "base/system/file.h"

namespace nntrainer::cli {
namespace {

bool status_shown = false;
int print_failure = 0;  // an errno

void clear_status() {
  if (status_shown) std::fputs("\r\033[K", stderr);
  status_shown = false;
}

/// Messages quote users' files, whose control characters must not drive the terminal.
bool write_text(std::string text, std::FILE* stream) {
  clear_status();
  std::replace_if(
      text.begin(), text.end(),
      [](unsigned char c) { return (c < ' ' && c != '\n' && c != '\t') || c == 127; }, '?');
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         (!text.ends_with('\n') || std::fflush(stream) == 0);
}

size_t characters(std::string_view utf8) {
  return std::count_if(utf8.begin(), utf8.end(), [](unsigned char c) { return c >> 6 != 2; });
}

std::string formatted(const char* format, int precision, double number) {
  std::array<char, 400> text{};
  std::snprintf(text.data(), text.size(), format, precision, number);
  return text.data();
}

}  // namespace

void print_text(std::string_view text) {
  if (!write_text(std::string(text), stdout)) print_failure = errno;
}

void print_now(std::string_view text) {
  print_text(text);
  if (std::fflush(stdout) != 0) print_failure = errno;
}

void print_line(std::string_view line) { print_text(cat(line, "\n")); }
void note_line(std::string_view line) { write_text(cat(line, "\n"), stderr); }

void show_status(std::string_view line) {
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0) return;
  // A line that wraps cannot be erased.
  if (window.ws_col > 0) line = line.substr(0, window.ws_col - 1);
  std::fputs(cat("\r", line, "\033[K").c_str(), stderr);
  status_shown = true;
}

void require_printed() {
  clear_status();
  errno = print_failure;
  if (print_failure != 0) throw errno_error("standard output", "write");
}

void print_table(const Rows& rows, size_t text_columns) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t k = 0; k < row.size(); ++k) widths[k] = std::max(widths[k], characters(row[k]));
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t k = 0; k < row.size(); ++k) {
      const std::string padding(widths[k] - characters(row[k]), ' ');
      line += k < text_columns ? cat(row[k], padding, "  ") : cat(padding, row[k], "  ");
    }
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::string fixed(double number, int decimals) { return formatted("%.*f", decimals, number); }

std::string brief(double number) {
  const double size = std::abs(number);
  return size >= 0.1 && size < 1e6 ? fixed(number, 4) : formatted("%#.*g", 4, number);
}

std::string percent(double fraction) { return fixed(100 * fraction, 2) + "%"; }

std::string byte_size(int64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (bytes < 1 << 10) return cat(bytes, " B");
  if (bytes < 1 << 20) return fixed(size / 0x1p10, 1) + " KiB";
  return bytes < 1 << 30 ? fixed(size / 0x1p20, 1) + " MiB" : fixed(size / 0x1p30, 2) + " GiB";
}

}  // namespace nntrainer::cli
