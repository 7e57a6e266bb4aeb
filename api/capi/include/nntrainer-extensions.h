/**
 * @file
 * @brief What the Tizen ML Training API lacks: prediction, samples in memory, progress,
 *        cancelling, tensors by name and the text of errors.
 *
 * These functions take the handles of nntrainer.h, and follow its rules and its return codes.
 * Further causes are given with each. Where a model must be compiled and is not, the result is
 * #ML_ERROR_INVALID_PARAMETER.
 */
#ifndef NNTRAINER_EXTENSIONS_H_
#define NNTRAINER_EXTENSIONS_H_

#include <nntrainer.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Returned by a call that nntrainer_model_cancel() ended. It is -ECANCELED. */
#define NNTRAINER_ERROR_CANCELLED (-125)
/** The most axes that a tensor has. */
#define NNTRAINER_MAX_RANK (8)

/** The type of an array's elements. */
typedef enum {
  NNTRAINER_FLOAT32 = 0,
  NNTRAINER_INT32 = 1,
  NNTRAINER_INT64 = 2,
  NNTRAINER_UINT8 = 3,   /**< As an input of floats it is an image, and is scaled to 0..1. */
  NNTRAINER_FLOAT64 = 4, /**< Keeps the digits of numbers far from zero until they are scaled. */
  NNTRAINER_INT16 = 5,
  /**
   * `const char*`, in UTF-8. As a label they are class names. As an input they are a model's texts,
   * or the cells of a table, with the same number for each sample.
   */
  NNTRAINER_TEXTS = 6,
  /**
   * `const char*`: paths of files or folders that the tool reads. They hold many samples, with
   * their labels unless others are given; or a photo or a sound each.
   */
  NNTRAINER_FILES = 7,
  /** #nntrainer_array_s of numbers: one for each sample, with any number of steps along axis 0. */
  NNTRAINER_SEQUENCES = 8,
  NNTRAINER_SOUNDS = 9, /**< #nntrainer_sound_s, one for each sample. */
  NNTRAINER_CHATS = 10  /**< #nntrainer_chat_s, one for each sample. They need no labels. */
} nntrainer_type_e;

/** One input or label of all the samples: row-major, one sample after another. */
typedef struct {
  const void* data;      /**< The elements. Numbers are read in place. */
  size_t count;          /**< How many elements there are, in all samples together. */
  nntrainer_type_e type; /**< Converted to what the model takes. */
  int rank;              /**< The length of `shape`, or 0 to take the model's shape. */
  const int64_t* shape;  /**< Optional, and checked against the model. Samples lie along axis 0. */
} nntrainer_array_s;

/** It is mixed to one channel, resampled, and cut or filled up with silence, as a file would be. */
typedef struct {
  const void* data;      /**< One frame after another. */
  size_t frames;         /**< Each has a number for each channel. */
  int channels;          /**< 1 for mono. */
  int sample_rate;       /**< Frames in a second. */
  nntrainer_type_e type; /**< #NNTRAINER_INT16, or floats from -1 to 1. */
} nntrainer_sound_s;

/** Some samples. A label may be one class number or name for each instead of a one-hot row. */
typedef struct {
  size_t count;                    /**< How many samples; at least 1. Files tell their own. */
  const nntrainer_array_s* inputs; /**< In the order of #NNTRAINER_LIST_INPUTS. */
  size_t input_count;              /**< The length of `inputs`. */
  const nntrainer_array_s* labels; /**< In the order of #NNTRAINER_LIST_LABELS. */
  size_t label_count;              /**< The length of `labels`; 0 to predict. */
} nntrainer_samples_s;

/** Room for one output of all the samples. */
typedef struct {
  float* data;  /**< Filled row-major, one sample after another. */
  size_t count; /**< Exactly the number of floats that the output has. */
} nntrainer_output_s;

