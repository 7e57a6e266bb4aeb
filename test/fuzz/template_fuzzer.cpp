#include "fuzz.h"
#include "text/datum_json.h"
#include "text/jinja/render.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace nntrainer;
  static const Datum kVariables =
      parse_json(R"({"bos_token": "<s>", "tools": [{"a": 1.5, "b": null}],
      "messages": [{"role": "user", "content": " \u00e9 a"}, {"role": "assistant", "content": "b"}]})")
          .marked_as(1);
  return test::accept_or_refuse([&] {
    const MarkedText text =
        jinja::render(jinja::parse({reinterpret_cast<const char*>(data), size}), kVariables, 0);
    ensure(text.marks.size() == text.size(), "each byte has a mark");
  });
}
