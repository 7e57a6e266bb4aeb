#include "import/onnx/importer.h"

#include <algorithm>

#include "import/graph/each_sample.h"
#include "import/graph/recognise.h"
#include "import/onnx/inputs.h"
#include "import/onnx/operators/operators.h"
#include "ops/elementwise.h"

namespace nntrainer::onnx {
namespace {

constexpr int64_t kOldestOpset = 7;  // which brought NumPy's broadcasting

const std::map<std::string_view, Operator>& operators() {
  static const auto table = [] {
    std::map<std::string_view, Operator> all;
    for (const auto family :
         {attention_operators, einsum_operators, elementwise_operators, image_operators,
          matrix_operators, quantized_operators, recurrent_operators, reduction_operators,
          resize_operators, shape_operators, signal_operators}) {
      for (const Operator& entry : family()) all.emplace(entry.type, entry);
    }
    return all;
  }();
  return table;
}

/// What is not supported about the node, or empty.
std::string obstacle(const FileNode& node) {
  if (!node.obstacle.empty()) return node.obstacle;
  const auto found = operators().find(node.type);
  if (found == operators().end()) return node.type.empty() ? "a node without a type" : node.type;
  const std::vector<std::string> taken = split(found->second.attributes, ' ');
  for (const auto& [name, value] : node.attributes) {
    if (std::find(taken.begin(), taken.end(), name) == taken.end())
      return cat(type_in_file(node), " with ", name);
  }
  return node.outputs.size() > found->second.most_outputs ? cat(node.type, " with several outputs")
                                                          : "";
}

void require_supported(const Excerpt& excerpt) {
  const int64_t opset = excerpt.file->opset;
  if (opset < kOldestOpset) {
    throw Error(Code::kNotSupported, "the file has ",
                excerpt.nodes.empty() ? "" : excerpt.nodes[0].type + " of ", "operator set ", opset,
                "; export it with ", kOldestOpset, " or later");
  }
  std::map<std::string, std::vector<const FileNode*>> nodes;
  for (const FileNode& node : excerpt.nodes) nodes[obstacle(node)].push_back(&node);
  nodes.erase("");
  if (nodes.empty()) return;
  std::vector<std::string> listed;
  listed.reserve(nodes.size());
  for (const auto& [what, users] : nodes) {
    listed.push_back(cat(what, " (", full_name(*users[0]),
                         users.size() > 1 ? cat(" and ", users.size() - 1, " more") : "", ")"));
  }
  throw Error(Code::kNotSupported, "unsupported operators: ", join(listed, ", "),
              "; set cut to a node before them, or export the model without them");
}

/// The type of the codes, if the node only picks among some that have float32 twins.
std::optional<DType> picked_codes(const Site& site) {
  constexpr std::string_view kPicks =
      " Clip Concat DepthToSpace Expand Flatten Gather GlobalMaxPool Identity Max MaxPool Min Pad"
      " ReduceMax Relu Reshape Resize Slice SpaceToDepth Split Squeeze Tile Transpose Unsqueeze ";
  if (!is_among(kPicks, site.node()) || !site.has(0)) return std::nullopt;
  for (int k = 0; k < site.size(); ++k) {
    if (site.has(k) && site.operand(k).codes && site.dtype(k) == site.dtype() &&
        size_of(site.dtype()) <= 2)
      return site.dtype();
  }
  // These have no kernels for integers.
  const bool takes_bytes = is_among(" MaxPool Resize ", site.node()) && size_of(site.dtype()) == 1;
  return takes_bytes ? std::optional(site.dtype()) : std::nullopt;
}

Results convert(Site& site) {
  const std::optional<DType> code_type = picked_codes(site);
  if (std::optional<Known> folded = code_type ? std::nullopt : fold(site))
    return std::move(*folded);
  Site on_codes(site.state(), site.node(), code_type);
  Results results = operators().at(site.node().type).convert(on_codes);
  for (Operand& result : results.operands) {
    if (code_type && result.value && is_float(result.value.dtype()))
      result.codes = std::exchange(result.value, cast(result.value, *code_type));
  }
  return results;
}

void import_node(Import& import, const FileNode& node, std::vector<LayerSummary>& rows) {
  Site site(import, node);
  Results results = convert(site);
  if (results.operands.size() < node.outputs.size())
    throw invalid("the node gives ", results.operands.size(), " results, not ",
                  node.outputs.size());
  Values operands;
  for (int k = 0; k < site.size(); ++k) {
    if (site.has(k) && site.operand(k).value) operands.push_back(site.operand(k).value);
  }
  LayerSummary row{full_name(node), type_in_file(node), {}, {}};
  for (size_t k = 0; k < node.outputs.size(); ++k) {
    const Value y = results.operands[k].value;
    if (y) import.batch.require_samples_kept(operands, {y});
    if (node.outputs[k].empty()) continue;
    import.define(node.outputs[k], std::move(results.operands[k]));
    if (y && constant_of(import.find(node.outputs[k]).value) == nullptr)
      row.outputs.push_back(y.type());
  }
  if (!row.outputs.empty() && !node.is_step) rows.push_back(std::move(row));
}

/// The outputs, and then any mask.
Values import_nodes(Import& import, std::vector<LayerSummary>& rows) {
  Scope& scope = import.scope;
  for (const FileNode& node : import.excerpt.nodes) {
    scope.graph().set_origin({cat(scope.name(), " ", full_name(node))});
    try {
      import_node(import, node, rows);
    } catch (const Error& error) {
      throw Error(error.code(), type_in_file(node), " node ", full_name(node), ": ", error.what());
    }
  }
  scope.graph().set_origin({scope.name()});
  Values results;
  for (const std::string& name : import.excerpt.outputs)
    results.push_back(import.batch.with_batch_axis(import.value_of(name)));
  if (!import.excerpt.mask.empty()) results.push_back(import.value_of(import.excerpt.mask));
  return results;
}

/// The same, with the nodes seeing the one sample that the file was made for.
Values import_for_one_sample(Import& import, std::vector<LayerSummary>& rows) {
  import.batch = FixedBatch();
  std::vector<std::pair<Value, Value>> inputs;
  for (const FilePort& port : import.excerpt.inputs) {
    Value& x = import.find(port.name).value;
    Type sample = x.type();
    sample.dims[0] = 1;
    inputs.emplace_back(input(x.graph(), cat("a sample of ", port.name), sample), x);
    x = inputs.back().first;
  }
  const Values results = import_nodes(import, rows);
  for (size_t k = 0; k < inputs.size(); ++k)
    import.find(import.excerpt.inputs[k].name).value = inputs[k].second;
  return for_each_sample(results, inputs);
}

void check_outputs(const Import& import, const Values& results) {
  const Scope& scope = import.scope;
  for (size_t k = 0; k < import.excerpt.outputs.size(); ++k) {
    const std::string& name = import.excerpt.outputs[k];
    const Value y = results[k];
    if (y.rank() == 0 || y.dim(0) != Dim::symbol(kBatchSymbol)) {
      throw invalid(name, " has the shape ", y.dims(),
                    ", whose first axis is not the batch; set cut to a tensor where it is");
    }
    const bool feeds_layers = scope.outputs_read() > 0 && scope.word("pool") == "none";
    if (feeds_layers && import.has_clamped && to_string(y.dims()).find("min(") != std::string::npos)
      throw invalid("later layers may need the extents of ", name);
  }
}

/// Two things show only by trying. `x[:, :8]` of a symbolic axis takes up to 8, unless later nodes
/// or layers need to know how many. And a file for one sample may not bear the batch in its shapes.
Values import_some_way(Import& import) {
  const FixedBatch batch = import.batch;
  const std::map<std::string, Operand> inputs = import.operands;
  std::optional<Error> refusal;
  for (const bool by_sample : {false, true}) {
    for (const bool clamps : {true, false}) {
      if ((by_sample && !batch.is_single()) || (!clamps && !import.has_clamped)) continue;
      std::erase_if(import.operands, [&](const auto& entry) {
        return !import.excerpt.tensors.contains(entry.first);
      });
      import.operands.insert(inputs.begin(), inputs.end());
      import.batch = batch;
      import.clamps_slices = clamps;
      import.has_clamped = false;
      try {
        std::vector<LayerSummary> rows;
        Values results =
            by_sample ? import_for_one_sample(import, rows) : import_nodes(import, rows);
        check_outputs(import, results);
        for (LayerSummary& row : rows) import.scope.add_summary(std::move(row));
        return results;
      } catch (const Error& error) {
        if (!by_sample) refusal = error;
      }
    }
  }
  throw Error(*refusal);
}

}  // namespace

Imported import_graph(Scope& scope, const Excerpt& excerpt) {
  require_supported(excerpt);
  Import import{scope, excerpt, FixedBatch(), {}};
  import.is_exact =
      excerpt.file->is_exact || std::ranges::any_of(excerpt.nodes, [](const FileNode& node) {
        return is_among(" DynamicQuantizeLinear QuantizeLinear nntrainer.Sums ", node);
      });
  define_inputs(import);
  Imported imported;
  imported.outputs = recognise_composites(import_some_way(import));
  if (!excerpt.mask.empty()) {
    imported.named_mask = imported.outputs.back();
    imported.outputs.pop_back();
  }
  for (const FilePort& port : excerpt.inputs)
    imported.inputs.push_back(find_use(import, port.name));
  return imported;
}

std::vector<std::vector<std::string>> list_nodes(const ModelFile& file) {
  std::vector<std::vector<std::string>> rows;
  std::map<std::string, std::string> obstacles;  // by name, since any step may have one
  for (const FileNode& node : file.nodes) {
    if (std::string found = obstacle(node); !found.empty())
      obstacles[full_name(node)] = std::move(found);
  }
  for (const FileNode& node : file.nodes) {
    if (!node.is_step && node.type != "Constant")
      rows.push_back({full_name(node), type_in_file(node), obstacles[full_name(node)]});
  }
  return rows;
}

std::vector<std::string_view> supported_operators() {
  std::vector<std::string_view> types;
  for (const auto& [type, entry] : operators()) {
    if (!type.starts_with("nntrainer.")) types.push_back(type);
  }
  return types;
}

}  // namespace nntrainer::onnx