/** The lists that a compiled model has. Their order depends on the model alone. */
typedef enum {
  NNTRAINER_LIST_INPUTS = 0,  /**< With the shape of one sample. */
  NNTRAINER_LIST_LABELS = 1,  /**< Likewise. */
  NNTRAINER_LIST_OUTPUTS = 2, /**< Likewise. */
  NNTRAINER_LIST_TENSORS = 3, /**< Every stored tensor, as in a `.safetensors` file. */
  NNTRAINER_LIST_TRAINED = 4, /**< Those that training changes, moving statistics included. */
  NNTRAINER_LIST_CLASSES = 5  /**< Names only. Empty unless training saw labels that were names. */
} nntrainer_list_e;

/** An entry of a list. */
typedef struct {
  const char* name;                  /**< Valid until this thread next asks for a description. */
  int rank;                          /**< How many entries of `shape` are used. */
  int64_t shape[NNTRAINER_MAX_RANK]; /**< An extent that the samples decide is -1. */
} nntrainer_entry_s;

/** Where training stands. */
typedef struct {
  int64_t epoch;         /**< Counted from 1. */
  int64_t epochs;        /**< The total to reach. */
  int64_t step;          /**< Completed steps, over all epochs. */
  int64_t samples;       /**< Done in this epoch. */
  int64_t epoch_samples; /**< Samples in an epoch, or -1 if a generator has not yet shown it. */
  double loss;           /**< The mean of this epoch's batches so far. */
  double valid_loss;     /**< NaN unless the epoch is done and there are validation samples. */
  double valid_accuracy; /**< From 0 to 1. Likewise NaN, and also for a regression. */
  bool epoch_done;       /**< False after a step; true in one more call after each epoch. */
  int64_t tokens;        /**< That a language model has read in this call so far. Else 0. */
} nntrainer_progress_s;

/** How a model did on some samples. */
typedef struct {
  int64_t samples; /**< How many there were. */
  double loss;     /**< Their mean, or that of a language model's scored tokens. */
  double accuracy; /**< From 0 to 1, or NaN for a regression or a language model. */
} nntrainer_score_s;

/** One turn of a conversation, as UTF-8. */
typedef struct {
  const char* role;    /**< "system", "user", "assistant" or "tool". Null means "user". */
  const char* content; /**< It stays text, whatever special tokens it spells. */
} nntrainer_message_s;

/** A conversation, of which a language model learns the assistant's turns. */
typedef struct {
  const nntrainer_message_s* messages; /**< In their order. */
  size_t count;                        /**< The length of `messages`. */
} nntrainer_chat_s;

/** What a model makes of some samples. With the key `window` there is an answer for each window. */
typedef struct {
  size_t count;                     /**< How many answers. */
  const nntrainer_array_s* outputs; /**< Floats with their shapes, the answers along axis 0. */
  size_t output_count;              /**< The length of `outputs`. */
  /**
   * The name or number of each answer's class, or null where the key `reject` knows none. The list
   * is null unless the model picks one class for each sample.
   */
  const char* const* classes;
  /** The file that each answer is for, or the index of its sequence. Null for other samples. */
  const char* const* sources;
} nntrainer_answers_s;

/** How often the samples of one class were taken for another, or for their own. */
typedef struct {
  const char* label;     /**< A name or a number. */
  const char* predicted; /**< Likewise. */
  int64_t count;         /**< At least 1. */
} nntrainer_confusion_s;

/** All that the tool's `eval` reports. A figure that does not apply is NaN. */
typedef struct {
  nntrainer_score_s score; /**< As nntrainer_model_evaluate() gives it. */
  int64_t tokens;          /**< That a language model was scored on. Else 0. */
  double mae;              /**< A regression's mean absolute error. */
  double rmse;             /**< The root of its mean squared error. */
  double r2;               /**< Its coefficient of determination. */
  double f1;               /**< Of several labels at once, all together. */
  double macro_f1;         /**< The mean of each one's. */
  double rejected;         /**< The share that the key `reject` answers with no class. */
  const nntrainer_confusion_s* confusion; /**< The pairs that occur. */
  size_t confusion_count;                 /**< The length of `confusion`. */
} nntrainer_metrics_s;

