#pragma once

#include "data/samples/dataset.h"
#include "model/training/fit_options.h"
#include "model/weights/best_weights.h"

namespace nntrainer {

/// Where a run stands. Sample order, dropout and the learning rate follow from the seed and the
/// counts, so this and the model's tensors decide the rest of the run bit for bit.
struct RunState {
  int64_t epoch = 0;  // completed
  // Of the epoch that is under way.
  int64_t samples = 0;
  int64_t batches = 0;
  double loss_sum = 0;
  int64_t loss_weight = 0;  // 1 for each batch, or for each of a language model's scored tokens
  bool trained = false;     // so only its validation remains

  std::optional<EpochStats> start{};  // the validation of the weights that the run began with
  std::vector<EpochStats> history{};

  double mean_loss() const {
    return loss_weight > 0 ? loss_sum / static_cast<double>(loss_weight) : 0;
  }
};

/// By name, all that a run depends on and that may therefore not change when it is resumed.
using RunIdentity = Metadata;

/// In a RunIdentity: the hashes of the weights that the run may be started from, parted by spaces.
/// Checkpoints of release 1.0.0 lack it.
inline constexpr const char* kStartsKey = "the starting weights";

/// The part that the settings give.
RunIdentity run_identity(const Model& model, int64_t batch_size, bool keep_best);
/// Reads all the samples. `valid` may be null.
void add_samples(RunIdentity& identity, Dataset& train, Dataset* valid);

bool holds_run(const SafetensorsFile& file);

/// `best` may be null.
void save_checkpoint(const std::string& path, Model& model, Metadata metadata,
                     const RunIdentity& identity, const RunState& state, const BestWeights* best);

/// A weight file that also holds a run.
class Checkpoint {
 public:
  explicit Checkpoint(const std::string& path);

  const Metadata& metadata() const { return file_.metadata(); }
  bool keeps_best() const;

  /// Throws, naming the difference, unless the two agree as far as `identity` goes.
  void require_same(const RunIdentity& identity) const;
  /// Its entry under `kStartsKey`, or empty.
  std::string starts() const;
  /// The same with the model's weights among them. Throws unless the run began or ended with those.
  std::string starts_with(Model& model) const;
  /// Fills the model, and `best` unless that is null.
  RunState resume(Model& model, BestWeights* best) const;

 private:
  RunState read_state() const;

  SafetensorsFile file_;
  RunIdentity identity_;
};

}  // namespace nntrainer
