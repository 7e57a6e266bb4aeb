// What the library leaves alone in the process of its host.

#include <dlfcn.h>
#include <sched.h>
#include <sys/wait.h>
#include <tensor.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/system/process.h"
#include "support.h"
#include "support/scratch_folder.h"

namespace nntrainer::test {
namespace {

/// Wide enough for both threads to work.
constexpr const char* kWideIni = R"(
[model]
loss = mse
batch_size = 10
epochs = 3
threads = 2
[optimizer]
type = adam
learning_rate = 0.001
[wide]
type = fully_connected
input_shape = 3
unit = 512
[wider]
type = fully_connected
unit = 512
[fc]
type = fully_connected
unit = 2
)";

const LinearSamples kData;

std::vector<float> trained(const ScopedModel& model, nntrainer_progress_cb callback = nullptr,
                           void* user_data = nullptr) {
  EXPECT_OK(nntrainer_model_fit(model, &kData.samples, nullptr, callback, user_data));
  return model.tensor("fc.weight", 1024);
}

std::vector<float> undisturbed() { return trained(ScopedModel(kWideIni)); }

TEST(Guest, TheHostKeepsItsFloatModeAndKernelsTheirs) {
  const ScopedModel model(kWideIni);
  const auto predicted = [&] {
    std::vector<float> outputs(kData.y.size());
    const nntrainer_output_s room{outputs.data(), outputs.size()};
    EXPECT_OK(nntrainer_model_predict(model, &kData.samples, &room, 1));
    return outputs;
  };
  const auto check_mode = [](const nntrainer_progress_s*, void*) {
    const volatile float tiny = 1e-38F;
    EXPECT_GT(tiny / 8, 0);
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
  };
  const std::vector<float> expected = predicted();
  std::fesetround(FE_UPWARD);
  const std::vector<float> outputs = predicted();
  trained(model, check_mode);
  check_mode(nullptr, nullptr);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(outputs, expected);
}

TEST(Guest, TheHostsLocaleNeitherChangesNorMatters) {
  struct Comma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    std::string do_grouping() const override { return "\1"; }
  };
  const std::vector<float> expected = undisturbed();
  const std::locale commas(std::locale::classic(), new Comma);
  const std::locale before = std::locale::global(commas);
  const std::vector<float> weights = trained(ScopedModel(kWideIni));
  EXPECT_TRUE(std::locale::global(before) == commas);
  EXPECT_EQ(weights, expected);
}

TEST(Guest, NoSignalIsHandledOrTakenByOurThreads) {
  const auto handlers = [] {
    std::vector<void (*)(int)> all;
    for (int number = 1; number < SIGRTMIN; ++number) {
      struct sigaction action{};
      sigaction(number, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  const auto before = handlers();
  undisturbed();
  EXPECT_EQ(handlers(), before);

  const auto is_blocked = [](int number) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    return sigismember(&blocked, number) == 1;
  };
  start_thread([&] { EXPECT_TRUE(is_blocked(SIGINT) && !is_blocked(SIGSEGV)); }).join();
  EXPECT_FALSE(is_blocked(SIGINT));
}

TEST(Guest, BlasKeepsItsThreads) {
  void* blas = dlopen("libopenblas.so.0", RTLD_LAZY);
  ASSERT_NE(blas, nullptr);
  const auto threads = reinterpret_cast<int (*)()>(dlsym(blas, "openblas_get_num_threads"));
  const int before = threads();
  undisturbed();
  const Tensor square = Tensor::zeros({64, 64});
  EXPECT_EQ(square.dot(square).count(), 64 * 64);
  EXPECT_EQ(threads(), before);
}

TEST(Guest, TheSlowestClusterIsLeftOut) {
  cpu_set_t allowed;
  ASSERT_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
  const int cores = CPU_COUNT(&allowed);
  const ScratchFolder scratch;
  const auto write = [&](const std::string& name, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(scratch.path(name)).parent_path());
    std::ofstream(scratch.path(name)) << text << '\n';
  };
  const auto rate = [&](const char* measure, int first, int others) {
    for (int core = 0, speed = first; core < CPU_SETSIZE; ++core) {
      if (CPU_ISSET(core, &allowed) == 0) continue;
      write(cat("sys/devices/system/cpu/cpu", core, measure), cat(std::exchange(speed, others)));
    }
    return fast_cores(scratch.path("sys"));
  };
  EXPECT_EQ(fast_cores(scratch.path("sys")), cores);
  EXPECT_EQ(rate("/cpufreq/cpuinfo_max_freq", 2900, 3000), cores);
  EXPECT_EQ(rate("/cpufreq/cpuinfo_max_freq", 1800, 3000), std::max(1, cores - 1));
  EXPECT_EQ(rate("/cpu_capacity", 1024, 300), 1);
  write("sys/fs/cgroup/cpu.max", "50000 100000");
  EXPECT_EQ(available_cores(scratch.path("sys")), 1);
}

TEST(Guest, APauseOrAReleaseChangesNoResult) {
  const ScopedModel model(kWideIni);
  std::atomic<int64_t> steps = 0;
  const auto count = [](const nntrainer_progress_s* now, void* counter) {
    *static_cast<std::atomic<int64_t>*>(counter) = now->step;
  };
  ASSERT_OK(nntrainer_model_pause(model));
  std::vector<float> weights;
  std::thread run([&] { weights = trained(model, count, &steps); });
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  EXPECT_EQ(steps, 0);
  EXPECT_OK(nntrainer_model_resume(model));
  run.join();
  EXPECT_EQ(weights, undisturbed());

  const ScopedModel whole(kWideIni), released(kWideIni);
  for (int step = 0; step < 3; ++step) {
    ASSERT_OK(nntrainer_model_train_step(whole, &kData.samples, nullptr));
    ASSERT_OK(nntrainer_model_train_step(released, &kData.samples, nullptr));
    ASSERT_OK(nntrainer_model_release_memory(released));
  }
  EXPECT_EQ(released.tensor("fc.weight", 1024), whole.tensor("fc.weight", 1024));
}

TEST(Forks, AChildUsesIdleModelsAndIsRefusedThoseThatRun) {
#if !defined(__x86_64__)
  GTEST_SKIP() << "qemu cannot start threads in the child of a process that has some";
#endif
  const ScopedModel idle(kWideIni), twin(kWideIni), busy(kWideIni);
  trained(idle);
  trained(twin);
  const std::vector<float> expected = trained(twin);
  ASSERT_OK(nntrainer_model_set(busy, "model", "epochs", "1000000"));
  std::atomic<bool> runs = false;
  const auto note = [](const nntrainer_progress_s*, void* flag) {
    *static_cast<std::atomic<bool>*>(flag) = true;
  };
  std::thread run([&] { nntrainer_model_fit(busy, &kData.samples, nullptr, note, &runs); });
  while (!runs) std::this_thread::yield();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    int64_t epoch = 0;
    const bool is_refused = nntrainer_model_get_epoch(busy, &epoch) != ML_ERROR_NONE;
    _exit(is_refused && trained(idle) == expected ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_OK(nntrainer_model_cancel(busy));
  run.join();
}

}  // namespace
}  // namespace nntrainer::test
