/// @file
/// Optimizers and learning rate schedulers of the C++ API.
#pragma once

#include <common.h>

namespace ml::train {

enum OptimizerType : int {
  ADAM = ML_TRAIN_OPTIMIZER_TYPE_ADAM,
  SGD = ML_TRAIN_OPTIMIZER_TYPE_SGD,
  ADAMW = ML_TRAIN_OPTIMIZER_TYPE_ADAMW,
};

enum LearningRateSchedulerType : int {
  CONSTANT = ML_TRAIN_LR_SCHEDULER_TYPE_CONSTANT,
  EXPONENTIAL = ML_TRAIN_LR_SCHEDULER_TYPE_EXPONENTIAL,
  STEP = ML_TRAIN_LR_SCHEDULER_TYPE_STEP,
  COSINE = ML_TRAIN_LR_SCHEDULER_TYPE_COSINE,
  LINEAR,
};

/// The section [LearningRateScheduler].
class LearningRateScheduler : public Part {
 public:
  /// Throws if a key or a value is wrong.
  explicit LearningRateScheduler(nntrainer::Section section);

 private:
  nntrainer::Keys keys(const nntrainer::Section& section) const override;
};

/// The section [Optimizer]. Its state belongs to a `Model`.
class Optimizer : public Part {
 public:
  /// Throws if a key or a value is wrong.
  explicit Optimizer(nntrainer::Section section);

  /// Replaces any earlier one, and takes the place of the key `learning_rate`.
  int setLearningRateScheduler(std::shared_ptr<LearningRateScheduler> scheduler);
  /// Null if there is none.
  const std::shared_ptr<LearningRateScheduler>& getLearningRateScheduler() const {
    return scheduler_;
  }

 private:
  nntrainer::Keys keys(const nntrainer::Section& section) const override;

  std::shared_ptr<LearningRateScheduler> scheduler_;
  std::shared_ptr<std::function<void()>> relay_;
};

/// @param type As in an INI file.
/// @param properties The keys of that type.
std::unique_ptr<Optimizer> createOptimizer(const std::string& type,
                                           const Properties& properties = {});
std::unique_ptr<Optimizer> createOptimizer(OptimizerType type, const Properties& properties = {});

/// @param type As in an INI file.
/// @param properties The keys of that type.
std::unique_ptr<LearningRateScheduler> createLearningRateScheduler(
    const std::string& type, const Properties& properties = {});
std::unique_ptr<LearningRateScheduler> createLearningRateScheduler(
    LearningRateSchedulerType type, const Properties& properties = {});

namespace optimizer {

inline auto Adam(const Properties& properties = {}) { return createOptimizer("adam", properties); }
inline auto AdamW(const Properties& properties = {}) {
  return createOptimizer("adamw", properties);
}
inline auto SGD(const Properties& properties = {}) { return createOptimizer("sgd", properties); }

namespace learning_rate {

inline auto Constant(const Properties& properties = {}) {
  return createLearningRateScheduler(CONSTANT, properties);
}
inline auto Exponential(const Properties& properties = {}) {
  return createLearningRateScheduler(EXPONENTIAL, properties);
}
inline auto Step(const Properties& properties = {}) {
  return createLearningRateScheduler(STEP, properties);
}
inline auto Cosine(const Properties& properties = {}) {
  return createLearningRateScheduler(COSINE, properties);
}

}  // namespace learning_rate
}  // namespace optimizer
}  // namespace ml::train
