// docs/reference/keys.md is made from the tables of keys that the product checks files against.

#include <gtest/gtest.h>

#include <algorithm>

#include "data/samples/sections.h"
#include "layers/activation.h"
#include "layers/registry.h"
#include "model/settings.h"
#include "optimizers/optimizer.h"
#include "support/scratch_folder.h"

namespace nntrainer::test {
namespace {

constexpr std::string_view kCommand =
    "UPDATE_REFERENCE=1 build/test/unit_tests --gtest_filter='Reference.*'";

std::string code_list(std::string_view words) {
  return cat("`", join(split(words, ' '), "`, `"), "`");
}

std::string accepted_values(const Key& key) {
  switch (key.kind) {
    case Kind::kText:
      return "text";
    case Kind::kName:
      return "name";
    case Kind::kNames:
      return "names";
    case Kind::kFlag:
      return "`true`, `false`";
    case Kind::kInteger:
      return "integer";
    case Kind::kIndex:
      return "integer ≥ 0";
    case Kind::kIndices:
      return "integers ≥ 0";
    case Kind::kCount:
      return "integer ≥ 1";
    case Kind::kCounts:
      return "integers ≥ 1";
    case Kind::kPair:
      return "height,width or one for both";
    case Kind::kShape:
    case Kind::kSampleShape:
      return "shape";
    case Kind::kReal:
      return "number";
    case Kind::kReals:
      return "numbers";
    case Kind::kPositive:
      return "number > 0";
    case Kind::kNonNegative:
      return "number ≥ 0";
    case Kind::kFraction:
      return "0 ≤ number < 1";
    case Kind::kBytes:
      return "size, such as `96M`";
    case Kind::kChoice:
      break;
  }
  if (key.choices == activation_names()) return "[activation](#activations-and-initializers)";
  if (key.choices == kInitializerNames) return "[initializer](#activations-and-initializers)";
  return code_list(key.choices);
}

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) safe += cat(c == '|' || c == '*' || c == '<' ? "\\" : "", c);
  return safe;
}

std::string table(const Keys& keys) {
  if (keys.empty()) return {};
  std::string text = "\n| Key | Values | Default | Meaning |\n|---|---|---|---|\n";
  for (const Key& key : keys) {
    const bool has_default = !key.fallback.empty() && key.fallback != kRequired;
    text += cat("| `", key.name, "` | ", accepted_values(key), " | ",
                has_default ? cat("`", key.fallback, "`") : cat(key.fallback), " | ",
                escaped(key.help), " |\n");
  }
  return text;
}

/// Removes `group` from `keys` if they have all of it, with the same defaults.
bool take_group(Keys& keys, const Keys& group) {
  const auto in_group = [&](const Key& key) {
    return std::any_of(group.begin(), group.end(), [&](const Key& member) {
      return member.name == key.name && member.fallback == key.fallback;
    });
  };
  if (std::count_if(keys.begin(), keys.end(), in_group) != std::ssize(group)) return false;
  std::erase_if(keys, in_group);
  return true;
}

std::string input_counts(const LayerType& type) {
  if (type.max_inputs == 1 && type.min_inputs == 1) return {};
  return cat(" Inputs: ", type.min_inputs,
             type.max_inputs == kAnyNumber        ? " or more"
             : type.max_inputs == type.min_inputs ? ""
                                                  : cat(" to ", type.max_inputs),
             ".");
}

std::string layer_entries() {
  std::string index;
  std::string entries;
  for (const LayerType& type : built_in_layers()) {
    Keys keys = type.keys;
    const bool has_weights = take_group(keys, weight_keys());
    index += cat(index.empty() ? "" : ",\n", "[", type.name, "](#", type.name, ")");
    entries += cat("\n### ", type.name, "\n\n", escaped(type.help), input_counts(type),
                   has_weights ? " Takes the [weight keys](#weight-keys)." : "", "\n", table(keys));
  }
  return cat("\n", index, ".\n", entries);
}

template <typename Types>
std::string typed_entries(const Types& types) {
  std::string text;
  for (const auto& type : types) {
    Keys keys = type.keys;
    std::erase_if(keys, [](const Key& key) { return key.name == "type"; });
    text += cat("\n### type = ", type.name, "\n\n", escaped(type.help), "\n", table(keys));
  }
  return text;
}

std::string reference_page() {
  return cat(
      "# Reference of sections, layers and keys\n\n"
      "[Model files](model-files.md) explains the syntax. This page is generated; to update it, "
      "run\n`",
      kCommand, "`.\n", "\n## [Model]\n", table(model_keys()),
      "\n## [Optimizer]\n\nThe default type is `adam`.\n", typed_entries(optimizer_types()),
      "\n## [LearningRateScheduler]\n", typed_entries(scheduler_types()),
      "\n## [train_set], [valid_set], [test_set]\n", table(dataset_keys()),
      "\nOnly in `[train_set]`:\n", table(train_set_keys()), "\n## Keys of every layer\n",
      table(common_layer_keys()), "\n## Weight keys\n", table(weight_keys()),
      "\n## Activations and initializers\n\nActivations: ", code_list(activation_names()),
      ".\n\nInitializers: ", code_list(kInitializerNames), ".\n", "\n## Layers\n", layer_entries());
}

TEST(Reference, ListsEveryLayerAndKey) {
  const std::string path = "docs/reference/keys.md";
  if (std::getenv("UPDATE_REFERENCE") != nullptr) replace_file(path, reference_page());
  EXPECT_TRUE(file_bytes(path) == reference_page()) << path << " is out of date; run " << kCommand;
}

}  // namespace
}  // namespace nntrainer::test
