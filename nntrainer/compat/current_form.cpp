#include "compat/current_form.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/keys/properties.h"
#include "base/system/file.h"
#include "formats/ini.h"
#include "layers/types/backbone.h"

namespace nntrainer {
namespace {

namespace fs = std::filesystem;

/// Set by a call or on the command line, and so meant to override the file.
bool is_override(const Entry& entry) { return entry.line == 0; }

void rename_key(Section& section, std::string_view from, std::string_view to) {
  for (Entry& entry : section.entries) {
    if (entry.key != from) continue;
    if (section.find(to) != nullptr)
      throw invalid(from, " and ", to, " mean the same; remove one").at(section.place(from));
    entry.key = to;
  }
}

Keys ini_backbone_keys() {
  return {
      {"backbone", Kind::kText, kRequired, "the file"},
      {"trainable", Kind::kFlag, kOptional, "sets that key on all its layers"},
      {"input_shape", Kind::kSampleShape, kOptional, "that of its first layer"},
      {"input_layers", Kind::kNames, kOptional, "what its first layer reads"},
  };
}

void pass_keys_down(const Properties& backbone, std::span<Section> layers) {
  if (layers.empty()) throw backbone.error("backbone", "has no layers");
  if (backbone.has("trainable")) {
    for (Section& layer : layers) layer.set("trainable", backbone.text("trainable"));
  }
  Section& first = layers.front();
  if (const Entry* own = first.find("input_shape"); own != nullptr && backbone.has("input_shape")) {
    const Properties inner({first.name, {*own}, first.file},
                           {{"input_shape", Kind::kSampleShape, "", ""}});
    const auto inside = inner.shape("input_shape");
    const auto outside = backbone.shape("input_shape");
    if (!std::equal(inside.begin() + 1, inside.end(), outside.begin() + 1)) {
      throw backbone.error("input_shape", "differs from the ", own->value, " of its first layer, ",
                           first.name, "; correct or remove it");
    }
  }
  if (backbone.has("input_layers") && first.find("input_layers") != nullptr) {
    throw backbone.error("input_layers", "is also set on its first layer, ", first.name,
                         "; remove one");
  }
  for (const std::string_view key : {"input_shape", "input_layers"}) {
    if (backbone.has(key)) first.set(key, backbone.text(key));
  }
}

std::string without_final_slash(const fs::path& path) {
  return path.has_filename() ? path : path.parent_path();
}

class Splicer {
 public:
  explicit Splicer(const Description& top) : directory_(top.directory) {}

  void add(Section section) {
    if (++visited_ > kMaxIniSections) {
      throw invalid("the model and its backbones have too many sections; the limit is ",
                    kMaxIniSections)
          .at(section.place());
    }
    if (section.find("backbone") == nullptr || is_reserved_section(section.name)) {
      sections_.push_back(std::move(section));
      return;
    }
    const std::string place = section.place("backbone");
    try {
      add_backbone(std::move(section));
    } catch (const Error& error) {
      throw error.at(place);
    }
  }

  std::vector<Section> finish() { return std::move(sections_); }

 private:
  void add_backbone(Section section) {
    const std::string written = section.find("backbone")->value;
    const fs::path path = directory_ / written;
    const std::string extension = extension_of(written);
    if (extension == ".ini") {
      splice(Properties(std::move(section), ini_backbone_keys()), path);
      return;
    }
    std::string reader(backbone_type(path.string()));
    if (reader == kLanguageModelType && section.find("pool") != nullptr) reader = kTextEncoderType;
    if (reader.empty()) {
      if (extension != ".pb" && !path_exists(path))
        throw invalid("backbone = ", written, ": there is no such file or folder");
      throw Error(Code::kNotSupported, "backbone = ", written,
                  ": NNStreamer backbones are not supported; use an .onnx, .tflite or .ini file");
    }
    if (const Entry* type = section.find("type"); type && lower_case(type->value) != reader)
      throw invalid("a backbone takes no type; remove type = ", type->value);
    std::error_code ignored;  // opening the file reports what is wrong
    for (Entry& entry : section.entries) {
      if (entry.key == "backbone") entry.value = without_final_slash(fs::absolute(path, ignored));
    }
    rename_key(section, "backbone", "model_path");
    section.set("type", reader);
    sections_.push_back(std::move(section));
  }

