// What the NNTrainer cases and the gradient table leave out of the sequence layers.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "layers/activation.h"
#include "support/ini_text.h"
#include "support/random_model.h"
#include "support/reference.h"

namespace nntrainer::test {
namespace {

/// A layer named `a` that reads inputs of the space separated `shapes`, in that order.
Model model_of(std::string_view shapes, std::string_view keys, const Checks& checks = {}) {
  std::vector<std::string> names;
  std::string inputs;
  for (const std::string& shape : split(shapes, ' ')) {
    names.push_back(cat("x", names.size()));
    inputs += cat(" [", names.back(), "] type=input input_shape=", shape);
  }
  const std::string wiring = cat(" input_layers=", join(names, ","), " ");
  return Model(ini(cat("[optimizer] type=sgd learning_rate=0.1 [model] loss=mse threads=1", wiring,
                       inputs, " [a]", wiring, keys)),
               checks);
}

std::vector<double> values_of(const Tensor& tensor) { return Array(tensor).values; }

TEST(SequenceLayers, RefuseWhatDoesNotFit) {
  const std::vector<std::array<std::string_view, 3>> rows = {
      {"2:3:4", "type=gru unit=2", "a sequence has one channel"},
      {"1:3:4", "type=lstm unit=2 max_timestep=4", "more than the input's 3 steps"},
      {"1:1025:1", "type=rnn unit=1 hidden_state_activation=elu", "from 1 to 1024"},
      {"1:3:4 2", "type=rnncell unit=2", "a cell takes one step"},
      {"4 2 3", "type=lstmcell unit=2", "needs states of batch:1:1:2"},
      {"4 2 2", "type=zoneout_lstmcell unit=2 max_timestep=2 timestep=2", "below max_timestep"},
      {"4 2 2", "type=zoneout_lstmcell unit=2 max_timestep=1 timestep=0 test=true", "test masks"},
      {"1:3:4 1:3:5", "type=attention", "as wide as the query"},
      {"1:2:4 1:3:4", "type=attention causal_mask=true", "as many queries as keys"},
      {"1:2:4 1:3:4 1:3:4", "type=multi_head_attention num_heads=3", "does not divide"},
      {"1:2:4 1:3:4 1:2:4", "type=multi_head_attention", "as many rows as the value"},
      {"1:2:4 1:3:4 1:3:4 2:2:3", "type=multi_head_attention", "must broadcast to batch:1:2:3"},
      {"4 1:3:4 3", "type=mol_attention unit=2 mol_k=2", "the state is batch:1:1:3"},
      {"1:3:4", "type=positional_encoding max_timestep=2", "less than the input's 3 rows"},
      {"1:90000:90000", "type=positional_encoding max_timestep=90000", "the limit is"},
      {"2:3:4", "type=layer_normalization axis=0,3", "list some of 1 (C)"},
      {"2:3:4", "type=rms_norm axis=3,3", "each once"},
  };
  for (const auto& row : rows) {
    const std::string message = error_of([&] { model_of(row[0], row[1]); });
    EXPECT_NE(message.find("[a]"), std::string::npos) << message;
    EXPECT_NE(message.find(row[2]), std::string::npos) << message;
  }
}

TEST(SequenceLayers, TrainWithEveryActivation) {
  for (const std::string& name : split(activation_names(), ' ')) {
    SCOPED_TRACE(name);
    Model model =
        model_of("1:2:2", cat("type=gru unit=2 recurrent_activation=", name,
                              " hidden_state_activation=", name, " bias_initializer=he_uniform"));
    const Batch batch = random_batch(model.network(), 4, 1);
    const float first = model.train_step(batch);
    EXPECT_LT(model.evaluate(batch).loss, first);
  }
}

TEST(SequenceLayers, DropoutActsInTrainingOnlyAndAlikeOnBothPaths) {
  const std::vector<std::array<std::string_view, 2>> rows = {
      {"1:4:3", "type=rnn unit=5"},
      {"1:4:3", "type=gru unit=5 return_sequences=true"},
      {"1:4:3", "type=lstm unit=5 bidirectional=true return_sequences=true"},
      {"3 5", "type=grucell unit=5"},
      {"1:4:6 1:3:6 1:3:6", "type=multi_head_attention num_heads=2"},
  };
  for (const auto& [shapes, keys] : rows) {
    SCOPED_TRACE(keys);
    Model without = model_of(shapes, keys);
    Model fused = model_of(shapes, cat(keys, " dropout_rate=0.4"));
    Model plain = model_of(shapes, cat(keys, " dropout_rate=0.4"), {.plain_path = true});
    const Batch batch = random_batch(fused.network(), 3, 1);
    const float loss = without.evaluate(batch).loss;
    EXPECT_EQ(fused.evaluate(batch).loss, loss);
    for (int step = 0; step < 3; ++step) {
      const float expected = plain.train_step(batch);
      EXPECT_NEAR(fused.train_step(batch), expected, 1e-5 * expected);
      EXPECT_GT(std::abs(expected - without.train_step(batch)), 1e-3 * expected);
    }
  }
}

// With no weights, a cell makes states of 0 from a cell state of 0. So the loss against zeros is
// the share of a hidden state of ones that was kept.
TEST(SequenceLayers, ZoneoutKeepsOldStatesAtItsRateInTrainingOnly) {
  constexpr int64_t kSamples = 200;
  Model model = model_of("1 20 20",
                         "type=zoneout_lstmcell unit=20 max_timestep=1 timestep=0 "
                         "weight_initializer=zeros hidden_state_zoneout_rate=0.25 "
                         "[hidden] type=identity");
  const Shape state = {kSamples, 1, 1, 20};
  const Batch batch{
      {Tensor::zeros({kSamples, 1, 1, 1}), random_tensor(state, 0, 1, 1), Tensor::zeros(state)},
      {Tensor::zeros(state)}};
  EXPECT_EQ(model.evaluate(batch).loss, 0);
  EXPECT_NEAR(model.train_step(batch), 0.25, 4 * std::sqrt(0.25 * 0.75 / state.count()));
}

// With no weights, each logistic has a spread of 1 and moves on by 1.
TEST(SequenceLayers, MolAttentionMovesItsStateAndStopsAtTheValidLength) {
  Model model = model_of("1 1:3:1 1 1",
                         "type=mol_attention unit=2 mol_k=1 weight_initializer=zeros "
                         "[both] type=concat axis=3 input_layers=a(0),a(1)");
  const auto filled = [](int64_t rows, float number) {
    return random_tensor({1, 1, rows, 1}, 0, number, number);
  };
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  const std::vector<double> found =
      values_of(model.predict({{filled(1, 1), filled(3, 10), filled(1, 0.5), filled(1, 2)}})[0]);
  EXPECT_NEAR(found[0], 10 * (sigmoid(2.5 - 1.5) - sigmoid(0.5 - 1.5)), 1e-5);
  EXPECT_EQ(found[1], 1.5);
}

TEST(SequenceLayers, PackedProjectionsStartAsSeparateOnesWould) {
  Model model = model_of("1:2:40 1:2:40 1:2:40", "type=multi_head_attention projected_value_dim=8");
  const Tensor& packed = model.tensor("a.in_proj_weight");
  EXPECT_FALSE(same_bits(packed.slice(1, 0, 40), packed.slice(1, 40, 40)));
  for (const auto& [first, columns] : {std::pair{0, 40}, {40, 40}, {80, 8}}) {
    const double bound = std::sqrt(6.0 / (40 + columns));
    const double largest = std::ranges::max(values_of(packed.slice(1, first, columns)));
    EXPECT_LE(largest, bound);
    EXPECT_GT(largest, 0.95 * bound);
  }
}

}  // namespace
}  // namespace nntrainer::test
