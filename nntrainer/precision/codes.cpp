#include "precision/codes.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>

#include "base/numbers.h"
#include "base/text.h"
#include "graph/op.h"
#include "kernels/codes/convolution.h"
#include "ops/elementwise.h"
#include "ops/window.h"

namespace nntrainer {
namespace {

constexpr int64_t kElementsPerTask = 1 << 16;

const kernels::Tile& tile() { return kernels::best_tile(kernels::Factors::kBytes); }

/// The lowest code is the least number that the tile takes.
kernels::ByteCodes bytes_for(const Grid& grid) {
  return {static_cast<float>(grid.low), static_cast<float>(grid.high),
          tile().x_offset - 128 - static_cast<int>(grid.low)};
}

std::string to_string(const Grid& grid) {
  return cat(std::bit_cast<uint32_t>(grid.scale), " ", grid.low, " ", grid.high);
}

/// To bytes or from them.
class Conversion final : public Op {
 public:
  Conversion(const Grid& grid, bool encodes) : grid_(grid), encodes_(encodes) {}

  const Grid& grid() const { return grid_; }
  bool encodes() const { return encodes_; }
  std::string_view name() const override { return encodes_ ? "encode" : "decode"; }
  std::string attributes() const override { return cat(int{encodes_}, " ", to_string(grid_)); }
  Values gradient(const Backward& /*backward*/) const override { return {}; }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    return {{encodes_ ? DType::kU8 : DType::kF32, inputs[0].dims}};
  }

  Kernel prepare(const Signature& signature) const override {
    return {[this, codes = bytes_for(grid_), count = signature.out().count()](const Call& call) {
      const kernels::CodeSteps& steps = kernels::code_steps();
      std::atomic<bool> has_nan = false;
      call.workspace.pool.for_ranges(count, kElementsPerTask, [&](int64_t first, int64_t end, int) {
        if (!encodes_) {
          steps.decode(call.in<uint8_t>(0) + first, end - first, grid_.scale, codes,
                       call.out() + first);
        } else if (!steps.encode(call.in(0) + first, end - first, grid_.scale, codes,
                                 call.out<uint8_t>() + first)) {
          has_nan = true;
        }
      });
      if (has_nan) throw invalid("NaN cannot be rounded to a code");
    }};
  }

 private:
  Grid grid_;
  bool encodes_;
};

/// Inputs: the weight, the steps and perhaps a bias.
class PackCodes final : public Op {
 public:
  explicit PackCodes(const CodedLayer& layer)
      : filters_{product(layer.weight.dims()).value() / count_of(layer), count_of(layer), tile()},
        filters_first_(layer.filters_first),
        x_(layer.x_grid),
        y_(layer.y_grid) {}

  static int64_t count_of(const CodedLayer& layer) {
    return layer.weight.dim(layer.filters_first ? 0 : -1).value();
  }

  std::string_view name() const override { return "pack_codes"; }

  std::string attributes() const override {
    return cat(filters_.tile.name, " ", int{filters_first_}, " ", to_string(x_), " ",
               to_string(y_));
  }

  std::vector<Type> infer(std::span<const Type> /*inputs*/) const override {
    return {{DType::kU8, {filters_.bytes()}}};
  }

  Kernel prepare(const Signature& /*signature*/) const override {
    return {[this](const Call& call) {
      for (const Tensor& numbers : call.inputs) {
        if (find_non_finite(numbers.data(), numbers.count()))
          throw invalid("a quantised layer has a weight that is not finite");
      }
      kernels::pack_filters(
          filters_,
          {call.in(0), filters_first_ ? 1 : filters_.count, filters_first_ ? filters_.terms : 1,
           call.in(1), call.inputs[1].count() == 1 ? 0 : 1,
           call.inputs.size() > 2 ? call.in(2) : nullptr, x_.scale, y_.scale, bytes_for(x_).zero},
          call.outputs[0].raw());
    }};
  }

 private:
  kernels::CodedFilters filters_;
  bool filters_first_;
  Grid x_, y_;
};

/// Inputs: the bytes, the weight as the kernel takes it, and perhaps a bias.
class CodedConvolution final : public Op {
 public:
  explicit CodedConvolution(const CodedLayer& layer)
      : window_(layer.window),
        filters_(PackCodes::count_of(layer)),
        is_depthwise_(layer.is_depthwise),
        x_(bytes_for(layer.x_grid)),
        y_(bytes_for(layer.y_grid)) {
    // Rounding keeps the order of numbers, so a clamp before it only narrows the codes.
    const kernels::ByteCodes all = y_;
    y_.low = std::clamp(layer.clamp.low / layer.y_grid.scale, all.low, all.high);
    y_.high = std::clamp(layer.clamp.high / layer.y_grid.scale, all.low, all.high);
  }

  std::string_view name() const override {
    return is_depthwise_ ? "coded_depthwise" : "coded_convolution";
  }
  Values gradient(const Backward& /*backward*/) const override { return {}; }

  std::string attributes() const override {
    return cat(window_attributes(window_), " ", x_.low, " ", y_.low, " ", y_.high, " ", y_.zero);
  }

  std::vector<Type> infer(std::span<const Type> inputs) const override {
    Dims dims = inputs[0].rank() == 4 ? windowed_dims(inputs[0].dims, window_) : inputs[0].dims;
    dims.back() = filters_;
    return {{DType::kU8, dims}};
  }

  Kernel prepare(const Signature& signature) const override {
    const Shape& x = signature.in(0);
    const kernels::ConvolutionShape shape{
        windowed_images(x.rank() == 4 ? x : Shape{x[0], 1, 1, x[1]}, window_), filters_,
        is_depthwise_ ? filters_ : 1};
    const kernels::CodedKernel kernel = is_depthwise_
                                            ? kernels::coded_depthwise(shape, x_, y_)
                                            : kernels::coded_convolution(shape, tile(), x_, y_);
    const auto run = [run = kernel.run](const Call& call) {
      run({call.in<uint8_t>(0), call.inputs[1].raw(), call.inputs.size() > 2 ? call.in(2) : nullptr,
           call.out<uint8_t>()},
          call.workspace);
    };
    return {run, kernel.scratch, 2 * shape.out_pixels() * shape.weights(), is_depthwise_ ? 1 : 4};
  }

 private:
  kernels::Window window_;
  int64_t filters_;
  bool is_depthwise_;
  kernels::ByteCodes x_, y_;
};

}  // namespace

bool can_run_on_codes() { return !kernels::is_portable(tile()); }

Value encode(Value x, const Grid& grid) { return emit<Conversion>({x}, grid, true).output(); }

Value decode(Value bytes, const Grid& grid) {
  return emit<Conversion>({bytes}, grid, false).output();
}

std::optional<std::pair<Value, Grid>> decoded(Value y) {
  const auto* op = y.made_by<Conversion>();
  if (op == nullptr || op->encodes()) return std::nullopt;
  return std::pair(y.node().inputs[0], op->grid());
}

Value coded_layer(const CodedLayer& layer, const KeepPacked& keep) {
  Values inputs = {layer.x};
  if (layer.is_depthwise) {
    inputs.push_back(keep(layer.weight * (double{layer.x_grid.scale} / layer.y_grid.scale)));
    if (layer.bias) inputs.push_back(keep(layer.bias / layer.y_grid.scale));
  } else {
    Values real = {layer.weight, layer.steps};
    if (layer.bias) real.push_back(layer.bias);
    inputs.push_back(keep(emit<PackCodes>(real, layer).output()));
  }
  return emit<CodedConvolution>(inputs, layer).output();
}

}  // namespace nntrainer
