/**
 * @file
 * @brief The Tizen ML Training API. nntrainer-extensions.h adds prediction and more.
 *
 * **Return codes.** Every function can return these. Further causes are given with each.
 * - #ML_ERROR_NONE: success.
 * - #ML_ERROR_INVALID_PARAMETER: a null pointer; a handle that is null, destroyed or of another
 *   kind; a value outside its enumeration; a malformed property, unknown key or invalid value.
 * - #ML_ERROR_NOT_SUPPORTED: a Tizen device lacks the feature
 *   `tizen.org/feature/machine_learning.training`.
 * - #ML_ERROR_PERMISSION_DENIED: that feature may not be queried, or a file may not be opened.
 * - #ML_ERROR_OUT_OF_MEMORY: an allocation failed.
 * - #ML_ERROR_UNKNOWN: any other failure.
 *
 * nntrainer_last_error() gives the place and the cause as text. Out-parameters are written only on
 * success.
 *
 * **Properties.** A `...` is a list of `const char*` that ends with a null pointer, even if it is
 * empty. Each string is `key=value`, or several of those joined by `|`. Keys and values are those
 * of the INI sections. Calls accumulate. If one property is refused, none of that call is set.
 *
 * **Ownership.** The creator owns a handle until it is attached. A model then owns its layers,
 * optimizer and dataset, and an optimizer its scheduler. An owned handle stays usable and dies with
 * its owner; it cannot be destroyed or attached again. One that is replaced returns to the caller.
 *
 * **Threads.** Any thread may make any call. Calls on one model and its parts take turns.
 * A model's own callbacks may describe it, read its weights and cancel it, and nothing else.
 */
#ifndef NNTRAINER_H_
#define NNTRAINER_H_

#include <ml-api-common.h>
#include <nntrainer-api-common.h>
#include <stdbool.h>
#include <stddef.h>

#ifndef TIZEN_DEPRECATED_API
#define TIZEN_DEPRECATED_API __attribute__((__visibility__("default"), deprecated))
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef void* ml_train_model_h;        /**< A network, its weights and its training state. */
typedef void* ml_train_layer_h;        /**< A layer's type and properties. */
typedef void* ml_train_optimizer_h;    /**< An optimizer's type and properties. */
typedef void* ml_train_lr_scheduler_h; /**< A learning rate schedule. */
typedef void* ml_train_dataset_h;      /**< Up to one source of samples for each mode. */

/**
 * @brief Creates an empty model.
 * @param[out] model The handle, for ml_train_model_destroy().
 */
int ml_train_model_construct(ml_train_model_h* model);

/**
 * @brief Creates a model from a file. Layers, optimizer and dataset can still be added or replaced.
 * @param[in] model_conf An `.ini`, `.onnx` or `.tflite` file. Relative paths in it start from its
 *                       folder.
 * @param[out] model The handle, not yet compiled, for ml_train_model_destroy().
 * @retval ML_ERROR_INVALID_PARAMETER The file is missing, invalid or has another extension.
 */
int ml_train_model_construct_with_conf(const char* model_conf, ml_train_model_h* model);

/**
 * @brief Destroys a model and all that it owns. A run in another thread is cancelled and awaited.
 * @param[in] model The handle.
 * @retval ML_ERROR_INVALID_PARAMETER The call comes from one of the model's own callbacks.
 */
int ml_train_model_destroy(ml_train_model_h model);

/**
 * @brief Appends a layer. Without `input_layers` it reads the layer added before it.
 * @param[in] model The new owner.
 * @param[in] layer If it has no `name`, it gets its type's name and a number.
 * @retval ML_ERROR_INVALID_PARAMETER The layer has an owner, or its name is taken.
 * @retval ML_ERROR_NOT_SUPPORTED The model is compiled.
 */
int ml_train_model_add_layer(ml_train_model_h model, ml_train_layer_h layer);

/**
 * @brief Finds a layer, also one that came from a file.
 * @param[in] model The handle.
 * @param[in] layer_name In any case.
 * @param[out] layer Owned by the model, and the same on each call.
 * @retval ML_ERROR_INVALID_PARAMETER There is no such layer.
 */
int ml_train_model_get_layer(ml_train_model_h model, const char* layer_name,
                             ml_train_layer_h* layer);

