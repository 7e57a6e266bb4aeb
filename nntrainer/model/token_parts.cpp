#include "model/token_parts.h"

#include <cmath>

#include "base/error.h"

namespace nntrainer {

Bindings TokenParts::capacity(int64_t samples, int64_t length, bool long_part) {
  const int64_t tokens = long_part ? length : std::min(kTokens, samples * length);
  return {{std::string(kScoredSymbol), tokens}, {std::string(kTokensSymbol), tokens}};
}

TokenCounts TokenParts::start(const Batch& batch, int64_t vocabulary_size) {
  if (batch.inputs.size() != 1 || batch.labels.size() != 1 || batch.inputs[0].shape().rank() != 2 ||
      batch.inputs[0].shape() != batch.labels[0].shape()) {
    throw invalid(
        "a language model takes tokens, and as many labels: the same tokens, or -100 where they "
        "are not scored");
  }
  batch_ = &batch;
  sample_ = 0;
  const int64_t length = batch.inputs[0].shape()[1];
  lengths_.assign(batch.inputs[0].shape()[0], 0);
  TokenCounts counts;
  const float* labels = batch.labels[0].data();
  for (int64_t& read : lengths_) {
    for (int64_t i = 1; i < length; ++i) {
      const float label = labels[i];
      if (label == kNotScored) continue;
      if (label != std::trunc(label) || label < 0 || label >= static_cast<float>(vocabulary_size))
        throw invalid("the label ", label, " is no token; use 0 to ", vocabulary_size - 1,
                      ", or -100");
      read = i;
      ++counts.scored;
    }
    counts.read += read;
    labels += length;
  }
  return counts;
}

const Batch* TokenParts::next() {
  const int64_t length = batch_->inputs[0].shape()[1];
  for (std::vector<int32_t>* numbers : {&tokens_, &positions_, &rows_}) numbers->clear();
  targets_.clear();
  for (; sample_ < lengths_.size(); ++sample_) {
    if (!tokens_.empty() && std::ssize(tokens_) + lengths_[sample_] > kTokens) break;
    const int32_t* tokens = batch_->inputs[0].data<int32_t>() + sample_ * length;
    const float* labels = batch_->labels[0].data() + sample_ * length;
    for (int32_t i = 0; i < lengths_[sample_]; ++i) {
      if (labels[i + 1] != kNotScored) {
        rows_.push_back(static_cast<int32_t>(tokens_.size()));
        targets_.push_back(labels[i + 1]);
      }
      tokens_.push_back(tokens[i]);
      positions_.push_back(i);
    }
  }
  if (tokens_.empty()) return nullptr;
  auto input = part_.inputs.begin();
  for (std::vector<int32_t>* numbers : {&tokens_, &positions_, &rows_})
    *input++ = Tensor::borrow(numbers->data(), {std::ssize(*numbers)}, DType::kI32);
  part_.labels[0] = Tensor::borrow(targets_.data(), {std::ssize(targets_)});
  return &part_;
}

}  // namespace nntrainer
