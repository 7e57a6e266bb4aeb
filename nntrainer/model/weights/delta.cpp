#include "model/weights/delta.h"

#include <map>
#include "base/hash.h"
#include "model/trained.h"
#include "model/weights/tensor_view.h"

namespace nntrainer {
namespace {

constexpr const char* kBaseKey = "nntrainer.base";
constexpr const char* kAnyBase = "any";

}  // namespace

std::string hash_without(Model& model, const std::set<std::string>& left_out) {
  std::map<std::string, const Parameter*> by_name;
  for (const Parameter& parameter : model.network().parameters) {
    if (!left_out.contains(parameter.name)) by_name.emplace(parameter.name, &parameter);
  }
  Hash hash;
  for (const auto& [name, parameter] : by_name) {
    hash.add_field(cat(name, " ", parameter->dtype, " ", parameter->shape));
    tensor_view(model, name, *parameter).stream([&](const void* bytes, int64_t count) {
      hash.add(bytes, count);
    });
  }
  return hash.digest();
}

bool is_delta(const SafetensorsFile& file) { return file.metadata().contains(kBaseKey); }

void check_delta_path(const std::string& path) {
  if (extension_of(path) != ".safetensors")
    throw invalid("a delta is a safetensors file; end its name in .safetensors").at(path);
}

void save_delta(Model& model, const std::string& path, std::set<std::string> changed,
                Metadata metadata) {
  check_delta_path(path);
  for (const Parameter* parameter : trained_parameters(model)) changed.insert(parameter->name);
  std::vector<TensorSource> tensors;
  for (const Parameter& parameter : model.network().parameters) {
    if (changed.contains(parameter.name))
      tensors.push_back(tensor_view(model, parameter.name, parameter, parameter.torch_axes));
  }
  tie_to_base(model, tensors, metadata, path);
  write_safetensors(path, std::move(tensors), std::move(metadata));
}

void tie_to_base(Model& model, const std::vector<TensorSource>& held, Metadata& metadata,
                 const std::string& path) {
  if (held.empty())
    throw invalid("nothing in the model trains, so a delta would be empty").at(path);
  std::set<std::string> names;
  for (const TensorSource& tensor : held) names.insert(tensor.name);
  metadata[kBaseKey] = hash_without(model, names);
}

Metadata for_any_base() { return {{kBaseKey, kAnyBase}}; }

void require_base(Model& model, const SafetensorsFile& delta) {
  if (delta.metadata().at(kBaseKey) == kAnyBase) return;
  std::set<std::string> held;
  for (const auto& [name, entry] : delta.tensors()) held.insert(name);
  if (hash_without(model, held) == delta.metadata().at(kBaseKey)) return;
  throw invalid("this delta was trained on another base model; use the backbone and the weights ",
                "that it started from");
}

}  // namespace nntrainer
