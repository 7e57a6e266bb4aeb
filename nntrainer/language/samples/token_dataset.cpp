#include "language/samples/samples.h"
#include "model/token_parts.h"

namespace nntrainer::language {
namespace {

class TokenDataset final : public Dataset {
 public:
  TokenDataset(const std::string& name, const std::function<void(const SampleSink&)>& fill) {
    size_ = 0;
    fill([&](const TokenizedSample& sample) {
      const Entry entry{tokens_.size(), std::ssize(sample.tokens)};
      entries_.append(&entry, sizeof entry);
      for (int64_t i = 0; i < entry.count; ++i) {
        const int32_t stored = sample.scored[i] != 0 ? sample.tokens[i] : ~sample.tokens[i];
        tokens_.append(&stored, sizeof stored);
      }
      longest_ = std::max(longest_, entry.count);
      ++size_;
    });
    layout_ = {{{name, DType::kI32, {longest_}}}, {{name, DType::kF32, {longest_}}}};
  }

  bool read(int64_t index, SampleBuffers sample) override {
    Entry entry{};
    entries_.read(index * int64_t{sizeof entry}, &entry, sizeof entry);
    auto* tokens = static_cast<int32_t*>(sample[0]);
    auto* labels = static_cast<float*>(sample[1]);
    tokens_.read(entry.offset, tokens, entry.count * size_of(DType::kI32));
    std::fill(tokens + entry.count, tokens + longest_, ~0);
    for (int64_t i = 0; i < longest_; ++i) {
      labels[i] = tokens[i] >= 0 ? static_cast<float>(tokens[i]) : kNotScored;
      if (tokens[i] < 0) tokens[i] = ~tokens[i];
    }
    return index + 1 < size_;
  }

 private:
  struct Entry {
    int64_t offset, count;
  };

  Spool entries_;
  Spool tokens_;  // with the bits flipped of those that are not scored
  int64_t longest_ = 0;
};

}  // namespace

std::shared_ptr<Dataset> token_dataset(const std::string& name,
                                       const std::function<void(const SampleSink&)>& fill) {
  return std::make_shared<TokenDataset>(name, fill);
}

}  // namespace nntrainer::language