/** What it takes to train a model at its batch size or, if it cannot train, to run it. */
typedef struct {
  int64_t parameters;            /**< All its numbers. */
  int64_t trainable_parameters;  /**< Those that gradients change. */
  int64_t planned_bytes;         /**< Under its memory budget, if it has one. */
  int64_t smallest_budget_bytes; /**< With less, it is refused. */
} nntrainer_plan_s;

/** What a weight file holds. */
typedef enum {
  NNTRAINER_SAVE_WEIGHTS = 0,    /**< Every stored tensor. */
  NNTRAINER_SAVE_CHECKPOINT = 1, /**< Also the optimizer's state and the counters. */
  NNTRAINER_SAVE_DELTA = 2 /**< Only what trained, with a hash of the base that it loads onto. */
} nntrainer_save_e;

/** How much a message matters. */
typedef enum {
  NNTRAINER_LOG_INFO = 0,
  NNTRAINER_LOG_WARNING = 1,
  NNTRAINER_LOG_ERROR = 2
} nntrainer_log_level_e;

/**
 * @brief Receives messages, one at a time and from any thread. It must not call this library.
 * @param[in] level How much it matters.
 * @param[in] message Valid during the call.
 * @param[in] user_data What was given with the callback.
 */
typedef void (*nntrainer_log_cb)(nntrainer_log_level_e level, const char* message, void* user_data);

/**
 * @brief Follows training, on the thread that trains. It may call nntrainer_model_cancel().
 * @param[in] progress Valid during the call.
 * @param[in] user_data What was given with the callback.
 */
typedef void (*nntrainer_progress_cb)(const nntrainer_progress_s* progress, void* user_data);

/**
 * @brief Receives an answer as it is made, on the thread that generates.
 * @param[in] token The new token, or -1 with text that was held back to the end.
 * @param[in] text What the token completes: whole UTF-8, perhaps empty. Valid during the call.
 * @param[in] user_data What was given with the callback.
 * @return False ends the answer.
 */
typedef bool (*nntrainer_token_cb)(int32_t token, const char* text, void* user_data);

/**
 * @brief Receives one sample as a language model trains on it.
 * @param[in] tokens Valid during the call.
 * @param[in] scored Likewise: 1 for each token that the loss counts, and else 0.
 * @param[in] count The length of both.
 * @param[in] user_data What was given with the callback.
 */
typedef void (*nntrainer_sample_cb)(const int32_t* tokens, const uint8_t* scored, size_t count,
                                    void* user_data);

/** @return The library's version, such as "1.0.0". Never null. */
const char* nntrainer_version(void);

/**
 * @return The place and cause of this thread's last failed call of this header or nntrainer.h, or
 *         "" if none has failed. Valid until the next one fails.
 */
const char* nntrainer_last_error(void);

/**
 * @brief Sends warnings and errors to a callback, for the whole process.
 * @param[in] callback Null restores the default, which is dlog on Tizen and silence elsewhere.
 *                     The previous callback is not called after this returns.
 * @param[in] user_data Passed to @p callback. It may be null.
 */
int nntrainer_set_log_callback(nntrainer_log_cb callback, void* user_data);

/**
 * @brief Makes a path stand for a stretch of an open file, such as an uncompressed Android asset,
 *        for the whole process. Models, weights and samples of any format are then read by that
 *        path. The files of a folder, such as a Hugging Face model's, are attached one by one.
 * @param[in] path It need not exist, nor need its folder. Nothing can be saved to it.
 * @param[in] descriptor Of a regular file. It is duplicated, and its position does not move.
 * @param[in] offset Where the stretch starts, in bytes.
 * @param[in] length Its size in bytes, or -1 for the rest of the file.
 * @retval ML_ERROR_INVALID_PARAMETER The descriptor or the stretch is invalid.
 */
int nntrainer_attach_file(const char* path, int descriptor, int64_t offset, int64_t length);

/**
 * @brief The same for bytes in memory, such as a camera's JPEG.
 * @param[in] path As for nntrainer_attach_file().
 * @param[in] bytes They are copied.
 * @param[in] count How many there are.
 */
int nntrainer_attach_bytes(const char* path, const void* bytes, size_t count);

/**
 * @brief Ends either. Call it only once the models that read the path are destroyed.
 * @param[in] path As it was attached. Any other is ignored.
 */
