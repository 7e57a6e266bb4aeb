#include "command.h"

#include "base/system/file.h"
#include "formats/ini.h"
#include "layers/types/backbone.h"

namespace nntrainer::cli {
namespace {

struct Assignment {
  std::string section;
  std::string key;
  std::string value;
};

/// Section names may hold dots and values anything, but keys hold neither dots nor '='.
Assignment parse_assignment(std::string_view text) {
  const size_t equals = text.find('=');
  const size_t dot = text.substr(0, equals).rfind('.');
  if (equals == std::string_view::npos || dot == std::string_view::npos || dot == 0 ||
      dot + 1 == equals) {
    throw invalid("use section.key=value, such as model.batch_size=16");
  }
  return {std::string(trim(text.substr(0, dot))),
          lower_case(trim(text.substr(dot + 1, equals - dot - 1))),
          std::string(trim(text.substr(equals + 1)))};
}

void assign(Description& description, const Assignment& assignment) {
  if (description.find(assignment.section) == nullptr && !is_reserved_section(assignment.section)) {
    std::vector<std::string_view> names;
    names.reserve(description.sections.size());
    for (const Section& section : description.sections) names.emplace_back(section.name);
    throw invalid("--set names the section [", assignment.section, "], which is not there; ",
                  suggest(assignment.section, names))
        .at(description.file);
  }
  Section& section = description.section(assignment.section);
  if (assignment.value.empty()) return section.erase(assignment.key);
  // The labels in the model file belong to the samples that it names.
  const Entry* labels = section.find("labels");
  if (assignment.key == "path" && labels != nullptr && labels->line > 0) section.erase("labels");
  section.set(assignment.key, assignment.value);
}

}  // namespace

std::string Arguments::text(const std::string& option) const {
  return has(option) ? join(given.at(option), ",") : "";
}

int64_t Arguments::integer(const std::string& option, int64_t fallback) const {
  return has(option) ? parse_integer(text(option)) : fallback;
}

Options common_options() {
  return {
      {"--batch-size", "N", "Samples in each step", Kind::kCount, "model.batch_size"},
      {"--threads", "N", "Threads to use; results depend on it only under a tight budget",
       Kind::kCount, "model.threads"},
      {"--seed", "N", "Decides initial weights, sample order, dropout and sampling", Kind::kInteger,
       "model.seed"},
      {"--precision", "NAME", "Of matrix products: float32, bf16, or int8 for frozen ones",
       Kind::kText, "model.precision"},
      {"--memory-budget", "SIZE", "The most memory that the process may use, such as 96M",
       Kind::kBytes, "model.memory_budget"},
      {.name = "--set",
       .value = "SECTION.KEY=VALUE",
       .help = "Sets any key of the model file; an empty value removes it",
       .repeats = true},
      {"--json", "", "Prints results as JSON, one object a line"},
  };
}

Options data_options(const std::string& section) {
  return {
      {"--data", "FILE",
       "Samples: a table, array, text, sound or image, or a folder of them; one for each input",
       Kind::kText, section + ".path", true},
      {"--labels", "FILE", "Their labels, if those are in a file of their own", Kind::kText,
       section + ".labels", true},
  };
}

Options text_options() {
  return {
      {"--max-length", "N", "The most tokens in a language model's sample", Kind::kCount,
       "train_set.max_length"},
      {"--too-long", "error|cut|skip", "What becomes of a longer chat (error)", Kind::kText,
       "train_set.too_long"},
  };
}

Options weight_options() {
  return {
      {"--weights", "FILE", "Weights to load: .safetensors, .bin or a checkpoint", Kind::kText,
       "model.weights"},
      {"--delta", "FILE", "A delta or a PEFT folder to load, after any weights", Kind::kText,
       "model.delta"},
      {"--partial", "", "Loads only the tensors whose names and shapes match", Kind::kFlag,
       "model.partial_weights"},
  };
}

Options operator+(Options options, const Options& more) {
  options.insert(options.end(), more.begin(), more.end());
  return options;
}

void check_option(const Option& option, const std::string& value) {
  if (value.empty()) throw invalid("the value is empty");
  if (option.name == "--set") parse_assignment(value);
  check_entry({{option.value, option.kind, kOptional, option.help}}, option.value, value);
}

Description describe(const Arguments& arguments) {
  Description description = backbone_type(arguments.model).empty()
                                ? read_ini(arguments.model)
                                : describe_backbone(arguments.model);
  for (const Option& option : arguments.options) {
    if (!arguments.has(option.name)) continue;
    if (option.name == "--set") {
      for (const std::string& text : arguments.given.at(option.name))
        assign(description, parse_assignment(text));
    } else if (!option.key.empty()) {
      Assignment assignment = parse_assignment(option.key + "=true");
      if (!option.value.empty()) assignment.value = arguments.text(option.name);
      assign(description, assignment);
    }
  }
  return description;
}

DatasetPtr open_test_samples(Session& session, Use use) {
  for (const std::string_view name : {"test_set", "valid_set"}) {
    if (DatasetPtr samples = session.open(name, use)) return samples;
  }
  throw invalid("there are no samples; give --data, or a path under [test_set]")
      .at(session.model().description().file);
}

}  // namespace nntrainer::cli
