#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "import/onnx/file/file.h"
#include "layers/activation.h"
#include "layers/registry.h"
#include "support/ini_text.h"
#include "support/random_model.h"
#include "support/reference.h"
#include "support/scratch_folder.h"

namespace nntrainer::test {
namespace {

/// One layer under test. Each of its inputs comes through a trainable layer, whose gradient shows
/// whether the right one passed back.
struct Row {
  std::string type;
  std::string keys;
  /// Space separated shapes. After "+" the input is positive, and after "#" it holds indices.
  std::string inputs;
};

/// The path of an ONNX file that computes tanh(x w) for 2:3:4 samples.
std::string small_onnx_file() {
  static const ScratchFolder folder;
  const ModelFile file{17,
                       {{"MatMul", {"x", "w"}, {"h"}}, {"Tanh", {"h"}, {"y"}}},
                       {TensorSource::of("w", random_tensor({4, 2}, 1))},
                       {{"x", StoredType::kF32, std::vector<Extent>{"n", 2, 3, 4}}},
                       {{"y"}},
                       {}};
  std::string bytes;
  onnx::write_file(file, [&](const void* piece, int64_t count) {
    bytes.append(static_cast<const char*>(piece), count);
  });
  return folder.write("small.onnx", bytes);
}

std::vector<Row> rows() {
  std::vector<Row> table = {
      {"input", "standardization=true", "2:2:3"},
      {"fully_connected", "unit=3", "2:2:4"},
      {"fully_connected", "unit=3 lora_rank=2 lora_alpha=3", "1:2:4"},
      {"fully_connected", "unit=3 distribute=true weight_regularizer=l2norm", "1:3:4"},
      {"fully_connected",
       "unit=4 activation=tanh [again] type=fully_connected unit=4 shared_from=layer", "4"},
      {"conv2d", "filters=4 kernel_size=3,2 stride=2,1 padding=same groups=2", "2:4:3"},
      {"conv1d", "filters=2 kernel_size=3 dilation=2 padding=causal", "2:1:5"},
      {"conv2dtranspose", "filters=2 kernel_size=2,3 stride=2 padding=1", "2:3:4"},
      {"pooling2d", "pooling=max pool_size=2 stride=2 padding=same", "2:3:3"},
      {"pooling2d", "pooling=average pool_size=2 padding=same", "2:3:3"},
      {"pooling2d", "pooling=global_max", "2:2:3"},
      {"pooling2d", "pooling=global_average", "2:2:3"},
      {"batch_normalization", "", "2:2:3"},
      {"batch_normalization", "activation=tanh [again] type=batch_normalization shared_from=layer",
       "1:2:3"},
      {"layer_normalization", "axis=1,3", "2:2:3"},
      {"rms_norm", "", "1:2:4"},
      {"rnn", "unit=3", "1:3:2"},
      {"gru", "unit=3 return_sequences=true", "1:3:2"},
      {"gru", "unit=2 reset_after=false dropout_rate=0.3", "1:3:2"},
      {"lstm", "unit=2 bidirectional=true return_sequences=true", "1:3:2"},
      {"lstm", "unit=2 hidden_state_activation=swish dropout_rate=0.3", "1:3:2"},
      {"rnncell", "unit=3", "2 3"},
      {"grucell", "unit=3 reset_after=false", "2 3"},
      {"lstmcell", "unit=3", "2 3 3"},
      {"zoneout_lstmcell", "unit=3 max_timestep=1 timestep=0 cell_state_zoneout_rate=0.4", "2 3 3"},
      {"attention", "scaled_dot_product=true causal_mask=true", "2:3:4 2:3:4 2:3:4"},
      {"multi_head_attention", "num_heads=2 dropout_rate=0.2", "1:2:4 1:3:4 1:3:4 2:2:3"},
      {"multi_head_attention", "num_heads=2 projected_value_dim=3", "1:2:4 1:3:2 1:3:3 2:2:3"},
      {"multi_head_attention",
       "num_heads=2 num_key_value_heads=1 causal=true sliding_window=2 rotary_base=10",
       "1:3:4 1:3:4 1:3:4"},
      {"multi_head_attention", "num_heads=2 return_attention_weight=after", "1:2:4 1:3:4 1:3:4"},
      {"mol_attention", "unit=3 mol_k=2", "1:1:3 1:4:3 1:1:2"},
      {"positional_encoding", "max_timestep=4", "1:3:4"},
      {"dropout", "dropout_rate=0.4", "6 2:3"},
      {"embedding", "in_dim=3 out_dim=2", "#4"},
      {"gather", "axis=2", "2:3:2 #2:4:2"},
      {"weight", "dim=1:2:3 weight_name=table", ""},
      {"upsample2d", "upsample=nearest kernel_size=2,3", "2:2:2"},
      {"upsample2d", "upsample=bilinear kernel_size=3,2", "2:2:3"},
      {"flatten", "end_dimension=2", "2:2:3"},
      {"reshape", "target_shape=3:1:4", "2:2:3"},
      {"permute", "direction=3,1,2", "2:2:3"},
      {"concat", "axis=2", "2:1:3 2:2:3"},
      {"split", "axis=3 split_number=2", "1:2:4"},
      {"slice", "axis=2 start_index=2 end_index=4", "2:4:2"},
      {"channel_shuffle", "split_number=2", "6:1:2"},
      {"multiout", "[both] type=multiply input_layers=layer(0),layer(1)", "4"},
      {"negative", "activation=tanh [next] type=sin input_layers=layer/activation_realized", "4"},
      {"identity", "", "3 4"},
      {"addition", "", "2:3 2:3 2:3"},
      {"add", "", "2:2:3 2:1:3"},
      {"subtract", "", "2:2:3 1:2:1"},
      {"multiply", "", "2:2:3 1:1:3"},
      {"divide", "", "2:2:3 +2:2:1"},
      {"pow", "exponent=2.5", "+4"},
      {"sqrt", "", "+4"},
      {"sin", "", "4"},
      {"cos", "", "4"},
      {"tan", "", "+4"},
      {"negative", "", "4"},
      {"matmul", "", "2:2:3 2:3:4"},
      {"reduce_mean", "axis=1", "3:2:2"},
      {"reduce_sum", "axis=2", "2:3:2"},
      {"cast", "", "4"},
      {"preprocess_l2norm", "", "4"},
      {"preprocess_flip", "", "2:2:3"},
      {"preprocess_translate", "random_translate=0.6", "2:3:4"},
      {"backbone_onnx", "model_path=" + small_onnx_file(), "2:3:4"},
      {"backbone_tflite", "model_path=test/data/tflite/smooth.tflite", "2:3:4"},
      {"preprocess_time_shift", "shift=0.5", "1:4:3"},
      {"preprocess_time_shift", "shift=0.5", "8"},
      {"preprocess_noise", "deviation=0.1", "4"},
      {"preprocess_mask", "time=0.5 bands=0.5", "1:4:4"},
      {"preprocess_crop", "scale=0.3", "2:3:4"},
      {"preprocess_color", "", "3:2:2"},
      {"mel_spectrogram", "sample_rate=400 window=8 hop=3 bands=2", "+14"},
      {"mse", "", "2:3"},
      {"mae", "", "2:3"},
      {"huber", "", "2:3"},
      {"cross_sigmoid", "", "2:3"},
      {"cross_softmax", "", "2:2:3"},
      {"kld", "", "+2:3"},
  };
  for (const std::string& name : split(activation_names(), ' '))
    table.push_back({"activation", "activation=" + name, "6"});
  return table;
}

Description describe(const Row& row, bool trainable) {
  std::string text = "[model] loss=mse threads=1 [optimizer] type=sgd learning_rate=1 ";
  std::vector<std::string> sources;
  for (std::string shape : split(row.inputs, ' ')) {
    if (shape.empty()) continue;
    const char mark = shape.front();
    if (mark == '+' || mark == '#') shape.erase(0, 1);
    sources.push_back(cat(mark == '#' ? "indices" : "stem", sources.size()));
    text +=
        cat("[", sources.back(), "] input_shape=", shape,
            " type=", mark == '#' ? "input" : "fully_connected unit=" + split(shape, ':').back(),
            mark == '+' ? " activation=sigmoid " : " ");
  }
  text += cat("[layer] type=", row.type, " trainable=", trainable ? "true" : "false",
              sources.empty() ? "" : " input_layers=" + join(sources, ","), " ", row.keys);
  // A second branch, so that there is always an input and something to train.
  return ini(text + " [aside] type=fully_connected input_shape=1 unit=1");
}

using Weights = std::map<std::string, Tensor>;

Weights random_weights(const Network& network) {
  Weights weights;
  for (const Parameter& parameter : network.parameters) {
    const bool positive = parameter.role == Role::kStatistic;
    weights[parameter.name] =
        random_tensor(parameter.shape, weights.size(), positive ? 0.5F : -1.0F, 1);
  }
  return weights;
}

Batch batch_for(const Network& network) {
  const Batch batch = random_batch(network, 3, 7);
  for (size_t k = 0; k < batch.inputs.size(); ++k) {
    if (!network.inputs[k].layer.starts_with("indices")) continue;
    float* x = batch.inputs[k].data();
    for (int64_t i = 0; i < batch.inputs[k].count(); ++i) x[i] = std::floor((x[i] + 1) * 1.49F);
  }
  return batch;
}

/// The loss at `weights`. Each call is step 0, so it has the same dropout.
double step_from(Model& model, const Weights& weights, const Batch& batch) {
  for (const auto& [name, tensor] : weights) model.tensor_to_fill(name).assign(tensor);
  model.set_step(0);
  return model.train_step(batch);
}

/// At rate 1, a step of SGD subtracts the gradient.
std::map<std::string, std::vector<double>> gradients(Model& model, const Weights& weights,
                                                     const Batch& batch) {
  step_from(model, weights, batch);
  std::map<std::string, std::vector<double>> found;
  for (const auto& [name, before] : weights) {
    for (int64_t i = 0; i < before.count(); ++i)
      found[name].push_back(double{before.data()[i]} - model.tensor(name).data()[i]);
  }
  return found;
}

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double central_difference(Model& model, Weights weights, const Batch& batch,
                          const std::string& name, const Array& direction, double step) {
  const Tensor centre = weights[name];
  const Tensor moved = weights[name] = centre.clone();
  const auto loss_at = [&](double distance) {
    for (int64_t i = 0; i < moved.count(); ++i)
      moved.data()[i] = static_cast<float>(centre.data()[i] + distance * direction.values[i]);
    return step_from(model, weights, batch);
  };
  return (loss_at(step) - loss_at(-step)) / (2 * step);
}

void check_gradients(const Row& row, bool trainable) {
  // A float32 loss is right to a few 2^-24 of itself, which this step turns into 2e-4 of it in the
  // slope. Curvature, and kinks that the step crosses, add a share of the gradient's norm.
  constexpr double kStep = 1e-3;
  constexpr double kRounding = 2e-4;
  constexpr double kCurvature = 5e-3;
  Model plain(describe(row, trainable), {.plain_path = true, .poison = true});
  Model fused(describe(row, trainable), {.poison = true});
  const Weights weights = random_weights(plain.network());
  const Batch batch = batch_for(plain.network());
  const double loss = step_from(plain, weights, batch);
  const std::array found = {gradients(plain, weights, batch), gradients(fused, weights, batch)};
  for (const Parameter& parameter : plain.network().parameters) {
    SCOPED_TRACE(parameter.name);
    const std::vector<double>& reference = found[0].at(parameter.name);
    const double norm = std::sqrt(dot(reference, reference));
    if (!parameter.trainable && (parameter.role != Role::kStatistic || !trainable)) {
      for (const auto& path : found)
        EXPECT_EQ(dot(path.at(parameter.name), path.at(parameter.name)), 0);
    }
    if (!parameter.trainable || parameter.layer == "aside") continue;
    EXPECT_TRUE(trainable || parameter.layer != "layer");
    if (parameter.name == "stem0.weight") {
      EXPECT_GT(norm, 10 * kRounding * loss) << "too small to tell from rounding";
    }
    for (uint64_t probe = 0; probe < 2; ++probe) {
      const Array direction(random_tensor(parameter.shape, 100 + probe));
      const double slope =
          central_difference(plain, weights, batch, parameter.name, direction, kStep);
      for (const auto& path : found) {
        EXPECT_NEAR(dot(path.at(parameter.name), direction.values), slope,
                    kCurvature * norm + kRounding * loss);
      }
    }
  }
}

TEST(LayerGradients, MatchCentralDifferences) {
  for (const Row& row : rows()) {
    for (const bool trainable : {true, false}) {
      SCOPED_TRACE(cat(row.type, " ", row.keys, trainable ? "" : " (frozen)"));
      EXPECT_EQ(error_of([&] { check_gradients(row, trainable); }), "nothing thrown");
    }
  }
}

TEST(LayerGradients, EveryTypeHasARow) {
  // One passes no gradient and the other's is not that of its loss. layers_test.cpp checks both.
  // A language model stands alone, so it is checked in language/model_test.cpp.
  // A text encoder takes no input from a layer; test/peer compares its steps with PyTorch.
  std::set<std::string> covered = {"centroid_knn", "constant_derivative", "language_model",
                                   "text_encoder"};
  for (const Row& row : rows()) covered.insert(row.type);
  for (const LayerType& type : built_in_layers())
    EXPECT_TRUE(covered.contains(type.name)) << "add a row for " << type.name;
}

TEST(RandomModels, TrainAsOnThePlainPath) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Description description = random_model(seed);
    SCOPED_TRACE(format_ini(description));
    Model plain(description, {.plain_path = true, .poison = true});
    Model fused(description, {.poison = true});
    const Batch batch = random_batch(plain.network(), 3, seed);
    for (int step = 0; step < 2; ++step) {
      const float expected = plain.train_step(batch);
      ASSERT_NEAR(fused.train_step(batch), expected, 1e-4 * expected);
    }
    for (const Parameter& parameter : plain.network().parameters) {
      expect_close(fused.tensor(parameter.name), Array(plain.tensor(parameter.name)), 1e-4,
                   parameter.name);
    }
    const std::span<const Tensor> expected = plain.predict(batch);
    const std::span<const Tensor> outputs = fused.predict(batch);
    for (size_t k = 0; k < outputs.size(); ++k) expect_close(outputs[k], Array(expected[k]), 1e-4);
  }
}

}  // namespace
}  // namespace nntrainer::test
