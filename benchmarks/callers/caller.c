/* caller JOB MODEL COUNT: times predict, train_step or fit on COUNT samples, or COUNT tokens of
 * generate, on one thread. Caller.java and caller.py do the same. */

#define _POSIX_C_SOURCE 199309L  // NOLINT(bugprone-reserved-identifier): for clock_gettime
#include <nntrainer-extensions.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kWarmUp = 3, kMostCalls = 1 << 20 };

static void check(int status) {
  if (status == ML_ERROR_NONE) return;
  (void)fprintf(stderr, "%s\n", nntrainer_last_error());
  exit(1);
}

static double now_ms(void) {
  struct timespec time;
  (void)clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e3 * (double)(time.tv_sec % 100000) + 1e-6 * (double)time.tv_nsec;
}

static int by_size(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static size_t floats_of(ml_train_model_h model, nntrainer_list_e list, size_t samples) {
  nntrainer_entry_s entry;
  check(nntrainer_model_describe(model, list, 0, &entry));
  for (int axis = 0; axis < entry.rank; ++axis) samples *= (size_t)llabs(entry.shape[axis]);
  return samples;
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const char* job = argv[1];
  const bool generates = strcmp(job, "generate") == 0;
  const size_t count = strtoul(argv[3], NULL, 10);
  ml_train_model_h model = NULL;
  check(ml_train_model_construct_with_conf(argv[2], &model));
  check(nntrainer_model_set_threads(model, 1));
  if (generates) check(nntrainer_model_set(model, "model", "max_tokens", argv[3]));
  check(nntrainer_model_compile(model));

  const size_t inputs = floats_of(model, NNTRAINER_LIST_INPUTS, count);
  const size_t outputs = generates ? 1 : floats_of(model, NNTRAINER_LIST_OUTPUTS, count);
  float* x = calloc(inputs + outputs + count + 1, sizeof(float));
  if (x == NULL) return 1;
  for (size_t i = 0; i < inputs; ++i) x[i] = (float)(i % 251) / 251;
  const nntrainer_array_s input = {x, inputs, NNTRAINER_FLOAT32, 0, NULL};
  const nntrainer_output_s output = {x + inputs, outputs};
  const nntrainer_array_s label = {x + inputs + outputs, count, NNTRAINER_FLOAT32, 0, NULL};
  const nntrainer_samples_s samples = {count, &input, 1, &label, 1};
  const nntrainer_message_s turn = {"user", "Tell me a long story."};

  static double times[kMostCalls];
  int calls = 0;
  for (const double end = now_ms() + 500;
       calls < kMostCalls && (calls < 2 * kWarmUp || now_ms() < end); ++calls) {
    const double start = now_ms();
    if (generates) {
      check(nntrainer_model_generate(model, &turn, 1, NULL, NULL, NULL));
    } else if (strcmp(job, "predict") == 0) {
      check(nntrainer_model_predict(model, &samples, &output, 1));
    } else if (strcmp(job, "train_step") == 0) {
      check(nntrainer_model_train_step(model, &samples, NULL));
    } else {
      check(nntrainer_model_fit(model, &samples, NULL, NULL, NULL));
    }
    times[calls] = now_ms() - start;
  }
  qsort(times + kWarmUp, (size_t)(calls - kWarmUp), sizeof(double), by_size);
  printf("{\"ms\": %g}\n", times[(calls + kWarmUp) / 2]);
  free(x);
  return ml_train_model_destroy(model);
}
