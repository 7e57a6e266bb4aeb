#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/keys/properties.h"
#include "model/session/session.h"

namespace nntrainer::cli {

inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;
inline constexpr int kBadUsage = 2;

struct Option {
  std::string name;   // with its dashes
  std::string value;  // what the help calls it; empty for a switch
  std::string help;
  Kind kind = Kind::kText;
  std::string key{};  // "section.key", if the option stands for that
  bool repeats = false;
  bool required = false;
};

using Options = std::vector<Option>;

/// A command line that has been checked against its command's options.
struct Arguments {
  std::string model;
  std::map<std::string, std::vector<std::string>> given{};
  Options options{};

  bool has(const std::string& option) const { return given.contains(option); }
  /// Empty if the option was not given. Repeated values are joined by commas.
  std::string text(const std::string& option) const;
  int64_t integer(const std::string& option, int64_t fallback) const;
};

/// Besides its own options, every command takes `common_options`.
struct Command {
  std::string name;
  std::string help;
  Options options;
  int (*run)(const Arguments& arguments);  // gives the exit status
};

Command check_command();
Command train_command();
Command eval_command();
Command predict_command();
Command bench_command();
Command export_command();
Command generate_command();
Command tokenize_command();

Options common_options();
/// `--data` and `--labels`, for the data set section of that name.
Options data_options(const std::string& section);
/// How a language model's samples are cut.
Options text_options();
/// `--weights` and `--partial`.
Options weight_options();
Options operator+(Options options, const Options& more);

/// Throws unless `value` suits the option.
void check_option(const Option& option, const std::string& value);

/// Reads the model file and applies the options that stand for keys.
Description describe(const Arguments& arguments);

/// Those of `--data`, or else of the model's [test_set] or [valid_set].
DatasetPtr open_test_samples(Session& session, Use use);

}  // namespace nntrainer::cli
