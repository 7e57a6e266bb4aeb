#pragma once

#include <map>
#include "data/samples/dataset.h"

namespace nntrainer {

using DatasetPtr = std::shared_ptr<Dataset>;

/// That of the first field, for messages.
const std::string& name_of(const Dataset& samples);
/// Throws for a stream, which `key` cannot work on.
void require_size(const Dataset& samples, std::string_view key);

/// Sample k has the fields of sample k of every part. A part's fields all become inputs or labels.
DatasetPtr joined(const std::vector<DatasetPtr>& inputs, const std::vector<DatasetPtr>& labels);

/// Sample k is sample `in_whole(k)` of the whole.
DatasetPtr subset(DatasetPtr whole, int64_t size, std::function<int64_t(int64_t)> in_whole,
                  std::vector<int64_t> recording_starts = {});

/// Stretches of indices, numbered through.
class Stretches {
 public:
  void add(int64_t first, int64_t end);
  int64_t size() const { return size_; }
  int64_t operator()(int64_t position) const;
  DatasetPtr of(DatasetPtr whole, std::vector<int64_t> recording_starts = {}) const;

 private:
  std::map<int64_t, int64_t> firsts_;  // by position
  int64_t size_ = 0;
};

/// Each input becomes 1:length:columns, of consecutive samples. The labels are those of the last.
/// None reaches from one recording into the next.
DatasetPtr windows(const DatasetPtr& rows, int64_t length, int64_t stride);

}  // namespace nntrainer
