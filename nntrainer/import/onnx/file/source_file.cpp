#include "import/onnx/file/source_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace nntrainer::onnx {
namespace {

Descriptor open_to_read(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  Descriptor descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!descriptor) throw errno_error(path, "open");
  return descriptor;
}

}  // namespace

SourceFile::SourceFile(const std::string& path) : SourceFile(open_to_read(path), path) {}

SourceFile::SourceFile(const Descriptor& descriptor, const std::string& path)
    : file_(descriptor.get(), 0, -1, path) {
  if (fstat(descriptor.get(), &opened_) != 0) throw errno_error(path, "read");
}

bool SourceFile::is_current() const {
  struct stat now{};
  if (stat(file_.name().c_str(), &now) != 0 || now.st_dev != opened_.st_dev ||
      now.st_ino != opened_.st_ino) {
    return false;
  }
  try {
    file_.require_unchanged();
  } catch (const Error&) {
    return false;
  }
  return true;
}

void SourceFile::read(int64_t offset, std::span<std::byte> to) const {
  // The first check names the cause if the file has shrunk; the second sees a write meanwhile.
  file_.require_unchanged();
  file_.read(offset, to.data(), std::ssize(to));
  file_.require_unchanged();
}

Tensor SourceFile::map(int64_t offset, int64_t count) const {
  file_.require_unchanged();
  const std::shared_ptr<std::byte> first =
      std::const_pointer_cast<std::byte>(file_.map(offset, count));
  const int64_t lead = offset % sysconf(_SC_PAGESIZE);
  if (mprotect(first.get() - lead, lead + count, PROT_READ | PROT_WRITE) != 0)
    throw errno_error(file_.name(), "map");
  return Tensor::borrow(first.get(), {count}, DType::kU8, first);
}

}  // namespace nntrainer::onnx
