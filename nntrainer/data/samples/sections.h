#pragma once

#include "base/keys/properties.h"

namespace nntrainer {

/// The keys of [train_set], [valid_set] and [test_set] that say where samples are and how to read
/// them.
Keys dataset_keys();
/// The keys of [train_set] alone: how samples are ordered, split and preprocessed.
Keys train_set_keys();

/// The section of that name, which may be absent, checked. It reads tables as [train_set] does
/// unless it says otherwise.
Properties data_section(const Description& description, std::string_view name);
/// Likewise for a section that is not the description's own.
Properties data_section(const Description& description, Section section);

/// Checks the keys of all data sections, but opens no file.
void check_data_sections(const Description& description);

/// A path in a model file starts from that file's folder, and one from a call or the command line
/// from the current folder. Empty if the key is absent.
std::string path_of(const Description& description, const Properties& keys, std::string_view key);
/// The files of a data section's `path` or `labels`. Like NNTrainer, it also takes a path in a
/// model file that starts from the current folder, if there is none beside that file.
std::vector<std::string> paths_of(const Description& description, const Properties& keys,
                                  std::string_view key);

}  // namespace nntrainer
