#include "import/onnx/inputs.h"

#include <algorithm>
#include <cctype>

#include "ops/elementwise.h"
#include "ops/guard.h"
#include "ops/shape.h"

namespace nntrainer::onnx {
namespace {

constexpr int64_t kLargeExtent = 1024;

const std::vector<Extent>& extents_of(const FilePort& port) {
  if (!port.extents || port.extents->empty() || port.extents->size() > kMaxRank)
    throw invalid("the input ", port.name, " needs a shape whose first axis is the batch");
  return *port.extents;
}

std::optional<int64_t> fixed(const Extent& extent) {
  const auto* number = std::get_if<int64_t>(&extent);
  return number != nullptr && *number > 0 ? std::optional(*number) : std::nullopt;
}

/// The symbol for an axis. Exporters make up a name for each input's axis unless they are given
/// one, though tokens and their mask are equally long; so those are named after the axis alone.
std::string symbol_name(const Extent& extent, size_t axis) {
  const auto* given = std::get_if<std::string>(&extent);
  if (given == nullptr || given->empty() || *given == kBatchSymbol ||
      given->find("_dynamic_axes_") != std::string::npos) {
    return cat("axis", axis);
  }
  std::string name = given->substr(0, 64);
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return c > 127 || std::isalnum(c) == 0; },
      '_');
  return std::isdigit(name[0]) != 0 ? cat("_", name) : name;
}

Value own_input(Import& import, const FilePort& port) {
  const std::vector<Extent>& extents = extents_of(port);
  Dims dims = {Dim::symbol(kBatchSymbol)};
  for (size_t axis = 1; axis < extents.size(); ++axis) {
    const std::string symbol = symbol_name(extents[axis], axis);
    dims.push_back(fixed(extents[axis]) ? *fixed(extents[axis]) : Dim::symbol(symbol));
    if (dims.back().is_constant()) continue;
    import.scope.set_typical_extent(symbol, import.scope.integer("typical_extent"));
    import.large_extents.emplace_back(symbol, kLargeExtent);
  }
  return import.scope.model_input(port.name, {computed_type(port.type), dims});
}

Value below_exact_limit(Value x, const std::string& message) {
  return guarded(x, less(abs(x), scalar_like(x, kExactFloatLimit)), message);
}

/// Layers give four axes, of which a file with fewer takes the last ones.
Value fitted_input(Value x, const FilePort& port) {
  const std::vector<Extent>& extents = extents_of(port);
  x = reshape(x, [&] {
    Dims dims = x.dims();
    while (dims.size() > extents.size()) {
      const auto one = std::find(dims.begin() + 1, dims.end(), Dim(1));
      if (one == dims.end()) break;
      dims.erase(one);
    }
    return dims;
  }());
  bool fits = x.dims().size() == extents.size();
  std::string wanted = "batch";
  for (size_t axis = 1; axis < extents.size(); ++axis) {
    const std::optional<int64_t> extent = fixed(extents[axis]);
    wanted += cat(":", extent ? cat(*extent) : "any");
    fits = fits && (!extent || x.dims()[axis] == *extent);
  }
  if (!fits)
    throw invalid("the input ", port.name, " takes ", wanted, ", but ", x.dims(), " arrives");
  const DType dtype = computed_type(port.type);
  if (is_float(x.dtype()) && is_integer(dtype)) {
    x = below_exact_limit(
        x, cat("the input ", port.name, " takes integers, but they arrive as float32, which ",
               "rounds them from 2^24 on; make this the first layer, without input_shape"));
  }
  return cast(x, dtype);
}

}  // namespace

void define_inputs(Import& import) {
  const std::vector<FilePort>& ports = import.excerpt.inputs;
  const Values& given = import.scope.inputs();
  if (ports.empty()) throw invalid("the result depends on no input");
  for (const FilePort& port : ports) {
    if (port.type != StoredType::kUnknown) continue;
    for (const FileNode& node : import.excerpt.nodes) {
      if (std::ranges::count(node.inputs, port.name) > 0)
        throw unsupported("the input ", port.name, " of ", type_in_file(node),
                          ", which is no tensor of numbers,");
    }
  }
  if (!given.empty() && given.size() != ports.size()) {
    throw invalid("the file takes ", ports.size(), " inputs, but ", given.size(),
                  " arrive; list one for each in input_layers, or make this the first layer");
  }
  import.large_extents.emplace_back(kBatchSymbol, kLargeExtent);
  import.batch = FixedBatch(fixed(extents_of(ports[0])[0]).value_or(0));
  for (size_t k = 0; k < ports.size(); ++k) {
    if (fixed(extents_of(ports[k])[0]) != fixed(extents_of(ports[0])[0])) {
      throw invalid("the inputs ", ports[0].name, " and ", ports[k].name,
                    " differ in their first axis, which must be the batch");
    }
    Value x = given.empty() ? own_input(import, ports[k]) : fitted_input(given[k], ports[k]);
    if (ports[k].type == StoredType::kF64) {
      x = below_exact_limit(x, cat("the input ", ports[k].name,
                                   " takes doubles, which are computed as float32 and so ",
                                   "lose whole digits from 2^24 on; subtract an offset first, or "
                                   "export it with float inputs"));
    }
    import.define(ports[k].name, x);
  }
}

}  // namespace nntrainer::onnx