int nntrainer_detach_file(const char* path);

/**
 * @brief Names the folder for temporary files, such as decoded samples, for the whole process.
 * @param[in] folder Null or "" restores the default, which is `$TMPDIR` or `/tmp`.
 * @retval ML_ERROR_INVALID_PARAMETER No file can be made there.
 */
int nntrainer_set_scratch_folder(const char* folder);

/**
 * @brief Creates a model from the text of an INI file.
 * @param[in] ini The text.
 * @param[in] directory Where its relative paths start, or null for the current directory.
 * @param[out] model The handle, not yet compiled, for ml_train_model_destroy().
 * @retval ML_ERROR_INVALID_PARAMETER The text is invalid.
 */
int nntrainer_model_construct_from_string(const char* ini, const char* directory,
                                          ml_train_model_h* model);

/**
 * @brief Sets one key of any section, before or after compiling. The weights are kept.
 * @param[in] model The handle.
 * @param[in] section Such as "model", "optimizer", "train_set" or a layer's name.
 * @param[in] key One of its keys.
 * @param[in] value Taken whole, so a path may contain `|`. Null or "" restores the default.
 * @retval ML_ERROR_INVALID_PARAMETER There is no such section or key, the value is invalid, or the
 *         change would alter the weights of a compiled model. Nothing has changed.
 */
int nntrainer_model_set(ml_train_model_h model, const char* section, const char* key,
                        const char* value);

/**
 * @brief Sets how many threads compute. Results do not depend on it.
 * @param[in] model The handle.
 * @param[in] threads The caller's included, or 0 for one on each core that the process may use,
 *                    without the slowest cluster and up to 8.
 */
int nntrainer_model_set_threads(ml_train_model_h model, int threads);

/**
 * @brief Limits the memory that the model uses. A call that cannot fit fails before it starts.
 * @param[in] model The handle.
 * @param[in] bytes The limit, or 0 for none.
 */
int nntrainer_model_set_memory_budget(ml_train_model_h model, size_t bytes);

/**
 * @brief Works out the memory that the model needs, as the tool's `check` does.
 * @param[in] model A compiled model.
 * @param[out] plan The result.
 * @retval ML_ERROR_OUT_OF_MEMORY Its budget is too small. The message names the smallest.
 */
int nntrainer_model_plan(ml_train_model_h model, nntrainer_plan_s* plan);

/**
 * @brief Frees all but the weights and the optimizer's state, and ends the model's threads. The
 * next call makes what it needs again.
 * @param[in] model A compiled model.
 */
int nntrainer_model_release_memory(ml_train_model_h model);

/**
 * @brief Like ml_train_model_compile(), but a model that only predicts needs no optimizer.
 * @param[in] model The handle.
 * @retval ML_ERROR_INVALID_PARAMETER The model is compiled already, or is invalid.
 */
int nntrainer_model_compile(ml_train_model_h model);

/**
 * @brief Gets the length of a list.
 * @param[in] model A compiled model.
 * @param[in] list Which list.
 * @param[out] count Its length.
 */
int nntrainer_model_count(ml_train_model_h model, nntrainer_list_e list, size_t* count);

/**
 * @brief Gets an entry of a list.
 * @param[in] model A compiled model.
 * @param[in] list Which list.
 * @param[in] index From 0.
 * @param[out] entry Its name and shape.
 * @retval ML_ERROR_INVALID_PARAMETER @p index is not below the length.
 */
int nntrainer_model_describe(ml_train_model_h model, nntrainer_list_e list, size_t index,
                             nntrainer_entry_s* entry);

/**
 * @brief Gets the whole shape that an output has for some samples, with their number first.
 * @param[in] model A compiled model.
 * @param[in] samples As for nntrainer_model_predict().
 * @param[in] index Which output.
 * @param[out] entry Its name and shape.
 * @retval ML_ERROR_INVALID_PARAMETER There is no such output, or the samples do not fit.
 */
int nntrainer_model_describe_prediction(ml_train_model_h model, const nntrainer_samples_s* samples,
                                        size_t index, nntrainer_entry_s* entry);

