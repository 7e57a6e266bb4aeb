#pragma once

#include <functional>

#include "text/datum.h"

// What a tokenizer does to text before its model sees it. Each throws for a type that it lacks.
namespace nntrainer {

/// Where a stretch of text stands. It decides whether a space is put in front.
enum class Lead {
  kStart,       // of the whole text
  kAfterToken,  // after an added token, or after another word
  kInside,      // it only goes on with the text of an earlier call
};

using Normalizer = std::function<MarkedText(MarkedText text, Lead lead)>;
/// From a tokenizer.json's "normalizer", which may be null.
Normalizer make_normalizer(const Datum& settings);

using Words = std::vector<MarkedText>;
using PreTokenizer = std::function<Words(MarkedText text, Lead lead)>;
/// From its "pre_tokenizer", which may be null. No word is empty.
PreTokenizer make_pre_tokenizer(const Datum& settings);

/// What ByteLevel splits by, unless it is told not to.
inline constexpr std::string_view kByteLevelPattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// Of a Metaspace step: always, first or never.
std::string prepend_scheme(const Datum& step);

}  // namespace nntrainer
