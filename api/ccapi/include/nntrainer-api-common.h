/**
 * @file
 * @brief The enumerations and the callback that the C and C++ APIs share.
 */
#ifndef NNTRAINER_API_COMMON_H_
#define NNTRAINER_API_COMMON_H_

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Layer types. The `type` in an INI file is the suffix in lower case, unless another is given. */
typedef enum {
  ML_TRAIN_LAYER_TYPE_INPUT = 0,
  ML_TRAIN_LAYER_TYPE_FC = 1, /**< fully_connected */
  ML_TRAIN_LAYER_TYPE_BN = 2, /**< batch_normalization */
  ML_TRAIN_LAYER_TYPE_CONV2D = 3,
  ML_TRAIN_LAYER_TYPE_POOLING2D = 4,
  ML_TRAIN_LAYER_TYPE_FLATTEN = 5,
  ML_TRAIN_LAYER_TYPE_ACTIVATION = 6,
  ML_TRAIN_LAYER_TYPE_ADDITION = 7,
  ML_TRAIN_LAYER_TYPE_CONCAT = 8,
  ML_TRAIN_LAYER_TYPE_MULTIOUT = 9,
  ML_TRAIN_LAYER_TYPE_EMBEDDING = 10,
  ML_TRAIN_LAYER_TYPE_RNN = 11,
  ML_TRAIN_LAYER_TYPE_LSTM = 12,
  ML_TRAIN_LAYER_TYPE_SPLIT = 13,
  ML_TRAIN_LAYER_TYPE_GRU = 14,
  ML_TRAIN_LAYER_TYPE_PERMUTE = 15,
  ML_TRAIN_LAYER_TYPE_DROPOUT = 16,
  ML_TRAIN_LAYER_TYPE_BACKBONE_NNSTREAMER = 17, /**< Cannot be created. */
  ML_TRAIN_LAYER_TYPE_CENTROID_KNN = 18,
  ML_TRAIN_LAYER_TYPE_CONV1D = 19,
  ML_TRAIN_LAYER_TYPE_LSTMCELL = 20,
  ML_TRAIN_LAYER_TYPE_GRUCELL = 21,
  ML_TRAIN_LAYER_TYPE_RNNCELL = 22,
  ML_TRAIN_LAYER_TYPE_ZONEOUTLSTMCELL = 23, /**< zoneout_lstmcell */
  ML_TRAIN_LAYER_TYPE_ATTENTION = 24,
  ML_TRAIN_LAYER_TYPE_MOL_ATTENTION = 25,
  ML_TRAIN_LAYER_TYPE_MULTI_HEAD_ATTENTION = 26,
  ML_TRAIN_LAYER_TYPE_LAYER_NORMALIZATION = 27,
  ML_TRAIN_LAYER_TYPE_POSITIONAL_ENCODING = 28,
  ML_TRAIN_LAYER_TYPE_IDENTITY = 29,
  ML_TRAIN_LAYER_TYPE_SWIGLU = 30, /**< Cannot be created. */
  ML_TRAIN_LAYER_TYPE_WEIGHT = 31,
  ML_TRAIN_LAYER_TYPE_ADD = 32,
  ML_TRAIN_LAYER_TYPE_SUBTRACT = 33,
  ML_TRAIN_LAYER_TYPE_MULTIPLY = 34,
  ML_TRAIN_LAYER_TYPE_DIVIDE = 35,
  ML_TRAIN_LAYER_TYPE_TRANSPOSE = 36,        /**< Cannot be created. */
  ML_TRAIN_LAYER_TYPE_CONV2D_TRANSPOSE = 37, /**< conv2dtranspose */
  ML_TRAIN_LAYER_TYPE_POW = 38,
  ML_TRAIN_LAYER_TYPE_TENSOR = 39, /**< Cannot be created. */
  ML_TRAIN_LAYER_TYPE_SQRT = 40,
  ML_TRAIN_LAYER_TYPE_SINE = 41,    /**< sin */
  ML_TRAIN_LAYER_TYPE_COSINE = 42,  /**< cos */
  ML_TRAIN_LAYER_TYPE_TANGENT = 43, /**< tan */
  ML_TRAIN_LAYER_TYPE_MATMUL = 44,
  ML_TRAIN_LAYER_TYPE_CHANNEL_SHUFFLE = 45,
  ML_TRAIN_LAYER_TYPE_NEG = 46, /**< negative */
  ML_TRAIN_LAYER_TYPE_GATHER = 47,
  ML_TRAIN_LAYER_TYPE_REDUCE_SUM = 48,
  ML_TRAIN_LAYER_TYPE_SLICE = 49,
  ML_TRAIN_LAYER_TYPE_CAST = 50,
  ML_TRAIN_LAYER_TYPE_REDUCE_MEAN = 51,
  ML_TRAIN_LAYER_TYPE_RESHAPE = 52,
  ML_TRAIN_LAYER_TYPE_UPSAMPLE2D = 53,
  ML_TRAIN_LAYER_TYPE_PREPROCESS_FLIP = 300,
  ML_TRAIN_LAYER_TYPE_PREPROCESS_TRANSLATE = 301,
  ML_TRAIN_LAYER_TYPE_PREPROCESS_L2NORM = 302,
  ML_TRAIN_LAYER_TYPE_LOSS_MSE = 500,                   /**< mse */
  ML_TRAIN_LAYER_TYPE_LOSS_CROSS_ENTROPY_SIGMOID = 501, /**< cross_sigmoid */
  ML_TRAIN_LAYER_TYPE_LOSS_CROSS_ENTROPY_SOFTMAX = 502, /**< cross_softmax */
  ML_TRAIN_LAYER_TYPE_RMSNORM = 503,                    /**< rms_norm */
  ML_TRAIN_LAYER_TYPE_UNKNOWN = 999                     /**< Cannot be created. */
} ml_train_layer_type_e;

