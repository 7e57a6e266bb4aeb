/// @file
/// Layers of the C++ API.
#pragma once

#include <common.h>

namespace ml::train {

enum LayerType : int {
  LAYER_INPUT = ML_TRAIN_LAYER_TYPE_INPUT,
  LAYER_FC = ML_TRAIN_LAYER_TYPE_FC,
  LAYER_BN = ML_TRAIN_LAYER_TYPE_BN,
  LAYER_CONV2D = ML_TRAIN_LAYER_TYPE_CONV2D,
  LAYER_POOLING2D = ML_TRAIN_LAYER_TYPE_POOLING2D,
  LAYER_FLATTEN = ML_TRAIN_LAYER_TYPE_FLATTEN,
  LAYER_ACTIVATION = ML_TRAIN_LAYER_TYPE_ACTIVATION,
  LAYER_ADDITION = ML_TRAIN_LAYER_TYPE_ADDITION,
  LAYER_CONCAT = ML_TRAIN_LAYER_TYPE_CONCAT,
  LAYER_MULTIOUT = ML_TRAIN_LAYER_TYPE_MULTIOUT,
  LAYER_EMBEDDING = ML_TRAIN_LAYER_TYPE_EMBEDDING,
  LAYER_RNN = ML_TRAIN_LAYER_TYPE_RNN,
  LAYER_LSTM = ML_TRAIN_LAYER_TYPE_LSTM,
  LAYER_SPLIT = ML_TRAIN_LAYER_TYPE_SPLIT,
  LAYER_GRU = ML_TRAIN_LAYER_TYPE_GRU,
  LAYER_PERMUTE = ML_TRAIN_LAYER_TYPE_PERMUTE,
  LAYER_DROPOUT = ML_TRAIN_LAYER_TYPE_DROPOUT,
  LAYER_BACKBONE_NNSTREAMER = ML_TRAIN_LAYER_TYPE_BACKBONE_NNSTREAMER,
  LAYER_CENTROID_KNN = ML_TRAIN_LAYER_TYPE_CENTROID_KNN,
  LAYER_CONV1D = ML_TRAIN_LAYER_TYPE_CONV1D,
  LAYER_LSTMCELL = ML_TRAIN_LAYER_TYPE_LSTMCELL,
  LAYER_GRUCELL = ML_TRAIN_LAYER_TYPE_GRUCELL,
  LAYER_RNNCELL = ML_TRAIN_LAYER_TYPE_RNNCELL,
  LAYER_ZONEOUTLSTMCELL = ML_TRAIN_LAYER_TYPE_ZONEOUTLSTMCELL,
  LAYER_ATTENTION = ML_TRAIN_LAYER_TYPE_ATTENTION,
  LAYER_MOL_ATTENTION = ML_TRAIN_LAYER_TYPE_MOL_ATTENTION,
  LAYER_MULTI_HEAD_ATTENTION = ML_TRAIN_LAYER_TYPE_MULTI_HEAD_ATTENTION,
  LAYER_LAYER_NORMALIZATION = ML_TRAIN_LAYER_TYPE_LAYER_NORMALIZATION,
  LAYER_POSITIONAL_ENCODING = ML_TRAIN_LAYER_TYPE_POSITIONAL_ENCODING,
  LAYER_IDENTITY = ML_TRAIN_LAYER_TYPE_IDENTITY,
  LAYER_SWIGLU = ML_TRAIN_LAYER_TYPE_SWIGLU,
  LAYER_WEIGHT = ML_TRAIN_LAYER_TYPE_WEIGHT,
  LAYER_ADD = ML_TRAIN_LAYER_TYPE_ADD,
  LAYER_SUBTRACT = ML_TRAIN_LAYER_TYPE_SUBTRACT,
  LAYER_MULTIPLY = ML_TRAIN_LAYER_TYPE_MULTIPLY,
  LAYER_DIVIDE = ML_TRAIN_LAYER_TYPE_DIVIDE,
  LAYER_TRANSPOSE = ML_TRAIN_LAYER_TYPE_TRANSPOSE,
  LAYER_CONV2D_TRANSPOSE = ML_TRAIN_LAYER_TYPE_CONV2D_TRANSPOSE,
  LAYER_POW = ML_TRAIN_LAYER_TYPE_POW,
  LAYER_TENSOR = ML_TRAIN_LAYER_TYPE_TENSOR,
  LAYER_SQRT = ML_TRAIN_LAYER_TYPE_SQRT,
  LAYER_SINE = ML_TRAIN_LAYER_TYPE_SINE,
  LAYER_COSINE = ML_TRAIN_LAYER_TYPE_COSINE,
  LAYER_TANGENT = ML_TRAIN_LAYER_TYPE_TANGENT,
  LAYER_MATMUL = ML_TRAIN_LAYER_TYPE_MATMUL,
  LAYER_CHANNEL_SHUFFLE = ML_TRAIN_LAYER_TYPE_CHANNEL_SHUFFLE,
  LAYER_NEG = ML_TRAIN_LAYER_TYPE_NEG,
  LAYER_GATHER = ML_TRAIN_LAYER_TYPE_GATHER,
  LAYER_REDUCE_SUM = ML_TRAIN_LAYER_TYPE_REDUCE_SUM,
  LAYER_SLICE = ML_TRAIN_LAYER_TYPE_SLICE,
  LAYER_CAST = ML_TRAIN_LAYER_TYPE_CAST,
  LAYER_REDUCE_MEAN = ML_TRAIN_LAYER_TYPE_REDUCE_MEAN,
  LAYER_RESHAPE = ML_TRAIN_LAYER_TYPE_RESHAPE,
  LAYER_UPSAMPLE2D = ML_TRAIN_LAYER_TYPE_UPSAMPLE2D,
  LAYER_PREPROCESS_FLIP = ML_TRAIN_LAYER_TYPE_PREPROCESS_FLIP,
  LAYER_PREPROCESS_TRANSLATE = ML_TRAIN_LAYER_TYPE_PREPROCESS_TRANSLATE,
  LAYER_PREPROCESS_L2NORM = ML_TRAIN_LAYER_TYPE_PREPROCESS_L2NORM,
  LAYER_LOSS_MSE = ML_TRAIN_LAYER_TYPE_LOSS_MSE,
  LAYER_LOSS_CROSS_ENTROPY_SIGMOID = ML_TRAIN_LAYER_TYPE_LOSS_CROSS_ENTROPY_SIGMOID,
  LAYER_LOSS_CROSS_ENTROPY_SOFTMAX = ML_TRAIN_LAYER_TYPE_LOSS_CROSS_ENTROPY_SOFTMAX,
  LAYER_RMSNORM = ML_TRAIN_LAYER_TYPE_RMSNORM,
  LAYER_UNKNOWN = ML_TRAIN_LAYER_TYPE_UNKNOWN,
  LAYER_IN = LAYER_INPUT,
};

/// A layer's type and properties. Its weights belong to a `Model`.
class Layer : public Part {
 public:
  /// From a section of an INI file. Throws if a key or a value is wrong.
  explicit Layer(nntrainer::Section section);

