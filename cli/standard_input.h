#pragma once

#include <string>

#include "model/session/session.h"

namespace nntrainer::cli {

/// Whether samples may come from there although no option says so: it is no terminal.
bool has_piped_input();

/// Standard input as a file, which the readers need since they go back and forth in it. Its
/// extension follows from its first bytes, and from what the session's model takes.
class StandardInput {
 public:
  explicit StandardInput(Session& session);
  ~StandardInput();
  StandardInput(const StandardInput&) = delete;
  StandardInput& operator=(const StandardInput&) = delete;

  const std::string& path() const { return path_; }
  /// The message with "standard input" for that path.
  std::string reworded(std::string message) const;

 private:
  std::string path_;
};

}  // namespace nntrainer::cli
