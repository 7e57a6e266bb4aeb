#include "app/open.h"

#include <algorithm>

#include "app/listed.h"
#include "app/sequences.h"
#include "app/sounds.h"
#include "app/texts.h"
#include "data/files.h"
#include "data/samples/sections.h"
#include "model/language_model.h"

namespace nntrainer::app {
namespace {

using enum Column::Kind;

bool all_are(const std::vector<Column>& columns, Column::Kind kind) {
  return std::ranges::count(columns, kind, &Column::kind) == std::ssize(columns);
}

std::vector<std::string> paths_in(const std::vector<Column>& columns) {
  std::vector<std::string> paths;
  for (const Column& column : columns) {
    if (column.kind != kFiles) continue;
    if (column.strings.empty()) throw invalid("the list of files is empty");
    paths.insert(paths.end(), column.strings.begin(), column.strings.end());
  }
  return paths;
}

/// Opens each column for the model's field at its position.
class Opener {
 public:
  Opener(const Samples& samples, const Properties& keys, const SampleRequest& request,
         bool is_language_model)
      : samples_(samples),
        keys_(keys),
        request_(request),
        knows_padding_(is_language_model ||
                       std::ranges::any_of(request.layout.inputs, [](const Field& field) {
                         return field.is_padded || field.is_mask;
                       })) {}

  DatasetPtr open() {
    const bool has_rows = all_are(samples_.inputs, kSequences) && takes_recordings(request_);
    require_count(samples_.inputs, request_.layout.inputs, "inputs");
    std::vector<DatasetPtr> inputs;
    for (size_t k = 0; !has_rows && k < samples_.inputs.size(); ++k) inputs.push_back(input(k));
    std::vector<DatasetPtr> labels;
    if (request_.labelled && !request_.layout.labels.empty()) {
      require_count(samples_.labels, request_.layout.labels, "labels");
      for (size_t k = 0; k < samples_.labels.size(); ++k)
        labels.push_back(has_rows && samples_.labels[k].kind == kSequences ? nullptr : label(k));
    }
    if (has_rows) return open_recordings(samples_, labels, request_);
    const DatasetPtr all = joined(inputs, labels);
    return kept_.size() > 0 && kept_.size() < all->size() ? kept_.of(all) : all;
  }

 private:
  static void require_count(const std::vector<Column>& given, const std::vector<Field>& wanted,
                            std::string_view kind) {
    if (given.size() == wanted.size()) return;
    throw invalid("the samples have ", given.size(), " ", kind, ", but the model takes ",
                  wanted.size());
  }

  DatasetPtr input(size_t k) {
    const Column& column = samples_.inputs[k];
    const std::string name = cat("input ", k);
    SampleRequest request = request_;
    request.layout = {{request_.layout.inputs[k]}};
    if (column.kind == kSounds) return open_sounds(column, name, request);
    request.labelled = false;
    if (k > 0) request.preprocessing.input_columns.clear();
    if (k > 0) request.preprocessing.table.emplace();  // only the first input's is kept
    if (column.kind == kFiles) return open_samples(column.strings, {}, keys_, request);
    if (column.kind != kTexts) return numbers(column, name, request.layout.inputs[0], false);
    return request.text ? open_encoder_texts(column, name, keys_, request, kept_)
                        : open_cells(column, name, keys_, request);
  }

  DatasetPtr label(size_t k) {
    const Column& column = samples_.labels[k];
    const std::string name = cat("label ", k);
    if (column.kind == kTexts) return open_class_names(column, name);
    if (column.kind == kFiles)
      throw invalid(name, " is a file; give the inputs as files too, or the labels from memory");
    return numbers(column, name, request_.layout.labels[k], true);
  }

  DatasetPtr numbers(const Column& column, const std::string& name, const Field& wanted,
                     bool is_label) const {
    if (column.kind == kSequences)
      return open_padded(column, name, wanted, is_label, knows_padding_);
    if (column.kind == kArray && column.numbers.size() == 1)
      return open_array(column.numbers.front(), name);
    if (column.kind == kChats)
      throw invalid(name, " holds chats, which are all that a language model's samples have");
    throw invalid(name, " cannot be of that kind; give numbers or class names");
  }

  const Samples& samples_;
  const Properties& keys_;
  const SampleRequest& request_;
  bool knows_padding_;
  Stretches kept_;
};

}  // namespace

DatasetPtr open(Session& session, const Samples& samples, const Section& section, Use use,
                const Dataset* train) {
  if (samples.inputs.empty()) throw invalid("the samples have no inputs");
  Model& model = session.model();
  Section own = data_section(model.description(), section).section();
  const std::vector<std::string> paths = paths_in(samples.inputs);
  if (all_are(samples.inputs, kFiles) && all_are(samples.labels, kFiles))
    return session.open(paths, paths_in(samples.labels), data_section({}, own), use, train);

  // Each sample of a prediction needs its answer.
  const Entry* too_long = own.find("too_long");
  if (use == Use::kPredict && too_long != nullptr && lower_case(too_long->value) == "skip")
    own.set("too_long", "cut");
  const Column& first = samples.inputs.front();
  const auto& language = model.network().language;
  if (language && (first.kind == kTexts || first.kind == kChats)) {
    if (samples.inputs.size() > 1 || !samples.labels.empty())
      throw invalid("a language model's chats and texts are their own labels; give nothing else");
    own.erase("encoding");
    own.erase("text_column");
    return language->open_samples({as_json_lines(first)}, data_section({}, own),
                                  model.spare_memory());
  }
  session.note_samples(paths);
  const SampleRequest request = session.request_for(use, train);
  return Opener(samples, data_section({}, own), request, language != nullptr).open();
}

}  // namespace nntrainer::app
