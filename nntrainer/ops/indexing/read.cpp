#include "ops/read.h"

#include <atomic>

#include "ops/indexing/lookup.h"
#include "ops/shape.h"

namespace nntrainer {
namespace {

constexpr int64_t kBytesPerTask = 128 << 10;
/// What copying out of the system's cache costs beside a pass over memory.
constexpr int64_t kFlopsPerByte = 10;

/// Calls `read(task)` on the pool. Its loops cannot throw, so a failure is repeated outside them.
void read_on_pool(ThreadPool& pool, int64_t tasks, const auto& read) {
  std::atomic<bool> failed = false;
  pool.for_each(tasks, [&](int64_t task, int /*thread*/) {
    try {
      read(task);
    } catch (const std::exception&) {
      failed = true;
    }
  });
  for (int64_t task = 0; failed && task < tasks; ++task) read(task);
}

class Read final : public Op {
 public:
  Read(std::string name, std::shared_ptr<const FileTensor> tensor, Type type, int64_t first_row)
      : name_(std::move(name)),
        tensor_(std::move(tensor)),
        type_(std::move(type)),
        first_row_(first_row) {}
  std::string_view name() const override { return "read"; }
  std::string attributes() const override { return cat(name_, " ", type_, " ", first_row_); }
  std::vector<Type> infer(std::span<const Type> /*inputs*/) const override { return {type_}; }

  const std::shared_ptr<const FileTensor>& tensor() const { return tensor_; }
  std::shared_ptr<const Op> rows(const Type& type, int64_t first) const {
    return std::make_shared<Read>(name_, tensor_, type, first_row_ + first);
  }

  Kernel prepare(const Signature& signature) const override {
    const int64_t bytes = signature.outputs[0].bytes();
    const int64_t start = tensor_->offset + first_row_ * (bytes / signature.out()[0]);
    const auto run = [=, this](const Call& call) {
      if (!tensor_->file) return tensor_->read(call.outputs[0]);
      read_on_pool(call.workspace.pool, ceil_div(bytes, kBytesPerTask), [&](int64_t task) {
        const int64_t at = task * kBytesPerTask;
        tensor_->file->read(start + at, call.outputs[0].raw() + at,
                            std::min(kBytesPerTask, bytes - at));
      });
    };
    return {run, {}, kFlopsPerByte * bytes};
  }

 private:
  std::string name_;
  std::shared_ptr<const FileTensor> tensor_;
  Type type_;
  int64_t first_row_;
};

/// Only schedules have it, so it needs no attributes.
class ReadRows final : public Op {
 public:
  ReadRows(std::shared_ptr<const FileTensor> tensor, const GatherSettings& settings)
      : tensor_(std::move(tensor)), settings_(settings) {}
  std::string_view name() const override { return "read_rows"; }
  std::vector<Type> infer(std::span<const Type> inputs) const override {
    const Dims table = to_dims(tensor_->type.shape);
    return {{tensor_->type.dtype, joined(inputs[0].dims, {table.begin() + 1, table.end()})}};
  }

  Kernel prepare(const Signature& signature) const override {
    const Lookup lookup(settings_, tensor_->type.shape, signature.in(0));
    const int64_t bytes = tensor_->type.bytes() / tensor_->type.shape[0];
    const auto run = [=, this](const Call& call) {
      const int64_t* rows = lookup.positions(call);
      read_on_pool(call.workspace.pool, call.inputs[0].count(), [&](int64_t i) {
        tensor_->file->read(tensor_->offset + rows[i] * bytes, call.outputs[0].raw() + i * bytes,
                            bytes);
      });
    };
    return {run, lookup.scratch(), kFlopsPerByte * signature.outputs[0].bytes()};
  }

 private:
  std::shared_ptr<const FileTensor> tensor_;
  GatherSettings settings_;
};

}  // namespace

Value read_tensor(Graph& graph, const std::string& name, std::shared_ptr<const FileTensor> tensor) {
  const Type type{tensor->type.dtype, to_dims(tensor->type.shape)};
  return graph.add(std::make_shared<Read>(name, std::move(tensor), type, 0), {}).output();
}

Value read_slice(Value whole, Value y) {
  const auto* read = whole.made_by<Read>();
  const std::optional<SliceCall> slice = slice_call(y);
  if (read == nullptr || !read->tensor()->file || !slice || slice->axis != 0) return {};
  return y.graph().add(read->rows(y.type(), slice->first.value()), {}).output();
}

std::shared_ptr<const Op> read_lookup(Value whole, const Op& op) {
  const auto* read = whole.made_by<Read>();
  const std::optional<GatherSettings> lookup = gather_settings(op);
  if (read == nullptr || !read->tensor()->file || !lookup || lookup->axis != 0 ||
      lookup->per_element || whole.dim(0) != read->tensor()->type.shape[0]) {
    return nullptr;
  }
  return std::make_shared<ReadRows>(read->tensor(), *lookup);
}

}  // namespace nntrainer
