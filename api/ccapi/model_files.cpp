#include <filesystem>

#include "compat/current_form.h"
#include "data/samples/sections.h"
#include "formats/ini.h"
#include "layers/types/backbone.h"
#include "model/settings.h"
#include "model_state.h"

namespace ml::train {
namespace {

namespace fs = std::filesystem;
using nntrainer::Description;
using nntrainer::extension_of;
using nntrainer::invalid;
using nntrainer::WeightFormat;

Description read_model(const std::string& path) {
  if (!nntrainer::backbone_type(path).empty()) {
    if (!nntrainer::is_folder(path)) const nntrainer::InputFile readable(path);
    return nntrainer::describe_backbone(path);
  }
  if (extension_of(path) != ".ini")
    throw invalid(path, " is not an .ini, .onnx, .tflite or .gguf file, or a folder");
  return nntrainer::read_ini(path);
}

/// Fills `empty`. Keys of [model] that were set beforehand win over the file's.
Parts loaded_into(const Parts& empty, Description description) {
  const bool has_dataset = empty.datasets != decltype(empty.datasets){};
  if (!empty.layers.empty() || empty.optimizer || has_dataset || !empty.file.empty())
    throw invalid("the model is not empty; load a description into a new one");
  if (description.find("model") == nullptr)
    throw invalid("there is no [model] section; add one").at(description.file);
  description = nntrainer::current_form(std::move(description));
  for (const nntrainer::Entry& entry : empty.settings->section().entries)
    description.section("model").set(entry.key, entry.value);
  return Parts::from(description);
}

/// So that the description means the same in a file in any folder.
Description with_absolute_paths(Description description) {
  const Description original = description;
  const nntrainer::Properties settings(*original.find("model"), nntrainer::model_keys());
  for (const char* key : {"weights", "delta", "save", "save_delta", "save_path", "save_best_path",
                          "checkpoint", "plot"}) {
    if (!settings.has(key)) continue;
    description.section("model").set(key, fs::absolute(path_of(original, settings, key)).string());
  }
  for (const char* name : kDataSections) {
    for (const char* key : {"path", "labels"}) {
      std::vector<std::string> paths = paths_of(original, data_section(original, name), key);
      for (std::string& path : paths) path = fs::absolute(path).string();
      if (!paths.empty()) description.section(name).set(key, nntrainer::join(paths, ","));
    }
  }
  return description;
}

void save_bin(Compiled& compiled, const std::string& path) {
  nntrainer::SaveOptions options{nntrainer::save_path_format(path)};
  if (options.format == WeightFormat::kBin && compiled.model.optimizer() != nullptr)
    options.epoch = compiled.trainer.epoch();
  compiled.session.save(path, options);
}

void save_ini(Compiled& compiled, const std::string& path, bool with_bin) {
  if (nntrainer::path_exists(path)) throw invalid(path, " exists; remove it or use another name");
  Description description = with_absolute_paths(compiled.description);
  const fs::path bin = fs::path(path).replace_extension(".bin");
  if (with_bin) {
    if (bin == path) throw invalid(path, " would hold the weights too; use a name ending in .ini");
    description.section("model").erase("weights");
    description.section("model").erase("delta");
    description.section("model").set("save_path", bin.filename().string());
  }
  const std::string text = nntrainer::format_ini(description);
  nntrainer::require_writable(path);
  if (with_bin) save_bin(compiled, bin.string());
  nntrainer::replace_file(path, text);
}

nntrainer::Error unsupported(ModelFormat format) {
  return invalid("format ", static_cast<int>(format), " is not BIN, INI, INI_WITH_BIN or ONNX");
}

}  // namespace

int Model::loadFromConfig(const std::string& path) {
  state_->replace(loaded_into(state_->parts, read_model(path)));
  return ML_ERROR_NONE;
}

void Model::loadFromString(const std::string& ini, const std::string& directory) {
  Description description = nntrainer::parse_ini(ini);
  description.directory = directory;
  state_->replace(loaded_into(state_->parts, std::move(description)));
}

void Model::save(const std::string& path, ModelFormat format) {
  Compiled& compiled = state_->compiled();
  switch (format) {
    case MODEL_FORMAT_BIN:
      return save_bin(compiled, path);
    case MODEL_FORMAT_INI:
    case MODEL_FORMAT_INI_WITH_BIN:
      return save_ini(compiled, path, format == MODEL_FORMAT_INI_WITH_BIN);
    case MODEL_FORMAT_ONNX:
      return compiled.session.export_onnx(path);
    default:
      throw unsupported(format);
  }
}

void Model::load(const std::string& path, ModelFormat format) {
  if (format == MODEL_FORMAT_BIN) {
    state_->idle().session.load(nntrainer::InputFile(path), {nntrainer::save_path_format(path)});
    return state_->follow_weights();
  }
  if (format != MODEL_FORMAT_INI && format != MODEL_FORMAT_INI_WITH_BIN &&
      format != MODEL_FORMAT_ONNX) {
    throw unsupported(format);
  }
  if ((format == MODEL_FORMAT_ONNX) != (extension_of(path) == ".onnx"))
    throw invalid(path, " does not have the extension of that format");
  Parts parts = loaded_into(state_->parts, read_model(path));
  parts.weights_in_save_path = format == MODEL_FORMAT_INI_WITH_BIN;
  if (parts.weights_in_save_path && parts.settings->getProperty("save_path").empty())
    throw invalid("[model] has no save_path to name the weights; load it as INI").at(path);
  state_->replace(std::move(parts));
}

void Model::saveWeights(const std::string& path) { state_->compiled().session.save(path); }

void Model::saveCheckpoint(const std::string& path) {
  Compiled& compiled = state_->idle();
  compiled.session.save(path, {.epoch = compiled.trainer.epoch()});
}

void Model::saveDelta(const std::string& path) { state_->compiled().session.save_delta(path); }

void Model::exportTo(const std::string& path, const nntrainer::ExportOptions& options) {
  state_->idle().session.export_to(path, options);
}

void Model::loadWeights(const std::string& path, bool partial) {
  state_->idle().session.load(path, {.partial = partial});
  state_->follow_weights();
}

void Model::loadWeights(const nntrainer::InputFile& file, bool partial) {
  state_->idle().session.load(file, {.partial = partial});
  state_->follow_weights();
}

}  // namespace ml::train
