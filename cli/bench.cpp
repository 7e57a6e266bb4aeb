#include <algorithm>
#include <chrono>
#include <fstream>

#include "base/json.h"
#include "command.h"

#include "kernels/simd/instruction_set.h"
#include "model/random_batch.h"
#include "model/training/trainer.h"

#include "output.h"
#include "runtime/profile.h"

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

std::string phase_name(Phase phase) {
  if (phase == Phase::kForward) return "forward";
  return phase == Phase::kBackward ? "backward" : "update";
}

using ProfileRows = std::map<std::vector<std::string>, Profile::Totals>;

/// The slowest first.
void print_times(std::vector<std::string> header, const ProfileRows& totals, double steps) {
  std::vector<std::pair<std::vector<std::string>, Profile::Totals>> sorted(totals.begin(),
                                                                           totals.end());
  std::sort(sorted.begin(), sorted.end(),
            [](const auto& a, const auto& b) { return a.second.seconds > b.second.seconds; });
  double whole = 0;
  for (const auto& [names, each] : sorted) whole += each.seconds;
  const size_t text_columns = header.size();
  header.insert(header.end(), {"ms", "share", "GFLOP/s", "GB/s"});
  Rows rows = {header};
  for (const auto& [names, each] : sorted) {
    rows.push_back(names);
    rows.back().insert(
        rows.back().end(),
        {fixed(1e3 * each.seconds / steps, 3), percent(each.seconds / whole),
         fixed(1e-9 * each.flops / each.seconds, 1), fixed(1e-9 * each.bytes / each.seconds, 1)});
  }
  print_table(rows, text_columns);
  print("");
}

void print_profile(const Profile& profile, int64_t steps, bool as_json) {
  const auto count = static_cast<double>(steps);
  ProfileRows by_layer;
  ProfileRows by_kernel;
  for (const auto& [key, each] : profile.kernels) {
    const auto& [layer, phase, kernel] = key;
    if (as_json) {
      print(JsonObject()
                .add("layer", layer)
                .add("phase", phase_name(phase))
                .add("kernel", kernel)
                .add("ms", 1e3 * each.seconds / count)
                .add("flops", each.flops / count)
                .add("bytes", each.bytes / count));
    }
    by_layer[{layer, phase_name(phase), kernel}] = each;
    Profile::Totals& sum = by_kernel[{phase_name(phase), kernel}];
    sum = {sum.seconds + each.seconds, sum.flops + each.flops, sum.bytes + each.bytes};
  }
  if (as_json) return;
  print_times({"layer", "phase", "kernel"}, by_layer, count);
  print_times({"phase", "kernel"}, by_kernel, count);
}

int bench(const Arguments& arguments) {
  if (arguments.has("--instruction-set"))
    kernels::use_instruction_set(lower_case(arguments.text("--instruction-set")));
  Session session(describe(arguments));
  Model& model = session.model();
  const Task task = arguments.has("--predict") ? Task::kPredict : Task::kTrain;
  const int64_t steps = arguments.integer("--steps", kDefaultSteps);
  const int64_t length = arguments.integer("--length", kDefaultLength);
  for (const auto& [symbol, extent] : model.network().typical_extents)
    model.expect_extent(symbol, length);
  const int64_t planned = model.memory(task, model.batch_size()).total();
  RandomBatches batches(sample_layout(model.network()), model.batch_size(), length);
  Profile profile;
  std::vector<float> milliseconds;
  for (int64_t step = -arguments.integer("--warmup", kDefaultWarmUp); step < steps; ++step) {
    if (step == 0 && arguments.has("--profile")) model.profile_into(&profile);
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
  if (arguments.has("--profile")) print_profile(profile, steps, arguments.has("--json"));
  const bool reads_tokens = model.network().language != nullptr;
  const double token_rate = 1000 * static_cast<double>(model.batch_size() * length) / median;
  if (arguments.has("--json")) {
    JsonObject line;
    if (reads_tokens) line.add("tokens_per_s", token_rate);
    print(line.add("step_ms", median)
              .add("peak_rss_mb", peak_resident_mib())
              .add("planned_bytes", planned)
              .add("steps", steps)
              .add("batch_size", model.batch_size())
              .add("threads", model.threads())
              .add("instruction_set", kernels::instruction_set()));
    return kDone;
  }
  print(fixed(median, 3), " ms a step (median of ", steps, ", batch size ", model.batch_size(),
        ", ", model.threads(), " threads, ", kernels::instruction_set(), ")");
  if (reads_tokens) print(fixed(token_rate, 1), " tokens a second");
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
              {"--instruction-set", "NAME", "A lesser one than the processor has, such as avx2"},
              {"--predict", "", "Times inference instead"},
              {"--profile", "", "Shows time, GFLOP/s and GB/s by layer and by kernel"},
          },
          bench};
}

}  // namespace nntrainer::cli