  /// In lower case. Empty until it has the property `name` or is added to a model.
  std::string getName() const;

 private:
  nntrainer::Keys keys(const nntrainer::Section& section) const override;
  void check(const nntrainer::Section& section) const override;
};

/// @param type As in an INI file; also one that was given to `nntrainer::register_layer`.
/// @param properties The keys of that type, and `name`.
std::unique_ptr<Layer> createLayer(const std::string& type, const Properties& properties = {});
std::unique_ptr<Layer> createLayer(LayerType type, const Properties& properties = {});

/// Makes `layer::FullyConnected({"unit=10"})` mean `createLayer("fully_connected", {"unit=10"})`.
struct LayerMaker {
  const char* type;
  const char* preset = nullptr;

  std::unique_ptr<Layer> operator()(Properties properties = {}) const {
    if (preset != nullptr) properties.emplace_back(preset);
    return createLayer(type, properties);
  }
};

namespace layer {
inline constexpr LayerMaker Input{"input"};
inline constexpr LayerMaker FullyConnected{"fully_connected"};
inline constexpr LayerMaker BatchNormalization{"batch_normalization"};
inline constexpr LayerMaker LayerNormalization{"layer_normalization"};
inline constexpr LayerMaker Convolution1D{"conv1d"};
inline constexpr LayerMaker Convolution2D{"conv2d"};
inline constexpr LayerMaker Pooling2D{"pooling2d"};
inline constexpr LayerMaker Flatten{"flatten"};
inline constexpr LayerMaker Reshape{"reshape"};
inline constexpr LayerMaker Addition{"addition"};
inline constexpr LayerMaker Concat{"concat"};
inline constexpr LayerMaker MultiOut{"multiout"};
inline constexpr LayerMaker Embedding{"embedding"};
inline constexpr LayerMaker RNN{"rnn"};
inline constexpr LayerMaker LSTM{"lstm"};
inline constexpr LayerMaker GRU{"gru"};
inline constexpr LayerMaker DropOut{"dropout"};
inline constexpr LayerMaker Attention{"attention"};
inline constexpr LayerMaker MultiHeadAttention{"multi_head_attention"};
inline constexpr LayerMaker ReLU{"activation", "activation=relu"};
inline constexpr LayerMaker Sigmoid{"activation", "activation=sigmoid"};
inline constexpr LayerMaker Tanh{"activation", "activation=tanh"};
inline constexpr LayerMaker Softmax{"activation", "activation=softmax"};
}  // namespace layer

namespace loss {
inline constexpr LayerMaker MSE{"mse"};
inline constexpr LayerMaker CrossEntropySigmoid{"cross_sigmoid"};
inline constexpr LayerMaker CrossEntropySoftmax{"cross_softmax"};
}  // namespace loss

}  // namespace ml::train
