#pragma once

#include <functional>

#include "data/samples/views.h"
#include "model/samples.h"

namespace nntrainer::app {

/// Samples of one field, which `joined` makes an input or a label.
class Listed final : public Dataset {
 public:
  using Fill = std::function<void(int64_t index, void* to)>;

  Listed(Field field, int64_t size, Fill fill, std::vector<std::string> class_names = {},
         int64_t held_bytes = 0);

  bool read(int64_t index, SampleBuffers sample) override;

 private:
  Fill fill_;
};

/// "input 0 sample 3", for the sample at index 2.
std::string place_of(const std::string& column, int64_t index);

DatasetPtr open_array(const Numbers& numbers, const std::string& name);

}  // namespace nntrainer::app
