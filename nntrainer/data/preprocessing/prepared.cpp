#include "data/preprocessing/prepared.h"

#include <algorithm>

#include "base/hash.h"
#include "base/system/optional_library.h"
#include "data/preprocessing/adapters.h"
#include "data/preprocessing/readers.h"
#include "data/samples/batch_reader.h"

namespace nntrainer {
namespace {

class Prepared final : public Dataset {
 public:
  Prepared(DatasetPtr source, const SampleLayout& model, const Preprocessing& preprocessing)
      : source_(std::move(source)) {
    const SampleLayout& given = source_->layout();
    check_counts(given, model);
    size_ = source_->size();
    set_on_file(source_->is_on_file());
    held_bytes_ = source_->held_bytes();
    for (size_t k = 0; k < model.inputs.size(); ++k) {
      const Scaling* scaling =
          k < preprocessing.scalings.size() ? &preprocessing.scalings[k] : nullptr;
      inputs_.emplace_back(given.inputs[k], model.inputs[k], preprocessing.resize, scaling);
      layout_.inputs.push_back(inputs_.back().field());
      held_bytes_ += inputs_.back().held_bytes();
    }
    for (const Field& field : given.fields()) {
      // A generator may leave some unwritten. One that is converted in place is never touched.
      const auto make = size_ == kUnknown ? Tensor::zeros : Tensor::uninitialized;
      stored_.push_back(make(field.shape, field.dtype));
      buffers_.push_back(stored_.back().raw());
      held_bytes_ += field.bytes();
    }
    const std::vector<std::string> none;
    for (size_t k = 0; k < model.labels.size(); ++k) {
      labels_.emplace_back(given.labels[k], model.labels[k], k == 0 ? source_->class_names() : none,
                           k == 0 ? preprocessing.classes : none,
                           label_is_image(k, model.labels[k]));
      layout_.labels.push_back(labels_.back().field());
    }
  }

  bool read(int64_t index, SampleBuffers sample) override {
    for (size_t k = 0; k < inputs_.size(); ++k) {
      if (inputs_[k].works_in_place() && size_ != kUnknown) buffers_[k] = sample[k];
    }
    const bool more = source_->read(index, buffers_);
    size_t field = 0;
    try {
      for (; field < inputs_.size(); ++field)
        inputs_[field].convert(buffers_[field], sample[field]);
      for (LabelAdapter& label : labels_) {
        label.convert(buffers_[field], sample[field]);
        ++field;
      }
    } catch (const Error& error) {
      throw error.at(source_->place(index, field));
    }
    return more;
  }

  std::string sample_file(int64_t index) const override { return source_->sample_file(index); }

 private:
  void check_counts(const SampleLayout& given, const SampleLayout& model) const {
    const std::string name = given.inputs.empty() ? "" : given.inputs.front().name;
    if (given.inputs.size() != model.inputs.size()) {
      throw invalid("the samples have ", given.inputs.size(), " inputs, but the model takes ",
                    model.inputs.size(), "; give one file or array for each")
          .at(name);
    }
    if (!model.labels.empty() && given.labels.size() != model.labels.size()) {
      throw invalid("the samples have ", given.labels.size(), " labels, but the model takes ",
                    model.labels.size(), "; name a file for each with --labels or the key labels")
          .at(name);
    }
    if (given.labels.empty() && !source_->class_names().empty())
      throw invalid("it holds text, but the model takes numbers").at(name);
  }

  /// Bytes are levels from 0 to 255 if they have the shape of the input's bytes, as for an
  /// autoencoder, or go to outputs from 0 to 1. But a mask holds only 0 and 1, in every sample.
  bool label_is_image(size_t label, const Field& wanted) {
    constexpr int kLeastBrightest = 32;
    const size_t field = inputs_.size() + label;
    const Tensor& stored = stored_[field];
    const bool like_input =
        stored_.front().dtype() == DType::kU8 && stored.shape() == stored_.front().shape();
    const bool for_levels =
        (wanted.target == Target::kLevels || wanted.target == Target::kChances) &&
        stored.shape().rank() > 1;
    const bool class_numbers = is_known(wanted.shape) ? stored.count() != wanted.shape.count()
                                                      : wanted.target == Target::kDistribution;
    if (stored.dtype() != DType::kU8 || stored.count() == 1 || class_numbers ||
        !(like_input || for_levels)) {
      return false;
    }
    const std::span<const uint8_t> bytes(stored.data<uint8_t>(), stored.count());
    int brightest = 0;
    for (int64_t index = 0; index < size_ && brightest < kLeastBrightest; ++index) {
      source_->read(index, buffers_);
      brightest = std::max<int>(brightest, std::ranges::max(bytes));
    }
    if (brightest <= 1 || brightest >= kLeastBrightest) return brightest > 1;
    throw invalid("the labels are bytes up to ", brightest, ", which may be dark levels of 255 or ",
                  "plain numbers; give them as floats")
        .at(source_->layout().labels[label].name);
  }

  DatasetPtr source_;
  std::vector<InputAdapter> inputs_;
  std::vector<LabelAdapter> labels_;
  std::vector<Tensor> stored_;
  std::vector<void*> buffers_;
};

}  // namespace

bool needs_windows(const Dataset& samples, const SampleLayout& model,
                   const Preprocessing& preprocessing) {
  const std::vector<Field>& inputs = samples.layout().inputs;
  return preprocessing.window > 0 && !inputs.empty() && inputs.front().shape.rank() <= 1 &&
         (preprocessing.window == 1 || element_count(inputs) != element_count(model.inputs));
}

DatasetPtr arranged(DatasetPtr samples, const SampleLayout& model,
                    const Preprocessing& preprocessing) {
  if (preprocessing.missing == "error" && samples->recording_starts().empty()) return samples;
  return optional_library<RecordingLibrary>().arrange(std::move(samples), model, preprocessing);
}

DatasetPtr prepared(DatasetPtr samples, const SampleLayout& model,
                    const Preprocessing& preprocessing) {
  if (needs_windows(*samples, model, preprocessing))
    samples = windows(samples, preprocessing.window, preprocessing.window_stride);
  return std::make_shared<Prepared>(std::move(samples), model, preprocessing);
}

std::string fingerprint(Dataset& samples) {
  if (samples.size() == kUnknown) return "a generator";
  Hash hash;
  for (BatchReader reader(samples, 1); !reader.done();) {
    const Batch& sample = reader.next();
    for (const std::vector<Tensor>* tensors : {&sample.inputs, &sample.labels}) {
      for (const Tensor& tensor : *tensors)
        hash.add(tensor.raw(), static_cast<int64_t>(tensor.bytes()));
    }
  }
  return cat(samples.size(), " samples with the hash ", hash.digest());
}

}  // namespace nntrainer
