// It stands in for a separate library, so it uses nothing else of ours.

#include <ml-api-common.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace {

constexpr size_t kPlainRank = 4;
constexpr std::array<size_t, ML_TENSOR_TYPE_UNKNOWN + 1> kElementBytes = {4, 4, 2, 2, 1, 1,
                                                                          8, 4, 8, 8, 2, 0};

void require(bool condition) {
  if (!condition) throw std::invalid_argument("");
}

template <typename T>
T& deref(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

struct TensorInfo {
  std::optional<std::string> name;
  ml_tensor_type_e type = ML_TENSOR_TYPE_UNKNOWN;
  std::vector<unsigned int> extents;

  size_t bytes() const {
    size_t total = extents.empty() ? 0 : kElementBytes[type];
    for (const unsigned int extent : extents)
      require(!__builtin_mul_overflow(total, extent, &total));
    return total;
  }
};

struct Info {
  size_t rank_limit;
  std::vector<TensorInfo> tensors{};

  bool valid() const {
    return !tensors.empty() && std::all_of(tensors.begin(), tensors.end(), [](const TensorInfo& t) {
      return t.type != ML_TENSOR_TYPE_UNKNOWN && !t.extents.empty();
    });
  }
};

struct Data {
  Info info;
  std::vector<std::vector<std::byte>> tensors{};
};

/// A handle is a number that is never used again, so a stale one is simply not found.
struct Table {
  std::mutex mutex;
  std::map<void*, std::variant<Info, Data>> objects;
  uintptr_t last = 0x10000001;
};

Table& table() {
  // Never destroyed: other threads may still be calling while the process exits.
  static auto* const instance = new Table;
  return *instance;
}

Info& info_of(void* handle) { return std::get<Info>(table().objects.at(handle)); }
Data& data_of(void* handle) { return std::get<Data>(table().objects.at(handle)); }

void create(void** handle, std::variant<Info, Data> object) {
  require(handle != nullptr);
  void* const key = std::bit_cast<void*>(table().last += 2);
  table().objects.emplace(key, std::move(object));
  *handle = key;
}

template <typename Body>
int guard(const Body& body) noexcept {
  try {
    const std::lock_guard lock(table().mutex);
    body();
    return ML_ERROR_NONE;
  } catch (const std::bad_alloc&) {
    return ML_ERROR_OUT_OF_MEMORY;
  } catch (const std::exception&) {
    return ML_ERROR_INVALID_PARAMETER;
  }
}

}  // namespace

int ml_tensors_info_create(ml_tensors_info_h* info) {
  return guard([&] { create(info, Info{kPlainRank}); });
}

int ml_tensors_info_create_extended(ml_tensors_info_h* info) {
  return guard([&] { create(info, Info{ML_TENSOR_RANK_LIMIT}); });
}

int ml_tensors_info_destroy(ml_tensors_info_h info) {
  return guard([&] {
    info_of(info);
    table().objects.erase(info);
  });
}

int ml_tensors_info_validate(ml_tensors_info_h info, bool* valid) {
  return guard([&] { deref(valid) = info_of(info).valid(); });
}

int ml_tensors_info_clone(ml_tensors_info_h dest, ml_tensors_info_h src) {
  return guard([&] {
    require(info_of(src).valid());
    info_of(dest) = info_of(src);
  });
}

int ml_tensors_info_set_count(ml_tensors_info_h info, unsigned int count) {
  return guard([&] {
    require(count >= 1 && count <= ML_TENSOR_SIZE_LIMIT);
    info_of(info).tensors.resize(count);
  });
}

int ml_tensors_info_get_count(ml_tensors_info_h info, unsigned int* count) {
  return guard([&] { deref(count) = info_of(info).tensors.size(); });
}

int ml_tensors_info_set_tensor_name(ml_tensors_info_h info, unsigned int index, const char* name) {
  return guard([&] {
    info_of(info).tensors.at(index).name =
        name != nullptr ? std::optional<std::string>(name) : std::nullopt;
  });
}

