#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <csignal>
#include <new>

#include "base/system/log.h"
#include "command.h"
#include "output.h"

namespace nntrainer::cli {
namespace {

void add_option(CLI::App& app, const Option& option) {
  if (option.value.empty()) {
    app.add_flag(option.name)->description(option.help)->disable_flag_override();
    return;
  }
  app.add_option(option.name, CLI::callback_t(), option.help)
      ->type_name(option.value)
      ->required(option.required)
      ->multi_option_policy(option.repeats ? CLI::MultiOptionPolicy::TakeAll
                                           : CLI::MultiOptionPolicy::Throw)
      ->check([option](const std::string& value) {
        try {
          check_option(option, value);
          return std::string();
        } catch (const Error& error) {
          return std::string(error.what());
        }
      });
}

Arguments collect(const CLI::App& app, const Options& options) {
  Arguments arguments{.model = app.get_option("MODEL")->results().front(), .options = options};
  for (const Option& option : options) {
    const CLI::Option& parsed = *app.get_option(option.name);
    if (parsed.count() > 0) arguments.given[option.name] = parsed.results();
  }
  return arguments;
}

int run(int argc, char** argv) {
  std::vector<Command> commands = {check_command(),   train_command(),    eval_command(),
                                   predict_command(), generate_command(), tokenize_command(),
                                   bench_command(),   export_command()};
  CLI::App app(
      "Trains and runs neural networks: those that an INI file describes, and pretrained ones.",
      "nntrainer");
  app.set_version_flag("--version", "nntrainer " NNTRAINER_VERSION);
  app.require_subcommand(0, 1);
  for (Command& command : commands) {
    command.options = command.options + common_options();
    CLI::App& parser = *app.add_subcommand(command.name, command.help);
    parser
        .add_option("MODEL", CLI::callback_t(),
                    "An .ini, .onnx, .tflite or .gguf file, or a Hugging Face folder")
        ->required();
    for (const Option& option : command.options) add_option(parser, option);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kDone : kBadUsage;
  }
  for (const Command& command : commands) {
    const CLI::App& parser = *app.get_subcommand(command.name);
    if (parser.parsed()) return command.run(collect(parser, command.options));
  }
  note(app.help());
  return kBadUsage;
}

}  // namespace
}  // namespace nntrainer::cli

int main(int argc, char** argv) {
  using namespace nntrainer;
  // A file size limit or a reader that has left must not kill a run before it has saved.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  try {
    set_log_sink([](LogLevel level, const std::string& message) {
      cli::note(level == LogLevel::kInfo ? "" : "warning: ", message);
    });
    const int status = cli::run(argc, argv);
    cli::require_printed();
    return status;
  } catch (const std::bad_alloc&) {
    cli::note_line("error: out of memory");
  } catch (const std::exception& error) {
    cli::note("error: ", error.what());
  }
  return cli::kFailed;
}
