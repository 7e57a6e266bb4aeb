#include "command.h"
#include "data/samples/sections.h"
#include "model/session/session.h"
#include "output.h"
#include "predictions.h"
#include "standard_input.h"

namespace nntrainer::cli {
namespace {

bool reads_standard_input(const Description& description) {
  for (const std::string_view name : {"test_set", "valid_set"}) {
    const Properties keys = data_section(description, name);
    if (keys.has("path")) return keys.text("path") == "-" || keys.text("path") == "/dev/stdin";
  }
  return has_piped_input();
}

Predictions::Captions captions_for(Session& session, const DatasetPtr& answered, bool is_piped) {
  Predictions::Captions captions{session.trainer().class_names()};
  const Model& model = session.model();
  if (captions.classes.empty() && model.settings().has("reject")) captions.classes = {"0"};
  const std::string first = answered->sample_file(0);
  if (first.empty() || (is_piped && path_exists(first))) return captions;
  captions.file = [=](int64_t index) { return answered->sample_file(index); };
  if (data_section(model.description(), "test_set").has("group_column"))
    captions.file_heading = "recording";
  return captions;
}

int predict(const Arguments& arguments) {
  Session session(describe(arguments), Use::kPredict);
  const Model& model = session.model();
  const std::string path = path_of(model.description(), model.settings(), "output");
  const bool json = arguments.has("--json");
  if (json && !path.empty())
    throw invalid("--json prints the predictions; leave it or the output file out").at(path);
  const PredictionFormat format = !path.empty() ? prediction_format(path)
                                  : json        ? PredictionFormat::kJson
                                                : PredictionFormat::kCsv;
  if (!path.empty()) session.check_output(path);
  session.plan_ahead(Task::kPredict);
  session.load_result();
  std::optional<StandardInput> piped;
  if (reads_standard_input(model.description())) piped.emplace(session);
  const Port& last = model.network().outputs.back();
  Predictions predictions(last.is_note ? last.layer : "");
  DatasetPtr samples;
  DatasetPtr answered;
  try {
    Section section = data_section(model.description(), "test_set").section();
    if (piped) section.set("path", piped->path());
    samples =
        piped ? session.open(section, Use::kPredict) : open_test_samples(session, Use::kPredict);
    session.predict(
        *samples,
        [&](int64_t /*first*/, std::span<const Tensor> outputs) { predictions.add(outputs); },
        &answered);
  } catch (const Error& error) {
    if (!piped) throw;
    throw Error(error.code(), piped->reworded(error.what()));
  }
  const Predictions::Captions captions = captions_for(session, answered, piped.has_value());
  if (path.empty()) {
    predictions.write(format, captions, [](const void* text, int64_t count) {
      print_text({static_cast<const char*>(text), static_cast<size_t>(count)});
    });
    return kDone;
  }
  OutputFile file(path);
  predictions.write(format, captions,
                    [&](const void* bytes, int64_t count) { file.write(bytes, count); });
  file.commit();
  return kDone;
}

}  // namespace

Command predict_command() {
  const Options own = {{"--output", "FILE",
                        "A .csv, .npy or raw .f32 file; by default CSV is printed", Kind::kText,
                        "model.output"}};
  return {"predict", "Writes a model's outputs for some samples, or for those on standard input",
          data_options("test_set") + own + weight_options(), predict};
}

}  // namespace nntrainer::cli
