#include "command.h"
#include "data/samples/sections.h"
#include "model/session/session.h"
#include "output.h"
#include "predictions.h"

namespace nntrainer::cli {
namespace {

int predict(const Arguments& arguments) {
  Session session(describe(arguments));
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
  const DatasetPtr samples = open_test_samples(session, Use::kPredict);

  Predictions predictions;
  session.predict(*samples, [&](int64_t /*first*/, std::span<const Tensor> outputs) {
    predictions.add(outputs);
  });
  Predictions::Captions captions{session.trainer().class_names()};
  if (!samples->sample_file(0).empty())
    captions.file = [&](int64_t index) { return samples->sample_file(index); };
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
  return {"predict", "Writes a model's outputs for some samples",
          data_options("test_set") + own + weight_options(), predict};
}

}  // namespace nntrainer::cli
