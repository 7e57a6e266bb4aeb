#include "data/samples/sections.h"
#include "formats/predictions.h"
#include "output.h"
#include "session.h"

namespace nntrainer::cli {
namespace {

int predict(const Arguments& arguments) {
  Model model(describe(arguments));
  Trainer trainer(model);
  const std::string path = path_of(model.description(), model.settings(), "output");
  const PredictionFormat format = path.empty() ? PredictionFormat::kCsv : prediction_format(path);
  if (!path.empty()) require_destination(model, path);
  plan_ahead(model, Task::kPredict);
  load_trained_weights(trainer);
  const std::shared_ptr<Dataset> samples = open_test_samples(trainer, Use::kPredict);

  Predictions predictions;
  trainer.predict(*samples, [&](int64_t /*first*/, std::span<const Tensor> outputs) {
    predictions.add(outputs);
  });
  Predictions::Captions captions{trainer.class_names()};
  if (!samples->sample_file(0).empty())
    captions.file = [&](int64_t index) { return samples->sample_file(index); };
  if (path.empty()) {
    predictions.write(format, captions, [](const void* line, int64_t count) {
      print_line({static_cast<const char*>(line), static_cast<size_t>(count - 1)});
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