/**
 * @brief Sets the optimizer. The previous one returns to the caller.
 * @param[in] model The new owner.
 * @param[in] optimizer The handle.
 * @retval ML_ERROR_INVALID_PARAMETER The optimizer has an owner.
 * @retval ML_ERROR_NOT_SUPPORTED The model is compiled.
 */
int ml_train_model_set_optimizer(ml_train_model_h model, ml_train_optimizer_h optimizer);

/**
 * @brief Sets the samples for all three modes, before or after compiling. The previous dataset
 *        returns to the caller.
 * @param[in] model The new owner.
 * @param[in] dataset The handle.
 * @retval ML_ERROR_INVALID_PARAMETER The dataset has an owner, or no source to train on.
 */
int ml_train_model_set_dataset(ml_train_model_h model, ml_train_dataset_h dataset);

/**
 * @brief Checks the whole model and builds it for training. nntrainer_model_compile() also builds
 *        a model that has no optimizer.
 * @param[in] model The handle.
 * @param[in] ... Keys of `[model]`, such as `loss` and `batch_size`, and then null.
 * @retval ML_ERROR_INVALID_PARAMETER The model is compiled already, has no layers or no optimizer,
 *         lacks a required key, or its shapes do not fit. It can be corrected and compiled again.
 */
int ml_train_model_compile(ml_train_model_h model, ...);

/**
 * @brief Trains, and returns when that is done.
 *
 * Each epoch is a pass over the training samples, then over any validation samples. Test samples
 * get one pass at the end. Every sample is used, so the last batch may be shorter. Unless
 * `continue_train` is true, the counters and the optimizer restart; the weights never do.
 *
 * @param[in] model A compiled model.
 * @param[in] ... Keys of `[model]` that leave the graph alone, such as `epochs`, `batch_size`,
 *                `save_path` and `checkpoint`, and then null. They persist.
 * @retval ML_ERROR_INVALID_PARAMETER The model is not compiled, is running, or has no samples to
 *         train on; a key shapes the graph; a sample is not finite; a generator failed.
 * @retval ML_ERROR_UNKNOWN Training diverged, and the weights are still finite; or writing a file
 *         failed, and its previous contents survive.
 * @retval NNTRAINER_ERROR_CANCELLED The run was cancelled through nntrainer-extensions.h.
 */
int ml_train_model_run(ml_train_model_h model, ...);

/**
 * @brief Describes a model for people to read. Shapes appear once it is compiled.
 * @param[in] model The handle.
 * @param[in] verbosity The level. The values 101, 102 and 103 give instead one number: the last
 *                      epoch's training loss, validation loss, or validation accuracy in percent.
 * @param[out] summary Text to release with free().
 */
int ml_train_model_get_summary(ml_train_model_h model, ml_train_summary_type_e verbosity,
                               char** summary);

/**
 * @brief Describes the inputs, each as {batch, channel, height, width}.
 * @param[in] model A compiled model.
 * @param[out] info A new handle, for ml_tensors_info_destroy().
 * @retval ML_ERROR_INVALID_PARAMETER The model is not compiled.
 */
int ml_train_model_get_input_tensors_info(ml_train_model_h model, ml_tensors_info_h* info);

/**
 * @brief Describes the outputs, each as {batch, channel, height, width}.
 * @param[in] model A compiled model.
 * @param[out] info A new handle, for ml_tensors_info_destroy().
 * @retval ML_ERROR_INVALID_PARAMETER The model is not compiled.
 */
int ml_train_model_get_output_tensors_info(ml_train_model_h model, ml_tensors_info_h* info);

/**
 * @brief Copies a layer's weights, in the order and layouts of a `.bin` file.
 * @param[in] model A compiled model.
 * @param[in] layer_name In any case.
 * @param[out] weight The float32 elements, for ml_tensors_data_destroy().
 * @param[out] info Four extents for each, and names such as `fc:weight`, for
 *                  ml_tensors_info_destroy().
 * @retval ML_ERROR_INVALID_PARAMETER The model is not compiled, there is no such layer, or it has
 *         no weights.
 */
int ml_train_model_get_weight(ml_train_model_h model, const char* layer_name,
                              ml_tensors_data_h* weight, ml_tensors_info_h* info);