/**
 * @brief Copies a stored tensor out, in the layout that it has in a `.safetensors` file.
 * @param[in] model A compiled model.
 * @param[in] name One of #NNTRAINER_LIST_TENSORS, such as "conv1.weight".
 * @param[out] values Room for the elements.
 * @param[in] count Exactly how many the tensor has.
 * @retval ML_ERROR_INVALID_PARAMETER There is no such tensor, or @p count differs.
 */
int nntrainer_model_get_tensor(ml_train_model_h model, const char* name, float* values,
                               size_t count);

/**
 * @brief Replaces the elements of a stored tensor.
 * @param[in] model A compiled model.
 * @param[in] name One of #NNTRAINER_LIST_TENSORS.
 * @param[in] values In the layout of nntrainer_model_get_tensor().
 * @param[in] count Exactly how many the tensor has.
 * @retval ML_ERROR_INVALID_PARAMETER There is no such tensor, it is not float32, @p count differs,
 *         or a value is not finite. Nothing has changed.
 */
int nntrainer_model_set_tensor(ml_train_model_h model, const char* name, const float* values,
                               size_t count);

/**
 * @brief Gives the head one more output. The logits of the others stay as they are.
 *
 * Weights that are saved afterwards as safetensors make the head grow again when they are loaded.
 *
 * @param[in] model A compiled model with one output, from a `fully_connected` or `centroid_knn`.
 * @param[in] name The class's name, or null for one that goes by its number.
 * @retval ML_ERROR_INVALID_PARAMETER The model has no such head, or already has that class.
 */
int nntrainer_model_add_class(ml_train_model_h model, const char* name);

/**
 * @brief Finds the model's columns among the named columns of an application's table.
 *
 * Weights that know no columns take them all, in the order given.
 *
 * @param[in] model A compiled model.
 * @param[in] list #NNTRAINER_LIST_INPUTS, or #NNTRAINER_LIST_LABELS for a label of several columns.
 *            Those of a one-hot label are named after the classes, if these have names.
 * @param[in] names The table's columns, in UTF-8.
 * @param[in] count How many there are.
 * @param[in] training Makes the next training store the names with weights that know none.
 * @param[out] order Room for @p count positions. It gets that of each column that the model takes.
 * @param[out] used How many those are.
 * @retval ML_ERROR_INVALID_PARAMETER A column that the model takes is missing or repeated.
 */
int nntrainer_model_match_columns(ml_train_model_h model, nntrainer_list_e list,
                                  const char* const* names, size_t count, bool training,
                                  size_t* order, size_t* used);

/**
 * @brief Makes samples the source for one mode, in place of any other.
 * @param[in] dataset The handle.
 * @param[in] mode What the samples are for. Training samples are shuffled in each epoch.
 * @param[in] samples Structs and texts are copied. Numbers are not, and must outlive every run.
 * @retval ML_ERROR_INVALID_PARAMETER An array does not divide into that many samples.
 */
int nntrainer_dataset_add_memory(ml_train_dataset_h dataset, ml_train_dataset_mode_e mode,
                                 const nntrainer_samples_s* samples);

/**
 * @brief Trains as ml_train_model_run() does, with the keys that `[model]` has at the time.
 *
 * With the key `checkpoint`, it resumes from that file if it exists, and keeps it current.
 *
 * @param[in] model A compiled model with an optimizer.
 * @param[in] train The samples, or null for the model's own dataset.
 * @param[in] valid Samples to score after each epoch. Null means none, or if @p train is null too,
 *                  the dataset's.
 * @param[in] callback Follows the run, or is null.
 * @param[in] user_data Passed to @p callback. It may be null.
 * @retval ML_ERROR_INVALID_PARAMETER There are no samples, or they do not fit or are not finite.
 * @retval ML_ERROR_UNKNOWN Training diverged, or writing a file failed.
 * @retval NNTRAINER_ERROR_CANCELLED It was cancelled. Any checkpoint has been brought up to date.
 */
