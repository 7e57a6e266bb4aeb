#include "base/text.h"
#include "language/files/gguf.h"

namespace nntrainer::language {
namespace {

constexpr uint32_t kVersion = 3;

template <typename Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string counted(const std::string& text) { return bytes_of<uint64_t>(text.size()) + text; }

/// Of the types that we write.
std::string encoded(GgufType type, const Datum& value) {
  if (type == GgufType::kString) return counted(value.text());
  if (type == GgufType::kF32) return bytes_of(static_cast<float>(value.real()));
  return type == GgufType::kBool ? bytes_of(value.is_true())
                                 : bytes_of(static_cast<uint32_t>(value.integer()));
}

}  // namespace

void GgufWriter::set(const std::string& key, GgufType type, const Datum& value) {
  set_encoded(key, bytes_of(type) + encoded(type, value));
}

void GgufWriter::set_array(const std::string& key, GgufType type, int64_t count,
                           const std::function<Datum(int64_t)>& item) {
  std::string bytes = bytes_of(GgufType::kArray) + bytes_of(type) + bytes_of(count);
  for (int64_t k = 0; k < count; ++k) bytes += encoded(type, item(k));
  set_encoded(key, std::move(bytes));
}

void GgufWriter::write(const std::string& path) const {
  OutputFile file(path);
  file.write(cat(kGgufMagic, bytes_of(kVersion), bytes_of<uint64_t>(tensors_.size()),
                 bytes_of<uint64_t>(values_.size())));
  for (const auto& [key, value] : values_) {
    file.write(counted(key));
    file.write(value);
  }
  int64_t offset = 0;
  for (const auto& [name, weight] : tensors_) {
    file.write(counted(name) + bytes_of<uint32_t>(weight.shape.rank()));
    for (int axis = weight.shape.rank(); axis-- > 0;) file.write(bytes_of(weight.shape[axis]));
    file.write(bytes_of(weight.format->type) + bytes_of(offset));
    offset += round_up(weight.source.byte_count(), kGgufAlignment);
  }
  const auto align = [&] {
    file.write(std::string(round_up(file.size(), kGgufAlignment) - file.size(), '\0'));
  };
  align();
  for (const auto& [name, weight] : tensors_) {
    weight.source.stream([&](const void* bytes, int64_t count) { file.write(bytes, count); });
    align();
  }
  file.commit();
}

}  // namespace nntrainer::language
