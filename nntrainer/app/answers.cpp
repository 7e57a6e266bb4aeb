#include "app/answers.h"

#include "data/samples/class_names.h"

namespace nntrainer::app {
namespace {

void store(const Tensor& batch, int64_t first, int64_t count, Tensor& all) {
  if (first == 0) {
    Shape shape = batch.shape();
    shape[0] = count;
    all = Tensor::uninitialized(shape);
  }
  if (sample_shape(batch.shape()) != sample_shape(all.shape()))
    throw invalid("the outputs differ in shape from one batch to the next; give fewer samples");
  const Tensor dense = batch.is_contiguous() ? batch : batch.clone();
  decode_numbers(NumberFormat::of(batch.dtype()), dense.raw(), dense.count(),
                 all.data() + first * (all.count() / count));
}

std::vector<std::string> chosen_classes(Session& session, const Answers& answers) {
  const Network& network = session.model().network();
  const std::vector<std::string> names = session.trainer().class_names();
  const bool rejects = session.model().settings().has("reject");
  const Shape shape = sample_shape(answers.outputs.front().shape());
  const int64_t width = shape.count();
  const bool competes =
      !network.labels.empty() && (network.labels[0].target == Target::kDistribution ||
                                  (network.labels[0].target == Target::kChances && width == 1));
  if ((names.empty() && !rejects && !competes) || decision_width(shape) != width) return {};
  std::vector<std::string> classes(answers.count);
  for (int64_t k = 0; k < answers.count; ++k) {
    const float* row = answers.outputs.front().data() + k * width;
    if ((rejects && answers.outputs.back().data()[k] != 0) || find_non_finite(row, width)) continue;
    classes[k] = class_name(names, chosen_class(row, width));
  }
  return classes;
}

}  // namespace

std::optional<Answers> answer(Session& session, Dataset& samples) {
  require_size(samples, "answering");
  Answers answers;
  DatasetPtr answered;
  int64_t stored = 0;
  const auto keep = [&](int64_t first, std::span<const Tensor> outputs) {
    answers.count = answered->size();
    answers.outputs.resize(outputs.size());
    for (size_t k = 0; k < outputs.size(); ++k) {
      const Shape& shape = outputs[k].shape();
      if (shape.rank() == 0 || shape[0] != outputs[0].shape()[0] ||
          first + shape[0] > answers.count)
        throw invalid("output ", k, " is ", shape, ", which has no axis for the samples");
      store(outputs[k], first, answers.count, answers.outputs[k]);
    }
    stored += outputs[0].shape()[0];
  };
  if (!session.predict(samples, keep, &answered)) return std::nullopt;
  if (stored != answers.count) throw invalid("the outputs have no axis for the samples");
  answers.classes = chosen_classes(session, answers);
  if (answered->sample_file(0).empty()) return answers;
  for (int64_t k = 0; k < answers.count; ++k) answers.sources.push_back(answered->sample_file(k));
  return answers;
}

}  // namespace nntrainer::app