int nntrainer_model_fit(ml_train_model_h model, const nntrainer_samples_s* train,
                        const nntrainer_samples_s* valid, nntrainer_progress_cb callback,
                        void* user_data);

/**
 * @brief Takes one step, with all the samples as its batch.
 * @param[in] model A compiled model with an optimizer.
 * @param[in] samples With labels.
 * @param[out] loss The loss before the update. It may be null.
 * @retval ML_ERROR_INVALID_PARAMETER The samples do not fit or are not finite.
 * @retval ML_ERROR_UNKNOWN The step diverged. If its updates had begun, the model refuses use
 *         until weights are loaded.
 */
int nntrainer_model_train_step(ml_train_model_h model, const nntrainer_samples_s* samples,
                               float* loss);

/**
 * @brief Scores any number of samples, a batch at a time.
 * @param[in] model A compiled model with a loss.
 * @param[in] samples With labels; or null for the model's own test samples, or if it has none, its
 *                    validation samples.
 * @param[out] score The result.
 * @retval ML_ERROR_INVALID_PARAMETER There are no samples, or they do not fit or are not finite.
 * @retval NNTRAINER_ERROR_CANCELLED It was cancelled.
 */
int nntrainer_model_evaluate(ml_train_model_h model, const nntrainer_samples_s* samples,
                             nntrainer_score_s* score);

/**
 * @brief Like nntrainer_model_evaluate(), with all the figures.
 * @param[in] model A compiled model with a loss.
 * @param[in] samples As for nntrainer_model_evaluate().
 * @param[out] metrics The result, for nntrainer_metrics_destroy().
 */
int nntrainer_model_measure(ml_train_model_h model, const nntrainer_samples_s* samples,
                            const nntrainer_metrics_s** metrics);

/**
 * @brief Frees metrics with all that they point to.
 * @param[in] metrics May be null.
 */
void nntrainer_metrics_destroy(const nntrainer_metrics_s* metrics);

/**
 * @brief Computes the outputs for samples of any type, and the classes that they pick.
 * @param[in] model A compiled model.
 * @param[in] samples Their labels are not read.
 * @param[out] answers The result, for nntrainer_answers_destroy().
 * @retval ML_ERROR_INVALID_PARAMETER The samples do not fit or are not finite.
 * @retval NNTRAINER_ERROR_CANCELLED It was cancelled.
 */
int nntrainer_model_answer(ml_train_model_h model, const nntrainer_samples_s* samples,
                           const nntrainer_answers_s** answers);

/**
 * @brief Frees answers with all that they point to.
 * @param[in] answers May be null.
 */
void nntrainer_answers_destroy(const nntrainer_answers_s* answers);

/**
 * @brief Computes the outputs into the caller's memory, a batch of samples at a time.
 * @param[in] model A compiled model.
 * @param[in] samples Arrays of the first five types. Their labels are not read.
 * @param[out] outputs Room for each of #NNTRAINER_LIST_OUTPUTS. A failure may leave it part filled.
 * @param[in] output_count The length of @p outputs.
 * @retval ML_ERROR_INVALID_PARAMETER The samples do not fit or are not finite, or the room differs
 *         from the outputs.
 * @retval NNTRAINER_ERROR_CANCELLED It was cancelled.
 */
int nntrainer_model_predict(ml_train_model_h model, const nntrainer_samples_s* samples,
                            const nntrainer_output_s* outputs, size_t output_count);

/**
 * @brief Ends the training, scoring or prediction that is under way, after its current batch.
 *
 * It returns at once, from any thread. Calls that start later are not affected. It also ends a
 * pause.
 *
 * @param[in] model The handle.
 */
int nntrainer_model_cancel(ml_train_model_h model);

/**
 * @brief Makes training, under way or yet to start, wait before its next step.
 *
 * It returns at once, from any thread. While training waits, any checkpoint is current and memory
 * is released, but other calls still wait their turn. The result is that of an unbroken run.
 *
 * @param[in] model The handle.
 */
int nntrainer_model_pause(ml_train_model_h model);

/**
 * @brief Ends a pause, from any thread.
 * @param[in] model The handle.
 */
int nntrainer_model_resume(ml_train_model_h model);