  void splice(const Properties& backbone, const fs::path& path) {
    const Description inner = read_ini(path.string());
    std::error_code ignored;  // the file has just been read
    if (!spliced_.insert(fs::weakly_canonical(path, ignored)).second)
      throw backbone.error("backbone",
                           "is included twice or includes itself; its names would clash");
    if (depth_ == kMaxBackboneDepth)
      throw backbone.error("backbone", "is nested too deeply; the limit is ", kMaxBackboneDepth);
    const size_t first = sections_.size();
    ++depth_;
    for (Section& layer : inner.layers()) add(std::move(layer));
    --depth_;
    pass_keys_down(backbone, std::span(sections_).subspan(first));
  }

  fs::path directory_;
  std::set<fs::path> spliced_;
  size_t depth_ = 0;
  std::vector<Section> sections_;
  size_t visited_ = 0;
};

/// `--set layer.key=value` adds a section of its own for a layer that is inside a backbone.
void merge_overrides(std::vector<Section>& sections) {
  std::map<std::string, size_t> positions;
  std::vector<Section> merged;
  for (Section& section : sections) {
    const auto [known, is_new] = positions.emplace(lower_case(section.name), merged.size());
    if (is_new || section.line != 0 || section.find("type") != nullptr) {
      merged.push_back(std::move(section));
      continue;
    }
    for (const Entry& entry : section.entries) merged[known->second].set(entry.key, entry.value);
  }
  sections = std::move(merged);
}

void update_spellings(Section& section) {
  const bool is_layer = !is_reserved_section(section.name);
  if (is_layer) std::erase(section.name, ' ');
  for (Entry& entry : section.entries) {
    if (entry.key == "input_layers" || entry.key == "label_layers" || entry.key == "shared_from")
      std::erase(entry.value, ' ');
    if (is_layer && entry.key == "type" && lower_case(entry.value) == "output")
      entry.value = "multiout";
  }
}

void move_optimizer_key(Description& description, std::string_view key) {
  Section& model = description.section("model");
  if (model.find(key) == nullptr) return;
  Entry entry = *model.find(key);
  const Error conflict =
      invalid(key, " = ", entry.value,
              " is also set by [Optimizer] or [LearningRateScheduler]; remove one")
          .at(model.place(key));
  model.erase(key);
  if (key == "optimizer") entry.key = "type";
  if (key == "learning_rate" && description.find("learningratescheduler") != nullptr)
    throw Error(conflict);
  Section& optimizer = description.section("optimizer");
  if (const Entry* other = optimizer.find(entry.key)) {
    if (is_override(*other) == is_override(entry)) throw Error(conflict);
    if (is_override(*other)) return;
    optimizer.erase(entry.key);
  }
  optimizer.entries.push_back(std::move(entry));
}

void move_data_sets(Description& description) {
  Section old = description.section("dataset");
  std::erase_if(description.sections, [](const Section& section) { return section.is("dataset"); });
  rename_key(old, "buffersize", "buffer_size");
  const Properties checked(old, {{"traindata", Kind::kText, kRequired, "the training samples"},
                                 {"validdata", Kind::kText, kOptional, ""},
                                 {"testdata", Kind::kText, kOptional, ""},
                                 {"labeldata", Kind::kText, kOptional, ""},
                                 {"buffer_size", Kind::kCount, kOptional, ""}});
  for (const std::string_view use : {"train", "valid", "test"}) {
    const Entry* path = old.find(cat(use, "data"));
    if (path == nullptr) continue;
    Section& set = description.section(cat(use, "_set"));
    if (set.find("path") != nullptr) continue;
    if (set.find("type") == nullptr) set.set("type", "file");
    set.entries.push_back({"path", path->value, path->line});
    if (checked.has("buffer_size") && set.find("buffer_size") == nullptr)
      set.entries.push_back(*old.find("buffer_size"));
  }
}

}  // namespace

Description current_form(Description description) {
  Splicer splicer(description);
  for (Section& section : description.sections) splicer.add(std::move(section));
  description.sections = splicer.finish();
  for (Section& section : description.sections) update_spellings(section);
  merge_overrides(description.sections);
  if (description.find("model") != nullptr) {
    for (const std::string_view key :
         {"optimizer", "learning_rate", "decay_rate", "decay_steps", "beta1", "beta2", "epsilon"}) {
      move_optimizer_key(description, key);
    }
  }
  if (description.find("dataset") != nullptr) move_data_sets(description);
  return description;
}

}  // namespace nntrainer
