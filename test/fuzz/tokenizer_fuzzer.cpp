#include "fuzz.h"
#include "text/tokens/tokenizer.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace nntrainer;
  return test::accept_or_refuse([&] {
    const Tokenizer tokenizer(TokenizerFile::parse({reinterpret_cast<const char*>(data), size}));
    for (const MarkedToken& token :
         tokenizer.encode(MarkedText(" ab <s>Ab\xc3\xa9 12,\n\xe4\xb8\x96 a")))
      tokenizer.bytes_of(token.id);
  });
}