/**
 * @brief Gets the number of completed epochs, from which `continue_train` goes on.
 * @param[in] model A compiled model.
 * @param[out] epoch That number.
 */
int nntrainer_model_get_epoch(ml_train_model_h model, int64_t* epoch);

/**
 * @brief Writes weights. The file is replaced whole or not at all.
 * @param[in] model A compiled model.
 * @param[in] path Ends in `.safetensors` or, unless it is a delta, in `.bin`.
 * @param[in] what What the file holds.
 * @retval ML_ERROR_INVALID_PARAMETER The path has another extension or cannot be created.
 * @retval ML_ERROR_UNKNOWN Writing failed.
 */
int nntrainer_model_save_weights(ml_train_model_h model, const char* path, nntrainer_save_e what);

/**
 * @brief Reads any file that nntrainer_model_save_weights() or the key `checkpoint` writes.
 * @param[in] model A compiled model.
 * @param[in] path NNTrainer's format if it ends in `.bin`, a PEFT folder, or else safetensors.
 * @param[in] partial Loads the tensors whose names and shapes match, and leaves the others.
 * @retval ML_ERROR_INVALID_PARAMETER The file is missing, damaged or from another model. Nothing
 *         has changed.
 */
int nntrainer_model_load_weights(ml_train_model_h model, const char* path, bool partial);

/**
 * @brief The same from a stretch of an open file, such as an uncompressed Android asset.
 * @param[in] model A compiled model.
 * @param[in] descriptor Of a regular file. It is not closed, and its position does not move.
 * @param[in] offset Where the weights start, in bytes.
 * @param[in] length Their size in bytes, or -1 for the rest of the file.
 * @param[in] name Stands in messages, and its extension tells the format.
 * @param[in] partial As for nntrainer_model_load_weights().
 * @retval ML_ERROR_INVALID_PARAMETER The descriptor or the stretch is invalid, or the weights are
 *         damaged or from another model. Nothing has changed.
 */
int nntrainer_model_load_weights_from_descriptor(ml_train_model_h model, int descriptor,
                                                 int64_t offset, int64_t length, const char* name,
                                                 bool partial);

/**
 * @brief Writes the model in the format that the name tells, as the tool's `export` does.
 * @param[in] model A compiled model.
 * @param[in] path `.onnx`, `.safetensors` or `.bin`; for a language model, `.gguf` or a folder.
 * @param[in] only_trained Writes a delta, or a language model's adapter for llama.cpp or PEFT.
 * @param[in] quantized_bits 8 or 4 stores frozen matrices as such integers; 0 leaves them.
 * @retval ML_ERROR_NOT_SUPPORTED The format cannot hold this model.
 */
int nntrainer_model_export(ml_train_model_h model, const char* path, bool only_trained,
                           int quantized_bits);

/**
 * @brief Lets a language model take its next turn. Keys of [model], such as `max_tokens`,
 *        `temperature`, `stop` and `raw`, say how. The start that a conversation shares with the
 *        previous call is not read again.
 * @param[in] model A compiled language model.
 * @param[in] messages The conversation so far.
 * @param[in] count How many messages; at least 1.
 * @param[in] callback May be null. If it ends the answer, the call still succeeds.
 * @param[in] user_data Passed to @p callback. It may be null.
 * @param[out] text The whole answer, to be released with free(). May be null.
 * @retval NNTRAINER_ERROR_CANCELLED nntrainer_model_cancel() ended it.
 */
int nntrainer_model_generate(ml_train_model_h model, const nntrainer_message_s* messages,
                             size_t count, nntrainer_token_cb callback, void* user_data,
                             char** text);

/**
 * @brief Shows what a language model would train on, by the keys of [train_set].
 * @param[in] model A compiled language model.
 * @param[in] path A file of samples.
 * @param[in] callback Gets each sample in turn.
 * @param[in] user_data Passed to @p callback. It may be null.
 */
int nntrainer_model_tokenize(ml_train_model_h model, const char* path, nntrainer_sample_cb callback,
                             void* user_data);

#ifdef __cplusplus
}
#endif

#endif
