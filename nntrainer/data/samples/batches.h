#pragma once

#include <memory>

#include "data/samples/batch_reader.h"

namespace nntrainer {

/// The rest of a reader's pass. With `may_read_ahead` and a second core, samples that are on file
/// are read by a thread of its own while the caller computes. That holds one more batch, or up to
/// 1 MiB of small ones. Batches, and an error among them, come in the reader's order either way.
class Batches {
 public:
  Batches(BatchReader reader, bool may_read_ahead);
  ~Batches();
  Batches(const Batches&) = delete;
  Batches& operator=(const Batches&) = delete;

  // As the reader's own.
  const Batch& next();
  bool done() const { return done_; }
  int64_t position() const { return position_; }
  int64_t index(int64_t row) const { return indices_[row]; }

 private:
  class Ahead;

  BatchReader reader_;
  bool done_ = reader_.done();
  int64_t position_ = reader_.position();
  const int64_t* indices_ = reader_.indices().data();
  std::unique_ptr<Ahead> ahead_;
};

}  // namespace nntrainer
