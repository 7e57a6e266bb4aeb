#include "support/random_model.h"

#include <numeric>

#include "layers/activation.h"
#include "model/settings.h"
#include "support/reference.h"

namespace nntrainer::test {
namespace {

constexpr int64_t kMostElements = 400;  // in a sample

class Generator {
 public:
  Generator(uint64_t seed, bool batch_norm) : random_(seed), batch_norm_(batch_norm) {
    model_.sections = {
        {"model", {{"loss", "mse"}, {"seed", cat(seed)}, {"threads", "1"}}},
        {"optimizer", {{"type", "sgd"}, {"learning_rate", "0.01"}}},
    };
    const std::string shape = cat(pick("1 1 2 4"), ":", pick("3 4 6"), ":", pick("4 5 6"));
    try_layer({"x", {{"type", "input"}, {"input_shape", shape}}});
  }

  Description grow(int count) {
    while (std::ssize(layers_) < count) try_layer(random_layer());
    model_.sections.push_back({"head", {{"type", "fully_connected"}, {"unit", "2"}}});
    return model_;
  }

 private:
  uint64_t below(uint64_t bound) { return random_.below(draws_++, bound); }

  std::string pick(std::string_view words) {
    const std::vector<std::string> choices = split(words, ' ');
    return choices[below(choices.size())];
  }

  /// A layer of the same shape as `other`, which may be `other` itself.
  std::string twin_of(const LayerSummary& other) {
    std::vector<std::string> names;
    for (const LayerSummary& layer : layers_) {
      if (layer.outputs.front() == other.outputs.front()) names.push_back(layer.name);
    }
    return names[below(names.size())];
  }

  std::vector<Entry> random_keys() {
    const std::string axis = pick("1 2 3");
    const std::string padding = pick("same same valid");
    const std::string stride = pick("1 1 2");
    const std::string width = pick("2 4 6");
    const std::string window = pick("1 2 3");
    const std::vector<Entry> convolution = {{"type", "conv2d"},      {"filters", width},
                                            {"kernel_size", window}, {"padding", padding},
                                            {"stride", stride},      {"groups", pick("1 1 2")}};
    const std::vector<std::vector<Entry>> choices = {
        convolution,
        convolution,
        {{"type", "fully_connected"}, {"unit", width}},
        {{"type", "pooling2d"},
         {"pooling", pick("max average")},
         {"pool_size", window},
         {"padding", padding},
         {"stride", stride}},
        {{"type", batch_norm_ ? "batch_normalization" : "identity"}},
        {{"type", "layer_normalization"}, {"axis", axis}},
        {{"type", pick("addition addition subtract multiply")}},
        {{"type", "concat"}, {"axis", axis}},
        {{"type", "attention"}},
        {{"type", "multi_head_attention"}, {"num_heads", stride}},
        {{"type", pick("rnn gru lstm")}, {"unit", width}, {"return_sequences", "true"}},
        {{"type", "dropout"}, {"dropout_rate", "0.3"}},
        {{"type", "permute"}, {"direction", pick("1,3,2 2,1,3 3,1,2")}},
        {{"type", "split"}, {"axis", axis}, {"split_number", "2"}},
        {{"type", pick("reduce_mean reduce_sum")}, {"axis", axis}},
        {{"type", "upsample2d"}, {"upsample", pick("nearest bilinear")}, {"kernel_size", "2,1"}},
        {{"type", "channel_shuffle"}, {"split_number", "2"}},
        {{"type", "flatten"}, {"start_dimension", "1"}, {"end_dimension", "2"}},
    };
    return choices[below(choices.size())];
  }

  Section random_layer() {
    Section layer{cat("l", layers_.size()), random_keys()};
    const std::string type = layer.find("type")->value;
    const LayerSummary& source = below(4) == 0 ? layers_[below(layers_.size())] : layers_.back();
    const bool joins = type == "addition" || type == "subtract" || type == "multiply" ||
                       type == "concat" || type.ends_with("attention");
    std::string sources = source.name;
    if (joins) sources += "," + twin_of(source);
    if (type == "multi_head_attention") sources += "," + twin_of(source);
    layer.set("input_layers", sources);
    if (below(2) == 0) layer.set("activation", below(2) == 0 ? "relu" : pick(activation_names()));
    if (below(5) == 0) layer.set("trainable", "false");
    return layer;
  }

  /// Keeps the layer if it suits its inputs.
  void try_layer(Section layer) {
    Description model = model_;
    model.sections.push_back(std::move(layer));
    try {
      const Properties settings(model.sections.front(), model_keys());
      for (LayerSummary& built : build_network(model, settings, Mode::kInference).layers) {
        if (built.name != model.sections.back().name) continue;
        if (bind_dims(built.outputs.front().dims, {{"batch", 1}}).count() > kMostElements) return;
        layers_.push_back(std::move(built));
      }
    } catch (const Error&) {
      return;
    }
    model_ = std::move(model);
  }

  Random random_;
  uint64_t draws_ = 0;
  bool batch_norm_;
  Description model_;
  std::vector<LayerSummary> layers_;
};

}  // namespace

Description random_model(uint64_t seed, int layers, bool batch_norm) {
  return Generator(seed, batch_norm).grow(layers);
}

Batch random_batch(const Network& network, int64_t samples, uint64_t seed) {
  const Bindings bindings = {{std::string(kBatchSymbol), samples}};
  Batch batch;
  for (const Port& port : network.inputs)
    batch.inputs.push_back(random_tensor(bind_dims(port.value.dims(), bindings), seed++));
  for (const Port& port : network.labels) {
    const Tensor label = random_tensor(bind_dims(port.value.dims(), bindings), seed++, 0.1F, 1);
    const int64_t width = label.shape()[-1];
    for (float* row = label.data(); row < label.data() + label.count(); row += width) {
      const float total = std::accumulate(row, row + width, 0.0F);
      for (int64_t i = 0; i < width; ++i) row[i] /= total;
    }
    batch.labels.push_back(label);
  }
  return batch;
}

}  // namespace nntrainer::test
