/// @file
/// What the headers of the C++ API share. Failures throw `nntrainer::Error`, a
/// `std::invalid_argument` that says where, what was found and what would work. Methods that return
/// `int` do so for NNTrainer's sake, and it is always `ML_ERROR_NONE`.
#pragma once

#include <ml-api-common.h>
#include <nntrainer-api-common.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/keys/properties.h"

namespace ml::train {

/// Each string is `key=value`, or several of those joined by `|`.
using Properties = std::vector<std::string>;

enum class ExecutionMode { TRAIN, INFERENCE, VALIDATE };

/// Such as "1.0.0".
std::string getVersion();

/// One section of a model's description: a layer, an optimizer, a scheduler or a dataset.
/// A change reaches the models that use it at once, and they keep their weights.
class Part {
 public:
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;
  virtual ~Part() = default;

  /// As in an INI file.
  std::string getType() const { return getProperty("type"); }
  /// The value as it was given, or else the default, which may be empty. Throws for an unknown key.
  std::string getProperty(const std::string& key) const;
  /// Sets all of them or, if one is refused, none.
  void setProperty(const Properties& properties);
  /// Takes `value` whole, so it may contain `|`. An empty one restores the default.
  void set(const std::string& key, const std::string& value);

  const nntrainer::Section& section() const { return section_; }
  /// For as long as it lives, `observer` is called after each change, and may refuse it by
  /// throwing.
  void observe(const std::shared_ptr<std::function<void()>>& observer);

 protected:
  explicit Part(nntrainer::Section section) : section_(std::move(section)) {}

  /// The keys that a section of this kind takes.
  virtual nntrainer::Keys keys(const nntrainer::Section& section) const = 0;
  /// Throws if a key or a value is wrong. Those that are missing are left for `compile`.
  virtual void check(const nntrainer::Section& section) const;
  void notify() const;
  /// Puts the old value back if an observer refuses the new one.
  template <typename T>
  void replace_and_notify(T& member, T value);

 private:
  void apply(const std::vector<nntrainer::Entry>& entries);

  nntrainer::Section section_;
  std::vector<std::weak_ptr<std::function<void()>>> observers_;
};

/// Splits properties into keys, in lower case, and values. Throws for a malformed pair.
std::vector<nntrainer::Entry> parseProperties(const Properties& properties);

}  // namespace ml::train
