#include "model/session/session.h"

#include <filesystem>

#include "base/system/log.h"
#include "base/system/optional_library.h"
#include "data/files.h"
#include "data/preprocessing/prepared.h"
#include "data/samples/class_names.h"
#include "data/samples/sections.h"
#include "layers/types/backbone.h"
#include "model/language_model.h"
#include "model/session/input_shape.h"

namespace nntrainer {
namespace {

/// The keys whose files hold the result of training. The last two count only without the others.
std::vector<std::string_view> result_keys(const Properties& settings) {
  std::vector<std::string_view> keys;
  for (const std::string_view key : {"save", "save_path", "save_delta"}) {
    if (settings.has(key)) keys.push_back(key);
  }
  for (const std::string_view key : {"save_best_path", "checkpoint"}) {
    if (keys.empty() && settings.has(key)) keys.push_back(key);
  }
  return keys;
}

Content content_of(const LoadedWeights& loaded) {
  if (loaded.holds_run) return Content::kRun;
  if (!loaded.shards.empty()) return Content::kOther;
  return loaded.is_delta ? Content::kDelta : Content::kWeights;
}

std::vector<FileUse> operator+(std::vector<FileUse> files, const std::vector<FileUse>& more) {
  files.insert(files.end(), more.begin(), more.end());
  return files;
}

std::vector<InputFile> input_files(const std::vector<std::string>& paths) {
  return {paths.begin(), paths.end()};
}

bool names_folder(const std::string& path) {
  return path.ends_with('/') || is_folder(path) || extension_of(path).empty();
}

}  // namespace

Session::Session(Description description, Use use)
    : model_(with_input_shape(std::move(description), use)) {
  check_data_sections(model_.description());
  const std::string& file = model_.description().file;
  const std::vector<Section> layers = model_.description().layers();
  if (extension_of(file) != ".onnx" || layers.size() != 1) return;
  if (std::optional<Preprocessing> exported =
          optional_library<Importer>().exported_preprocessing(file)) {
    if (layers.front().find("cut") != nullptr) exported->classes.clear();
    trainer_.assume(std::move(*exported));
  }
}

void Session::plan_ahead(Task task) {
  // Where the samples decide an extent, the trainer plans once it has them.
  if (element_count(sample_layout(model_.network()).inputs) != kUnknown)
    model_.plan(task, model_.batch_size());
}

std::string Session::path(std::string_view key) const {
  return path_of(model_.description(), model_.settings(), key);
}

bool Session::is_given_by_call(std::string_view key) const {
  const Entry* entry = model_.settings().section().find(key);
  return entry != nullptr && entry->line == 0;
}

void Session::load_key(std::string_view key, bool training_state) {
  const std::string file = path(key);
  if (file.empty()) return;
  const bool is_start = key == "weights" || key == "delta";
  LoadOptions options{.partial = is_start && model_.settings().flag("partial_weights"),
                      .training_state = training_state};
  if (file == path("save_path") || file == path("save_best_path"))
    options.format = save_path_format(file);
  const bool chose = chose_weights_ || !is_start || is_given_by_call(key);
  const LoadedWeights loaded = load(file, options);
  chose_weights_ = chose;
  if (!loaded.skipped.empty()) log_info("not loaded from ", file, ": ", some_of(loaded.skipped));
  if (model_.settings().flag("continue_train") && training_state && !loaded.epoch)
    log_info(file, " holds no state for this optimizer, so counting starts again from its weights");
}

void Session::load_start(bool training_state) {
  load_key("weights", training_state);
  load_key("delta", false);
}

void Session::load_save_path() { load_key("save_path", true); }

void Session::load_for_training() {
  const auto exists = [&](std::string_view key) {
    return !path(key).empty() && path_exists(path(key));
  };
  const bool continues = model_.settings().flag("continue_train");
  // A checkpoint knows the start that it belongs to, and is further on than `save_path`.
  if (continues && exists("save_path") && !exists("checkpoint") && !is_given_by_call("weights") &&
      !is_given_by_call("delta")) {
    return load_save_path();
  }
  load_start(continues);
}

std::string_view Session::result_key() const {
  for (const std::string_view key : result_keys(model_.settings())) {
    if (path_exists(path(key))) return key;
  }
  return {};
}

void Session::load_result(bool allow_initial) {
  const std::vector<std::string_view> results = result_keys(model_.settings());
  const std::string& file = model_.description().file;
  if (is_given_by_call("weights") || is_given_by_call("delta") || results.empty() ||
      allow_initial) {
    load_start(false);
  } else if (const std::string_view key = result_key(); !key.empty()) {
    log_info("using the weights in ", path(key));
    if (key == "save_delta") load_key("weights", false);
    load_key(key, false);
  } else {
    throw invalid("there are no weights in ", path(results.front()), ", which ", results.front(),
                  " names; train first, or give --weights")
        .at(file);
  }
  chose_weights_ = true;
  if (allow_initial) partly_loaded_ = false;
  require_answers();
  if (allow_initial || trainer_.initial().empty()) return;
  throw invalid("there are no weights; give --weights (export --initial writes the untrained ones)")
      .at(file);
}

LoadedWeights Session::load(const InputFile& file, const LoadOptions& options) {
  LoadedWeights loaded = trainer_.load(file, options);
  // A delta in its place would be of no use to PEFT.
  const Content content =
      file.name().ends_with(kPeftWeightsName) ? Content::kOther : content_of(loaded);
  // What a partial load has left out would be lost if the model were saved over the file.
  const bool is_whole = !options.partial || (content == Content::kDelta && loaded.skipped.empty());
  if (content != Content::kDelta && is_whole) loaded_.clear();
  // A delta is worth nothing without its base.
  for (FileUse& earlier : loaded_) {
    if (earlier.content == Content::kWeights) earlier.content = Content::kOther;
  }
  for (const std::string& shard : loaded.shards)
    loaded_.push_back({shard, Content::kOther, "a shard of the weights that were loaded"});
  loaded_.push_back(
      {file.name(), is_whole ? content : Content::kOther,
       content == Content::kDelta ? "the delta that was loaded" : "the weights that were loaded"});
  chose_weights_ = true;
  partly_loaded_ = !loaded.skipped.empty();
  return loaded;
}

LoadedWeights Session::load(const std::string& path, const LoadOptions& options) {
  if (!model_.network().language || !is_folder(path)) return load(InputFile(path), options);
  const std::string weights = std::filesystem::path(path) / kPeftWeightsName;
  if (!path_exists(weights))
    throw invalid("there is no ", kPeftWeightsName, " in it; PEFT's save_pretrained writes one")
        .at(path);
  return load(InputFile(weights), options);
}

const Tensor& Session::tensor_to_set(const std::string& name) {
  chose_weights_ = true;
  return trainer_.tensor_to_set(name);
}

void Session::require_answers() const {
  const std::set<std::string>& initial = trainer_.initial();
  if (partly_loaded_ && !initial.empty()) {
    throw invalid("the partial weights lack ", some_of({initial.begin(), initial.end()}),
                  ", which would answer at random; train first")
        .at(loaded_.back().path);
  }
  if (const std::string_view key = chose_weights_ ? "" : result_key(); !key.empty()) {
    throw invalid("the model holds the weights that training starts from, but ", key,
                  " names a result, ", path(key), "; load the one that you mean")
        .at(model_.description().file);
  }
}

Preprocessing Session::preprocessing_after(Use use, const Dataset* train) const {
  Preprocessing preprocessing =
      preprocessing_for(model_, trainer_.meaning(), train != nullptr ? Use::kTrain : use);
  if (train == nullptr) return preprocessing;
  preprocessing.learn_columns(*train, nullptr);
  if (preprocessing.classes.empty()) preprocessing.classes = train->class_names();
  return preprocessing;
}

SampleRequest Session::request_for(Use use, const Dataset* train) {
  const SampleLayout layout = layout_for(model_, Use::kEvaluate);
  // A decoder works beside two copies of a sample: as it is stored and as it is prepared.
  const int64_t beside =
      2 * std::max<int64_t>(element_count(layout.inputs), 0) * size_of(DType::kF32);
  return {layout, preprocessing_after(use, train),
          use != Use::kPredict && !model_.network().label_is_input,
          std::max<int64_t>(model_.spare_memory() - beside, 0), model_.network().text};
}

void Session::note_samples(const std::vector<std::string>& paths) {
  opened_.insert(paths.begin(), paths.end());
}

DatasetPtr Session::open(const std::vector<std::string>& paths,
                         const std::vector<std::string>& labels, const Properties& keys, Use use,
                         const Dataset* train) {
  note_samples(paths);
  note_samples(labels);
  if (const auto& language = model_.network().language; language && labels.empty())
    return language->open_samples(input_files(paths), keys, model_.spare_memory());
  DatasetPtr samples = open_samples(paths, labels, keys, request_for(use, train));
  samples->set_on_file(true);
  return samples;
}

DatasetPtr Session::open(const Section* section, Use use, const Dataset* train) {
  if (section == nullptr) return nullptr;
  const Description& description = model_.description();
  const Properties keys = data_section(description, *section);
  if (!keys.has("path") && keys.has("labels"))
    throw keys.error("labels", "has no samples beside it; set path");
  if (!keys.has("path")) return nullptr;
  return open(paths_of(description, keys, "path"), paths_of(description, keys, "labels"), keys, use,
              train);
}

DatasetPtr Session::open(const Section& section, Use use, const Dataset* train) {
  DatasetPtr samples = open(&section, use, train);
  if (!samples) throw invalid("there is no path; name the samples").at(section.place());
  return samples;
}

DatasetPtr Session::open(std::string_view section_name, Use use, const Dataset* train) {
  return open(model_.description().find(section_name), use, train);
}

void Session::tokenize(const Section& section, const SampleSink& sink) {
  const LanguageModel& language = language_of(model_, "tokenize");
  const Properties keys = data_section(model_.description(), section);
  if (!keys.has("path"))
    throw invalid("there are no samples; give --data, or a path under [train_set]")
        .at(model_.description().file);
  language.tokenize(input_files(paths_of(model_.description(), keys, "path")), keys,
                    model_.spare_memory(), sink);
}

Datasets Session::open_all() {
  plan_ahead(Task::kTrain);
  DatasetPtr train = open("train_set", Use::kTrain);
  if (!train)
    throw invalid("there are no samples; give --data, or a path under [train_set]")
        .at(model_.description().file);
  DatasetPtr test = open("test_set", Use::kEvaluate, train.get());
  const Preprocessing preprocessing = preprocessing_after(Use::kEvaluate, train.get());
  // So that test samples which cannot fit are not found only after training.
  const SampleLayout layout = layout_for(model_, Use::kEvaluate);
  Preprocessing unmended = preprocessing;
  unmended.missing = "error";
  if (test) prepared(arranged(test, layout, unmended), layout, preprocessing);
  return {train, open("valid_set", Use::kEvaluate, train.get()), std::move(test)};
}

FitResult Session::fit(Dataset& train, Dataset* valid, const FitOptions& options) {
  check_destinations(options);
  chose_weights_ = true;
  return trainer_.fit(train, valid, options);
}

float Session::train_step(Dataset& samples) {
  chose_weights_ = true;
  return trainer_.train_step(samples);
}

std::optional<Scores> Session::evaluate(Dataset& samples) {
  require_answers();
  std::optional<Scores> scores = trainer_.evaluate(samples);
  if (!scores) return scores;
  scores->names = trainer_.class_names();
  if (scores->names.empty()) sort_class_names(scores->names = samples.class_names());
  return scores;
}

std::optional<int64_t> Session::predict(Dataset& samples, const OutputSink& sink,
                                        DatasetPtr* answered) {
  require_answers();
  return trainer_.predict(samples, sink, 0, answered);
}

void Session::save(const std::string& path, const SaveOptions& options) {
  check_against_all({path, saved_content(model_), "the weights"});
  trainer_.save(path, options);
}

void Session::save_delta(const std::string& path) {
  check_against_all({path, Content::kDelta, "the delta"});
  trainer_.save_delta(path);
}

Generation Session::generate(std::span<const Message> messages, const TokenSink& sink) {
  require_answers();
  return trainer_.generate(messages, sink);
}

void Session::export_onnx(const std::string& path, int quantized_bits) {
  if (model_.network().language) check_export(path, {});
  check_output(path);
  require_answers();
  trainer_.settle_rejection();
  optional_library<Importer>().export_onnx(trainer_, path, quantized_bits);
}

void Session::check_export(const std::string& path, const ExportOptions& options) const {
  const std::string extension = extension_of(path);
  const bool quantizes = options.quantized_bits != 0;
  if (!model_.network().language) {
    if (extension != ".onnx" && extension != ".safetensors" && extension != ".bin")
      throw invalid("a model is exported as .onnx, .safetensors or .bin; use one of those")
          .at(path);
    if (quantizes && (extension != ".onnx" || options.only_trained))
      throw invalid("--quantize writes a whole model as ONNX; end the name in .onnx").at(path);
  } else if (quantizes &&
             (options.quantized_bits != 8 || extension != ".gguf" || options.only_trained)) {
    throw invalid("a language model is quantised only to int8, as a whole .gguf file").at(path);
  } else if (names_folder(path) && extension != ".onnx") {
    return;
  } else if (extension != ".gguf" && !(extension == ".safetensors" && options.only_trained)) {
    throw invalid("a language model is exported as .gguf or as a folder, whose name ends in /")
        .at(path);
  }
  check_output(path);
}

void Session::export_to(const std::string& path, const ExportOptions& options) {
  check_export(path, options);
  if (const auto& language = model_.network().language;
      language && extension_of(path) != ".safetensors") {
    require_answers();
    return language->write(model_, path, options,
                           [&](const std::string& file) { check_output(file); });
  }
  if (options.only_trained) return save_delta(path);
  extension_of(path) == ".onnx" ? export_onnx(path, options.quantized_bits) : save(path);
}

std::vector<FileUse> Session::inputs() const {
  std::vector<FileUse> files = files_of(model_) + loaded_;
  for (const std::string& path : opened_) files.push_back({path, Content::kOther, "the samples"});
  return files;
}

void Session::check_against_all(const FileUse& output) const {
  require_harmless(output, inputs() + files_named_by(model_));
}

void Session::check_output(const std::string& path) const {
  check_against_all({path, Content::kOther, "the output"});
}

void Session::check_destinations(const FitOptions& options) const {
  std::vector<FileUse> in_use = inputs();
  for (const FileUse& output :
       {FileUse{options.checkpoint, Content::kRun, "the checkpoint"},
        FileUse{options.save, saved_content(model_), "save"},
        FileUse{options.save_delta, Content::kDelta, "save_delta"},
        FileUse{options.save_path, saved_content(model_), "save_path"},
        FileUse{options.save_best_path, saved_content(model_), "save_best_path"},
        FileUse{options.plot, Content::kOther, "the plot"}}) {
    if (output.path.empty()) continue;
    require_harmless(output, in_use);
    in_use.push_back(
        {output.path, Content::kOther,
         output.content == Content::kRun ? output.role : cat("the file of ", output.role)});
  }
}

}  // namespace nntrainer
