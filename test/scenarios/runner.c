/* The C runner; see README.md. What it allocates lasts until it ends. */

#include <nntrainer-extensions.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kMostColumns = 4, kMostFields = 4096, kMostBytes = 1 << 26 };

typedef struct {
  nntrainer_array_s inputs[kMostColumns];
  nntrainer_array_s labels[kMostColumns];
  nntrainer_samples_s all;
} Samples;

static ml_train_model_h model;
static Samples* samples;
static Samples* valid;

static void check(int status) {
  if (status == ML_ERROR_NONE) return;
  fprintf(stderr, "%s\n", nntrainer_last_error());
  exit(1);
}

static void* allocate(size_t count, size_t bytes) {
  static double room[kMostBytes];
  static size_t used;
  void* start = room + used;
  used += count * bytes / sizeof(double) + 1;
  if (used > kMostBytes) abort();
  return start;
}

static bool is(const char* field, const char* word) { return strcmp(field, word) == 0; }

static int whole(const char* field) { return (int)strtol(field, NULL, 10); }

static nntrainer_array_s numbers(char* field, nntrainer_type_e type) {
  void* data = allocate(strlen(field), sizeof(double));
  nntrainer_array_s array = {data, 0, type, 0, NULL};
  for (; *field != '\0'; ++array.count) {
    const double number = strtod(field, &field);
    if (type == NNTRAINER_FLOAT32) ((float*)data)[array.count] = (float)number;
    if (type == NNTRAINER_FLOAT64) ((double*)data)[array.count] = number;
    if (type == NNTRAINER_INT32) ((int32_t*)data)[array.count] = (int32_t)number;
    if (type == NNTRAINER_INT16) ((int16_t*)data)[array.count] = (int16_t)number;
  }
  return array;
}

static nntrainer_array_s column(const char* kind, char** fields, size_t count) {
  if (is(kind, "floats")) return numbers(fields[0], NNTRAINER_FLOAT32);
  if (is(kind, "doubles")) return numbers(fields[0], NNTRAINER_FLOAT64);
  if (is(kind, "ints")) return numbers(fields[0], NNTRAINER_INT32);
  if (is(kind, "sequences")) {
    nntrainer_array_s* each = allocate(count, sizeof *each);
    for (size_t k = 0; k < count; ++k) each[k] = numbers(fields[k], NNTRAINER_FLOAT32);
    return (nntrainer_array_s){each, count, NNTRAINER_SEQUENCES, 0, NULL};
  }
  if (is(kind, "sounds")) {
    nntrainer_sound_s* each = allocate(count, sizeof *each);
    const int channels = whole(fields[1]);
    for (size_t k = 2; k < count; ++k) {
      const nntrainer_array_s frames = numbers(fields[k], NNTRAINER_INT16);
      each[k - 2] = (nntrainer_sound_s){frames.data, frames.count / channels, channels,
                                        whole(fields[0]), NNTRAINER_INT16};
    }
    return (nntrainer_array_s){each, count - 2, NNTRAINER_SOUNDS, 0, NULL};
  }
  if (is(kind, "chats")) {
    nntrainer_message_s* turns = allocate(count, sizeof *turns);
    nntrainer_chat_s* each = allocate(count, sizeof *each);
    for (size_t k = 0; k < count; ++k) {
      turns[k] = (nntrainer_message_s){k % 2 == 0 ? "user" : "assistant", fields[k]};
      if (k % 2 == 0) each[k / 2] = (nntrainer_chat_s){turns + k, 2};
    }
    return (nntrainer_array_s){each, count / 2, NNTRAINER_CHATS, 0, NULL};
  }
  return (nntrainer_array_s){(const void*)fields, count,
                             is(kind, "files") ? NNTRAINER_FILES : NNTRAINER_TEXTS, 0, NULL};
}

static void on_progress(const nntrainer_progress_s* now, void* user_data) {
  (void)user_data;
  if (now->epoch_done) printf("epoch\t%.17g\t%.17g\n", now->loss, now->valid_loss);
}

