#include "base/system/descriptor.h"

#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

namespace nntrainer {
namespace {

static_assert(sizeof(off_t) == 8, "build with _FILE_OFFSET_BITS=64");

constexpr int64_t kLargestTransfer = 1 << 30;

Code code_of(int number) {
  switch (number) {
    case EACCES:
    case EPERM:
    case EROFS:
      return Code::kPermissionDenied;
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case ENAMETOOLONG:
    case ELOOP:
    case EBADF:
      return Code::kInvalidParameter;
    case ENOMEM:
      return Code::kOutOfMemory;
    default:
      return Code::kIo;
  }
}

}  // namespace

Error errno_error(std::string_view path, std::string_view action) {
  const int number = errno;
  return Error(code_of(number), "cannot ", action, ": ", std::generic_category().message(number))
      .at(path);
}

Descriptor::Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void read_fully(int descriptor, int64_t offset, void* to, int64_t bytes, std::string_view name) {
  for (int64_t done = 0; done < bytes;) {
    const ssize_t count = uninterrupted([&] {
      return pread(descriptor, static_cast<char*>(to) + done,
                   std::min(bytes - done, kLargestTransfer), offset + done);
    });
    if (count < 0) throw errno_error(name, "read");
    if (count == 0) throw Error(Code::kIo, "the file shrank while it was being read").at(name);
    done += count;
  }
}

void write_fully(int descriptor, int64_t offset, const void* from, int64_t bytes,
                 std::string_view name, std::string_view action) {
  for (int64_t done = 0; done < bytes;) {
    const char* next = static_cast<const char*>(from) + done;
    const size_t wanted = std::min(bytes - done, kLargestTransfer);
    const ssize_t count = uninterrupted([&] {
      return offset < 0 ? write(descriptor, next, wanted)
                        : pwrite(descriptor, next, wanted, offset + done);
    });
    if (count < 0) throw errno_error(name, action);
    done += count;
  }
}

}  // namespace nntrainer