int ml_tensors_info_get_tensor_name(ml_tensors_info_h info, unsigned int index, char** name) {
  return guard([&] {
    const std::optional<std::string>& stored = info_of(info).tensors.at(index).name;
    require(name != nullptr);
    *name = stored ? strdup(stored->c_str()) : nullptr;
    if (stored && *name == nullptr) throw std::bad_alloc();
  });
}

int ml_tensors_info_set_tensor_type(ml_tensors_info_h info, unsigned int index,
                                    ml_tensor_type_e type) {
  // A C caller may pass any number, which C++ must not load as the enumeration.
  const auto number = std::bit_cast<unsigned int>(type);
  return guard([&] {
    require(number < ML_TENSOR_TYPE_UNKNOWN);
    info_of(info).tensors.at(index).type = type;
  });
}

int ml_tensors_info_get_tensor_type(ml_tensors_info_h info, unsigned int index,
                                    ml_tensor_type_e* type) {
  return guard([&] { deref(type) = info_of(info).tensors.at(index).type; });
}

int ml_tensors_info_set_tensor_dimension(ml_tensors_info_h info, unsigned int index,
                                         const ml_tensor_dimension dimension) {
  return guard([&] {
    require(deref(dimension) != 0);
    const unsigned int* limit = dimension + info_of(info).rank_limit;
    const unsigned int* end = std::find(dimension, limit, 0U);
    require(std::count(end, limit, 0U) == limit - end);
    info_of(info).tensors.at(index).extents.assign(dimension, end);
  });
}

int ml_tensors_info_get_tensor_dimension(ml_tensors_info_h info, unsigned int index,
                                         ml_tensor_dimension dimension) {
  return guard([&] {
    const std::vector<unsigned int>& extents = info_of(info).tensors.at(index).extents;
    std::fill_n(&deref(dimension), ML_TENSOR_RANK_LIMIT, 0);
    std::copy(extents.begin(), extents.end(), dimension);
  });
}

int ml_tensors_info_get_tensor_size(ml_tensors_info_h info, int index, size_t* data_size) {
  return guard([&] {
    const std::vector<TensorInfo>& all = info_of(info).tensors;
    size_t total = 0;
    for (const TensorInfo& tensor : index == -1 ? all : std::vector{all.at(index)})
      require(!__builtin_add_overflow(total, tensor.bytes(), &total));
    deref(data_size) = total;
  });
}

int ml_tensors_data_create(ml_tensors_info_h info, ml_tensors_data_h* data) {
  return guard([&] {
    Data made{info_of(info)};
    require(made.info.valid());
    for (const TensorInfo& tensor : made.info.tensors) made.tensors.emplace_back(tensor.bytes());
    create(data, std::move(made));
  });
}

int ml_tensors_data_destroy(ml_tensors_data_h data) {
  return guard([&] {
    data_of(data);
    table().objects.erase(data);
  });
}

int ml_tensors_data_get_tensor_data(ml_tensors_data_h data, unsigned int index, void** raw_data,
                                    size_t* data_size) {
  return guard([&] {
    std::vector<std::byte>& bytes = data_of(data).tensors.at(index);
    require(raw_data != nullptr && data_size != nullptr);
    *raw_data = bytes.data();
    *data_size = bytes.size();
  });
}

int ml_tensors_data_set_tensor_data(ml_tensors_data_h data, unsigned int index,
                                    const void* raw_data, size_t data_size) {
  return guard([&] {
    std::vector<std::byte>& bytes = data_of(data).tensors.at(index);
    require(raw_data != nullptr && data_size >= 1 && data_size <= bytes.size());
    std::memmove(bytes.data(), raw_data, data_size);
  });
}

int ml_tensors_data_clone(ml_tensors_data_h in, ml_tensors_data_h* out) {
  return guard([&] { create(out, data_of(in)); });
}

int ml_tensors_data_get_info(ml_tensors_data_h data, ml_tensors_info_h* info) {
  return guard([&] { create(info, data_of(data).info); });
}