/** Reserved: values from here on are not layer types of this library. */
#define ML_TRAIN_LAYER_EXPERIMENTAL (10000)

/** Optimizer types. */
typedef enum {
  ML_TRAIN_OPTIMIZER_TYPE_ADAM = 0,
  ML_TRAIN_OPTIMIZER_TYPE_SGD = 1,
  ML_TRAIN_OPTIMIZER_TYPE_ADAMW = 2,
  ML_TRAIN_OPTIMIZER_TYPE_UNKNOWN = 999
} ml_train_optimizer_type_e;

/** Learning rate schedules. The value 4, which has no name in Tizen's API, is `linear`. */
typedef enum {
  ML_TRAIN_LR_SCHEDULER_TYPE_CONSTANT = 0,
  ML_TRAIN_LR_SCHEDULER_TYPE_EXPONENTIAL = 1,
  ML_TRAIN_LR_SCHEDULER_TYPE_STEP = 2,
  ML_TRAIN_LR_SCHEDULER_TYPE_COSINE = 3,
  ML_TRAIN_LR_SCHEDULER_TYPE_UNKNOWN = 999
} ml_train_lr_scheduler_type_e;

/** What a source of samples is for. */
typedef enum {
  ML_TRAIN_DATASET_MODE_TRAIN = 0, /**< Trained on in each epoch. */
  ML_TRAIN_DATASET_MODE_VALID = 1, /**< Scored after each epoch. */
  ML_TRAIN_DATASET_MODE_TEST = 2   /**< Scored once, after the last epoch. */
} ml_train_dataset_mode_e;

/** How much a summary shows. Each level includes the ones before it. */
typedef enum {
  ML_TRAIN_SUMMARY_MODEL = 0, /**< Each layer's name, type, output shape and inputs. */
  ML_TRAIN_SUMMARY_LAYER = 1, /**< Its properties. */
  ML_TRAIN_SUMMARY_TENSOR = 2 /**< The names and shapes of its weights. */
} ml_train_summary_type_e;

/** File formats. */
typedef enum {
  ML_TRAIN_MODEL_FORMAT_BIN = 0,          /**< Weights. */
  ML_TRAIN_MODEL_FORMAT_INI = 1,          /**< The description of the model. */
  ML_TRAIN_MODEL_FORMAT_INI_WITH_BIN = 2, /**< A description whose `save_path` has the weights. */
  ML_TRAIN_MODEL_FORMAT_FLATBUFFER = 3,   /**< Refused. */
  ML_TRAIN_MODEL_FORMAT_ONNX = 4,         /**< Graph and weights. */
  ML_TRAIN_MODEL_FORMAT_QNN = 5           /**< Refused. */
} ml_train_model_format_e;

/**
 * @brief Produces one sample.
 *
 * It is called on the thread that runs the model, one call at a time. Samples are used in the
 * order given. Nothing is fetched beyond the last one, and the generator rewinds itself.
 *
 * @param[out] input A buffer of channel x height x width floats for each input of the model, valid
 *                   during the call.
 * @param[out] label Likewise for each label.
 * @param[out] last Arrives false. Set it if the sample of this call is the last of the pass.
 * @param[in] user_data What was given with the callback.
 * @return 0. Anything else ends the run with #ML_ERROR_INVALID_PARAMETER.
 */
typedef int (*ml_train_datagen_cb)(float** input, float** label, bool* last, void* user_data);

#ifdef __cplusplus
}
#endif

#endif