/**
 * @brief Writes a model. A file is replaced whole or not at all.
 * @param[in] model A compiled model.
 * @param[in] file_path Where to.
 * @param[in] format BIN writes the weights: as safetensors if the path ends in `.safetensors`, and
 *                   else in NNTrainer's format. INI writes the description. INI_WITH_BIN also
 *                   writes the same path with the extension `.bin`. ONNX writes graph and weights.
 * @retval ML_ERROR_INVALID_PARAMETER The model is not compiled, the format is another, the path
 *         cannot be created, or an INI file exists there.
 * @retval ML_ERROR_UNKNOWN Writing failed.
 */
int ml_train_model_save(ml_train_model_h model, const char* file_path,
                        ml_train_model_format_e format);

/**
 * @brief Reads what ml_train_model_save() writes.
 * @param[in] model Compiled for BIN. For the other formats, as ml_train_model_construct() left it.
 * @param[in] file_path Where from.
 * @param[in] format After INI_WITH_BIN, compiling reads the weights that `save_path` names.
 * @retval ML_ERROR_INVALID_PARAMETER The model is in the wrong state, the format is refused, or the
 *         file is missing, damaged or from another model.
 * @retval ML_ERROR_UNKNOWN Reading failed.
 */
int ml_train_model_load(ml_train_model_h model, const char* file_path,
                        ml_train_model_format_e format);

/**
 * @brief Creates a layer.
 * @param[out] layer The handle, to add to a model or for ml_train_layer_destroy().
 * @param[in] type Its type.
 * @retval ML_ERROR_INVALID_PARAMETER The type cannot be created.
 */
int ml_train_layer_create(ml_train_layer_h* layer, ml_train_layer_type_e type);

/**
 * @brief Sets a layer's properties. In a compiled model they take effect at once, with the
 *        weights kept: a layer can be frozen between runs.
 * @param[in] layer The handle.
 * @param[in] ... Keys of its type, or `name`, and then null.
 * @retval ML_ERROR_INVALID_PARAMETER The name is invalid or taken, or the change would alter the
 *         weights of a compiled model.
 */
int ml_train_layer_set_property(ml_train_layer_h layer, ...);

/**
 * @brief Destroys a layer.
 * @param[in] layer The handle.
 * @retval ML_ERROR_INVALID_PARAMETER A model owns it.
 */
int ml_train_layer_destroy(ml_train_layer_h layer);

/**
 * @brief Creates an optimizer.
 * @param[out] optimizer The handle, to give to a model or for ml_train_optimizer_destroy().
 * @param[in] type Its type.
 */
int ml_train_optimizer_create(ml_train_optimizer_h* optimizer, ml_train_optimizer_type_e type);

/**
 * @brief Sets an optimizer's properties, also between runs.
 * @param[in] optimizer The handle.
 * @param[in] ... Keys of its type, and then null. With a scheduler, `learning_rate` is not used,
 *                and `decay_rate` and `decay_steps` make compiling fail.
 */
int ml_train_optimizer_set_property(ml_train_optimizer_h optimizer, ...);

/**
 * @brief Sets the schedule of the learning rate. The previous one returns to the caller.
 * @param[in] optimizer The new owner.
 * @param[in] lr_scheduler The handle.
 * @retval ML_ERROR_INVALID_PARAMETER The scheduler has an owner.
 */
int ml_train_optimizer_set_lr_scheduler(ml_train_optimizer_h optimizer,
                                        ml_train_lr_scheduler_h lr_scheduler);

/**
 * @brief Destroys an optimizer and its scheduler.
 * @param[in] optimizer The handle.
 * @retval ML_ERROR_INVALID_PARAMETER A model owns it.
 */
int ml_train_optimizer_destroy(ml_train_optimizer_h optimizer);

/**
 * @brief Creates a learning rate scheduler.
 * @param[out] lr_scheduler The handle, to give to an optimizer or for
 *                          ml_train_lr_scheduler_destroy().
 * @param[in] type Its type.
 */
int ml_train_lr_scheduler_create(ml_train_lr_scheduler_h* lr_scheduler,
                                 ml_train_lr_scheduler_type_e type);

