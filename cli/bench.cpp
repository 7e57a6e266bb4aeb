#include <algorithm>
#include <chrono>
#include <fstream>

#include "base/json.h"
#include "command.h"
#include "compiler/plan.h"
#include "model/random_batch.h"
#include "model/trainer.h"
#include "optimizers/optimizer.h"
#include "output.h"

namespace nntrainer::cli {
namespace {

constexpr int64_t kDefaultSteps = 20;
constexpr int64_t kDefaultWarmUp = 3;
constexpr int64_t kDefaultLength = 128;

/// From /proc, because `getrusage` also counts the process that started this one.
double peak_resident_mib() {
  std::ifstream status("/proc/self/status");
  double kib = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kib;
  }
  return kib / 1024;
}

int64_t planned_bytes(Model& model, Task task) {
  int64_t bytes = model.plan(task, model.batch_size()).arena_bytes;
  for (const Parameter& parameter : model.network().parameters) {
    const size_t slots = task == Task::kTrain && parameter.trainable
                             ? model.optimizer()->slot_names(parameter).size()
                             : 0;
    bytes += parameter.shape.count() * size_of(parameter.dtype) * static_cast<int64_t>(1 + slots);
  }
  return bytes;
}

int bench(const Arguments& arguments) {
  Model model(describe(arguments));
  const Task task = arguments.has("--predict") ? Task::kPredict : Task::kTrain;
  const int64_t steps = arguments.integer("--steps", kDefaultSteps);
  RandomBatches batches(sample_layout(model.network()), model.batch_size(),
                        arguments.integer("--length", kDefaultLength));
  std::vector<float> milliseconds;
  for (int64_t step = -arguments.integer("--warmup", kDefaultWarmUp); step < steps; ++step) {
    const Batch& batch = batches.next();
    const auto start = std::chrono::steady_clock::now();
    if (task == Task::kTrain) {
      model.train_step(batch);
    } else {
      model.predict(batch);
    }
    const std::chrono::duration<float, std::milli> time = std::chrono::steady_clock::now() - start;
    if (step >= 0) milliseconds.push_back(time.count());
  }
  std::sort(milliseconds.begin(), milliseconds.end());
  const double median = (milliseconds[steps / 2] + milliseconds[(steps - 1) / 2]) / 2;
  const int64_t planned = planned_bytes(model, task);
  if (arguments.has("--json")) {
    print(JsonObject()
              .add("step_ms", median)
              .add("peak_rss_mb", peak_resident_mib())
              .add("planned_bytes", planned)
              .add("steps", steps)
              .add("batch_size", model.batch_size())
              .add("threads", model.threads()));
    return kDone;
  }
  print(fixed(median, 3), " ms a step (median of ", steps, ", batch size ", model.batch_size(),
        ", ", model.threads(), " threads)");
  print(byte_size(planned), " planned, ", fixed(peak_resident_mib(), 1), " MiB peak resident");
  return kDone;
}

}  // namespace

Command bench_command() {
  return {"bench",
          "Times whole training steps on fresh random batches",
          {
              {"--steps", "K", cat("Steps to time (", kDefaultSteps, ")"), Kind::kCount},
              {"--warmup", "K", cat("Steps before those (", kDefaultWarmUp, ")"), Kind::kIndex},
              {"--length", "N", cat("For extents that the data decides (", kDefaultLength, ")"),
               Kind::kCount},
              {"--predict", "", "Times inference instead"},
          },
          bench};
}

}  // namespace nntrainer::cli
