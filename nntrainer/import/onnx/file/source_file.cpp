#include "import/onnx/file/source_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace nntrainer::onnx {
namespace {

constexpr int64_t kSmallestMapping = 65536;

Descriptor open_to_read(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  Descriptor descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!descriptor) throw errno_error(path, "open");
  return descriptor;
}

bool same_contents(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino && a.st_size == b.st_size &&
         a.st_mtim.tv_sec == b.st_mtim.tv_sec && a.st_mtim.tv_nsec == b.st_mtim.tv_nsec;
}

}  // namespace

SourceFile::SourceFile(const std::string& path)
    : descriptor_(open_to_read(path)), file_(descriptor_.get(), 0, -1, path) {
  if (fstat(descriptor_.get(), &opened_) != 0) throw errno_error(path, "read");
}

bool SourceFile::is_current() const {
  struct stat now{};
  return stat(file_.name().c_str(), &now) == 0 && same_contents(now, opened_);
}

Tensor SourceFile::bytes(int64_t offset, int64_t count, int64_t alignment) const {
  ensure(offset >= 0 && count <= size() - offset, "the reader has checked the range");
  struct stat now{};
  if (fstat(descriptor_.get(), &now) != 0 || !same_contents(now, opened_)) {
    throw Error(Code::kIo, "the file was overwritten while a model was using it; load it again")
        .at(file_.name());
  }
  if (count >= kSmallestMapping && offset % alignment == 0) return mapped(offset, count);
  Tensor copy = Tensor::uninitialized({count}, DType::kU8);
  file_.read(offset, copy.raw(), count);
  return copy;
}

Tensor SourceFile::mapped(int64_t offset, int64_t count) const {
  const int64_t skipped = offset % sysconf(_SC_PAGESIZE);
  const auto length = static_cast<size_t>(skipped + count);
  void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor_.get(),
                     offset - skipped);
  if (start == MAP_FAILED) throw errno_error(file_.name(), "map");
  std::shared_ptr<void> owner(start, [length](void* address) { munmap(address, length); });
  return Tensor::borrow(static_cast<std::byte*>(start) + skipped, {count}, DType::kU8,
                        std::move(owner));
}

}  // namespace nntrainer::onnx
