#pragma once

#include <model.h>

#include <array>
#include <atomic>
#include <optional>

#include "model/session/session.h"

namespace ml::train {

/// By `DatasetModeType`.
[[gnu::visibility("hidden")]] inline constexpr std::array<const char*, 3> kDataSections = {
    "train_set", "valid_set", "test_set"};

/// A section that has no class of its own in the API: [model], or one for data.
class [[gnu::visibility("hidden")]] Settings final : public Part {
 public:
  explicit Settings(nntrainer::Section section);

 private:
  nntrainer::Keys keys(const nntrainer::Section& section) const override;
};

/// What a model is put together from.
struct [[gnu::visibility("hidden")]] Parts {
  std::shared_ptr<Settings> settings;
  std::vector<std::shared_ptr<Layer>> layers{};
  std::shared_ptr<Optimizer> optimizer{};
  /// A dataset's keys go on top of its section's, so a model file's preprocessing stays in force.
  std::array<std::shared_ptr<Settings>, 3> data_sections{};
  std::array<std::shared_ptr<Dataset>, 3> datasets{};
  std::string file{};
  std::string directory{};
  bool weights_in_save_path = false;

  /// Throws if a key or a value is wrong.
  static Parts from(const nntrainer::Description& description);
  nntrainer::Description describe() const;
};

/// What `compile` makes.
struct [[gnu::visibility("hidden")]] Compiled {
  explicit Compiled(const nntrainer::Description& source);
  /// After each change to the model.
  void list_tensors();

  nntrainer::Description description;
  nntrainer::Session session;
  nntrainer::Model& model = session.model();
  nntrainer::Trainer& trainer = session.trainer();
  std::vector<TensorInfo> inputs, labels, outputs, tensors;
  std::optional<std::vector<TensorInfo>> trained;  // listed when first asked for
};

/// Row-major, from any type and strides.
void copy_as_floats(const nntrainer::Tensor& from, float* to);

struct [[gnu::visibility("hidden")]] Model::State {
  /// Puts `changed` in the place of `parts`, unless the compiled model refuses it.
  void replace(Parts changed);
  /// Brings the compiled model up to date with `source`.
  void update(const Parts& source);
  /// The reverse, after a call in which the head may have grown, or a file has brought its
  /// adapters.
  void follow_weights();
  /// Throws before `compile`.
  Compiled& compiled() const;
  /// Also throws in a callback.
  Compiled& idle() const;

  Parts parts;
  std::shared_ptr<std::function<void()>> observer;
  std::unique_ptr<Compiled> built;
  std::atomic<nntrainer::Trainer*> cancellable = nullptr;
  bool running = false;

  float loss = 0;
  RunStats training, validation, test;
  std::vector<nntrainer::Tensor> inference_outputs;
};

}  // namespace ml::train
