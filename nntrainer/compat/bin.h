#pragma once

#include <functional>
#include <optional>

#include "base/system/file.h"
#include "layers/network.h"

// NNTrainer's weight file: little-endian float32 weights with no header, names or shapes; then
// optionally the tag "adam", Adam's moments, and two counters. Only its size tells which are there.
// Tensors pass through a small buffer, so the model is never held twice.

namespace nntrainer {

enum class BinPart { kWeight, kFirstMoment, kSecondMoment };

/// The storage for that part of a parameter, in the kernels' layout. An empty tensor stands for
/// moments that are not kept: they are skipped when read and written as zeros.
using BinStorage = std::function<Tensor(const Parameter&, BinPart)>;

struct BinCounters {
  uint32_t epoch;
  uint32_t iteration;
};

/// What follows the weights.
struct BinTrailer {
  bool moments = false;  // for exactly the tensors that have them in this network
  std::optional<BinCounters> counters{};
};

/// Throws if no .bin file can serve `network`.
void require_bin_support(const Network& network);

/// Checks the file's size, tag and numbers against the network.
BinTrailer check_bin(const Network& network, const InputFile& file);

/// For a file that passed `check_bin`, and with `moments` only if it has them.
void read_bin(const Network& network, const InputFile& file, bool moments,
              const BinStorage& storage);

/// Throws rather than write a number that is not finite.
void write_bin(const Network& network, OutputFile& file, const BinTrailer& trailer,
               const BinStorage& storage);

}  // namespace nntrainer