/**
 * @brief Sets a scheduler's properties, also between runs.
 * @param[in] lr_scheduler The handle.
 * @param[in] ... Keys of its type, and then null.
 */
int ml_train_lr_scheduler_set_property(ml_train_lr_scheduler_h lr_scheduler, ...);

/**
 * @brief Destroys a scheduler.
 * @param[in] lr_scheduler The handle.
 * @retval ML_ERROR_INVALID_PARAMETER An optimizer owns it.
 */
int ml_train_lr_scheduler_destroy(ml_train_lr_scheduler_h lr_scheduler);

/**
 * @brief Creates a dataset with no sources.
 * @param[out] dataset The handle, to give to a model or for ml_train_dataset_destroy().
 */
int ml_train_dataset_create(ml_train_dataset_h* dataset);

/**
 * @brief Makes a callback the source for one mode, in place of any other.
 * @param[in] dataset The handle.
 * @param[in] mode What the samples are for.
 * @param[in] cb Produces them.
 * @param[in] user_data Passed to @p cb. It may be null, and must outlive every run.
 */
int ml_train_dataset_add_generator(ml_train_dataset_h dataset, ml_train_dataset_mode_e mode,
                                   ml_train_datagen_cb cb, void* user_data);

/**
 * @brief Makes a file the source for one mode, in place of any other.
 * @param[in] dataset The handle.
 * @param[in] mode What the samples are for. Training samples are shuffled in each epoch.
 * @param[in] file Float32 records, each with the inputs and then the labels of one sample; or any
 *                 other kind of file or folder that the tool reads.
 * @retval ML_ERROR_INVALID_PARAMETER The file does not exist.
 */
int ml_train_dataset_add_file(ml_train_dataset_h dataset, ml_train_dataset_mode_e mode,
                              const char* file);

/**
 * @brief Sets the properties of one source.
 * @param[in] dataset The handle.
 * @param[in] mode Which source.
 * @param[in] ... Keys of `[train_set]` for a file. For a generator, `buffer_size`, which has no
 *                effect, and the two arguments `"user_data", (void*)pointer`. Then null.
 * @retval ML_ERROR_INVALID_PARAMETER The mode has no source.
 */
int ml_train_dataset_set_property_for_mode(ml_train_dataset_h dataset, ml_train_dataset_mode_e mode,
                                           ...);

/**
 * @brief Destroys a dataset.
 * @param[in] dataset The handle.
 * @retval ML_ERROR_INVALID_PARAMETER A model owns it.
 */
int ml_train_dataset_destroy(ml_train_dataset_h dataset);

/**
 * @deprecated Use ml_train_dataset_create() and ml_train_dataset_add_generator().
 * @brief Creates a dataset of generators, whose `user_data` starts as null.
 * @param[out] dataset The handle.
 * @param[in] train_cb Produces training samples.
 * @param[in] valid_cb Produces validation samples, or is null.
 * @param[in] test_cb Produces test samples, or is null.
 */
int ml_train_dataset_create_with_generator(ml_train_dataset_h* dataset,
                                           ml_train_datagen_cb train_cb,
                                           ml_train_datagen_cb valid_cb,
                                           ml_train_datagen_cb test_cb) TIZEN_DEPRECATED_API;

/**
 * @deprecated Use ml_train_dataset_create() and ml_train_dataset_add_file().
 * @brief Creates a dataset of files.
 * @param[out] dataset The handle.
 * @param[in] train_file Has the training samples.
 * @param[in] valid_file Has the validation samples, or is null.
 * @param[in] test_file Has the test samples, or is null.
 * @retval ML_ERROR_INVALID_PARAMETER A file does not exist.
 */
int ml_train_dataset_create_with_file(ml_train_dataset_h* dataset, const char* train_file,
                                      const char* valid_file,
                                      const char* test_file) TIZEN_DEPRECATED_API;

/**
 * @deprecated Use ml_train_dataset_set_property_for_mode().
 * @brief Sets the properties of each source that the dataset has.
 * @param[in] dataset The handle.
 * @param[in] ... As for ml_train_dataset_set_property_for_mode().
 */
int ml_train_dataset_set_property(ml_train_dataset_h dataset, ...) TIZEN_DEPRECATED_API;

#ifdef __cplusplus
}
#endif

#endif