static void open_model(char** line, size_t count) {
  if (model != NULL) check(ml_train_model_destroy(model));
  check(ml_train_model_construct_with_conf(line[1], &model));
  for (size_t k = 2; k + 2 < count; k += 3)
    check(nntrainer_model_set(model, line[k], line[k + 1], line[k + 2]));
  check(nntrainer_model_compile(model));
}

static void score(void) {
  const nntrainer_metrics_s* all = NULL;
  check(nntrainer_model_measure(model, &samples->all, &all));
  printf("score\t%ld\t%.17g\t%.17g\t%.17g\n", (long)all->score.samples, all->score.loss, all->mae,
         all->rejected);
  for (size_t k = 0; k < all->confusion_count; ++k) {
    const nntrainer_confusion_s* pair = all->confusion + k;
    printf("pair\t%s\t%s\t%ld\n", pair->label, pair->predicted, (long)pair->count);
  }
  nntrainer_metrics_destroy(all);
}

static void answer(void) {
  const nntrainer_answers_s* all = NULL;
  check(nntrainer_model_answer(model, &samples->all, &all));
  const float* output = all->outputs[0].data;
  for (size_t k = 0; k < all->count; ++k) {
    printf("answer\t%s", all->classes != NULL && all->classes[k] != NULL ? all->classes[k] : "-");
    for (size_t j = 0; j < all->outputs[0].count / all->count; ++j) printf("\t%.9g", *output++);
    printf("\n");
  }
  nntrainer_answers_destroy(all);
}

static void run(char** line, size_t count) {
  const char* command = line[0];
  if (is(command, "scratch")) check(nntrainer_set_scratch_folder(line[1]));
  if (is(command, "attach"))
    check(nntrainer_attach_file(line[1], whole(line[2]), whole(line[3]), whole(line[4])));
  if (is(command, "open")) open_model(line, count);
  if (is(command, "samples")) {
    samples = allocate(1, sizeof *samples);
    samples->all = (nntrainer_samples_s){whole(line[1]), samples->inputs, 0, samples->labels, 0};
  }
  if (is(command, "input"))
    samples->inputs[samples->all.input_count++] = column(line[1], line + 2, count - 2);
  if (is(command, "label"))
    samples->labels[samples->all.label_count++] = column(line[1], line + 2, count - 2);
  if (is(command, "validate")) valid = samples;
  if (is(command, "fit")) {
    check(nntrainer_model_fit(model, &samples->all, valid ? &valid->all : NULL, on_progress, NULL));
    valid = NULL;
  }
  if (is(command, "score")) score();
  if (is(command, "answer")) answer();
  if (is(command, "generate")) {
    const nntrainer_message_s turn = {"user", line[1]};
    char* text = NULL;
    check(nntrainer_model_generate(model, &turn, 1, NULL, NULL, &text));
    printf("text\t%s\n", text);
    free(text);
  }
  if (is(command, "plan")) {
    nntrainer_plan_s plan;
    check(nntrainer_model_plan(model, &plan));
    printf("plan\t%ld\t%ld\n", (long)plan.parameters, (long)plan.planned_bytes);
  }
  if (is(command, "add_class")) check(nntrainer_model_add_class(model, line[1]));
  if (is(command, "save"))
    check(nntrainer_model_save_weights(model, line[1], NNTRAINER_SAVE_WEIGHTS));
  if (is(command, "delta"))
    check(nntrainer_model_save_weights(model, line[1], NNTRAINER_SAVE_DELTA));
  if (is(command, "load")) check(nntrainer_model_load_weights(model, line[1], false));
  if (is(command, "export")) check(nntrainer_model_export(model, line[1], is(line[2], "1"), 0));
}

int main(void) {
  static char script[kMostBytes];
  const size_t length = fread(script, 1, sizeof script - 1, stdin);
  for (char* next = script; next < script + length;) {
    char** line = (char**)allocate(kMostFields, sizeof(char*));
    size_t count = 0;
    for (bool ends = false; !ends && count < kMostFields; *next++ = '\0') {
      line[count++] = next;
      next += strcspn(next, "\t\n");
      ends = *next != '\t';
    }
    run(line, count);
  }
  return 0;
}
