#include "model/training/passes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace nntrainer {
namespace {

size_t labelled_output(const Network& network) {
  for (size_t k = 0; k < network.outputs.size() && !network.labels.empty(); ++k) {
    if (network.outputs[k].layer == network.labels.front().layer) return k;
  }
  return 0;
}

std::optional<Scores> score_tokens(Model& model, Dataset& samples, int64_t batch_size,
                                   const std::atomic<bool>& cancelled) {
  Scores scores{.accuracy = NAN};
  for (BatchReader reader(samples, batch_size); !reader.done();
       scores.samples = reader.position()) {
    if (cancelled) return std::nullopt;
    const double loss = model.evaluate(reader.next()).loss;
    scores.loss += loss * static_cast<double>(model.last_tokens().scored);
    scores.tokens += model.last_tokens().scored;
  }
  if (scores.tokens == 0) throw invalid("no token of these samples is scored: every label is -100");
  scores.loss /= static_cast<double>(scores.tokens);
  return scores;
}

/// Holds the outputs of a stretch of samples until all of it has been answered.
std::optional<int64_t> answer_by_length(Model& model, Dataset& samples, int64_t batch_size,
                                        const OutputSink& sink,
                                        const std::atomic<bool>& cancelled) {
  constexpr int64_t kHeldBytes = Model::kFreeSampleBytes / 2;
  const auto shape_for = [](const Port& port, int64_t count) {
    return bind_dims(port.value.dims(), {{std::string(kBatchSymbol), count}});
  };
  const std::vector<Port>& ports = model.network().outputs;
  int64_t bytes = 0;
  for (const Port& port : ports) bytes += shape_for(port, 1).count() * size_of(port.value.dtype());
  const int64_t stretch =
      round_up(std::clamp<int64_t>(kHeldBytes / bytes, 1,
                                   std::min(samples.size(), BatchReader::kLongestStretch)),
               batch_size);
  std::vector<Tensor> held;
  held.reserve(ports.size());
  for (const Port& port : ports)
    held.push_back(Tensor::uninitialized(shape_for(port, stretch), port.value.dtype()));
  BatchReader sorted(samples, batch_size);
  sorted.trim_and_sort(stretch);
  Batches reader = batches_for(model, std::move(sorted));
  for (int64_t first = 0; !reader.done();) {
    if (cancelled) return std::nullopt;
    const std::span<const Tensor> outputs = model.predict(reader.next());
    for (size_t k = 0; k < outputs.size(); ++k) {
      for (int64_t row = 0; row < outputs[k].shape()[0]; ++row)
        held[k].slice(0, reader.index(row) - first, 1).assign(outputs[k].slice(0, row, 1));
    }
    if (reader.position() < first + stretch && !reader.done()) continue;
    for (Tensor& output : held) output = output.slice(0, 0, reader.position() - first);
    sink(std::exchange(first, reader.position()), held);
  }
  return reader.position();
}

}  // namespace

Batches batches_for(const Model& model, BatchReader reader) {
  return {std::move(reader), !model.settings().has("memory_budget")};
}

Batches unordered_batches(const Model& model, Dataset& samples, int64_t batch_size) {
  BatchReader reader(samples, batch_size);
  if (model.network().can_trim()) reader.trim_and_sort();
  return batches_for(model, std::move(reader));
}

std::optional<Scores> score(Model& model, Dataset& samples, int64_t batch_size,
                            const std::atomic<bool>& cancelled) {
  const Network& network = model.network();
  if (network.language) return score_tokens(model, samples, batch_size, cancelled);
  const size_t output = labelled_output(network);
  const Port label = network.labels.empty() ? Port() : network.labels.front();
  Scorer scorer(label.target, label.class_weights);
  const bool rejects = model.settings().has("reject");
  double rejected = 0;
  for (Batches reader = unordered_batches(model, samples, batch_size); !reader.done();) {
    if (cancelled) return std::nullopt;
    const Batch& batch = reader.next();
    const Evaluation evaluation = model.evaluate(batch);
    // A loss that takes no label has nothing to be compared with.
    scorer.add(batch.inputs.front().shape()[0], evaluation.loss, evaluation.outputs[output],
               network.label_is_input ? batch.inputs.front()
               : batch.labels.empty() ? Tensor()
                                      : batch.labels.front());
    const Tensor& last = evaluation.outputs.back();
    if (rejects) rejected = std::accumulate(last.data(), last.data() + last.count(), rejected);
  }
  Scores scores = scorer.scores();
  if (rejects) scores.rejected = rejected / static_cast<double>(scores.samples);
  return scores;
}

std::optional<int64_t> answer(Model& model, Dataset& samples, int64_t batch_size,
                              const OutputSink& sink, const std::atomic<bool>& cancelled) {
  const bool trims = model.network().can_trim();
  if (trims && samples.size() > batch_size && samples.layout().inputs.front().is_padded)
    return answer_by_length(model, samples, batch_size, sink, cancelled);
  BatchReader in_order(samples, batch_size, 1, model.settings().has("memory_budget"));
  if (trims) in_order.trim();
  Batches reader = batches_for(model, std::move(in_order));
  while (!reader.done()) {
    if (cancelled) return std::nullopt;
    const int64_t first = reader.position();
    sink(first, model.predict(reader.next()));
  }
  return reader.position();
}

}  // namespace nntrainer
