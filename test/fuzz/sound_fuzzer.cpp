#include <vector>

#include "data/audio/sound_file.h"
#include "fuzz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace nntrainer;
  std::vector<float> sound(300);
  return test::accept_or_refuse([&] {
    const int64_t count = SoundDecoder(8000).decode(test::file_of(data, size), sound);
    ensure(count >= 0 && count <= std::ssize(sound), "a sound fits its room");
  });
}
