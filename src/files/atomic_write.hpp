// Replacing a file so that a reader, or a crash, finds either the old one or the new one whole.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace tallfit {

/// Writes `pieces` one after another. Follows a symbolic link, and keeps the permissions of the
/// file that it replaces. Throws FileError.
void write_atomically(const std::filesystem::path& path, std::span<const std::string_view> pieces);

}  // namespace tallfit
