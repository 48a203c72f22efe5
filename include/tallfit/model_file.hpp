// Models as safetensors files. docs/model-format.md describes what they hold.
#pragma once

#include <filesystem>
#include <variant>

#include "tallfit/lda.hpp"
#include "tallfit/pca.hpp"
#include "tallfit/regression.hpp"

namespace tallfit {

using Model = std::variant<RegressionModel, LdaModel, PcaModel>;

/// Replaces `path` atomically: if the write fails, an older file there stays whole.
/// Throws FileError, or InvalidInput if the model's parts do not fit together.
void save(const RegressionModel& model, const std::filesystem::path& path);
void save(const LdaModel& model, const std::filesystem::path& path);
void save(const PcaModel& model, const std::filesystem::path& path);

/// Throws FileError if the file is unreadable, damaged, or of a later format version.
Model load_model(const std::filesystem::path& path);

}  // namespace tallfit
