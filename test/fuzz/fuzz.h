#pragma once

#include "base/system/file.h"
#include "data/samples/batch_reader.h"

namespace nntrainer::test {

inline InputFile file_of(const uint8_t* data, size_t size) {
  return InputFile::in_memory(data, static_cast<int64_t>(size), "input");
}

inline void read_all(Dataset& samples) {
  ensure(samples.size() > 0, "a dataset has samples");
  for (BatchReader reader(samples, 1); !reader.done();) reader.next();
  samples.place(samples.size() - 1, 0);
}

/// Bad input may give an Error. Any other exception, crash or hang is a finding.
template <typename Action>
int accept_or_refuse(const Action& action) {
  try {
    action();
  } catch (const Error&) {
    return 0;
  }
  return 0;
}

}  // namespace nntrainer::test
