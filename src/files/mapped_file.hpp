// A file's bytes, read in place.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string_view>

namespace tallfit {

class MappedFile {
 public:
  /// Throws FileError.
  explicit MappedFile(const std::filesystem::path& path);

  std::string_view bytes() const { return {memory_.get(), memory_.get_deleter().size}; }

 private:
  struct Unmap {
    std::size_t size;
    void operator()(char* memory) const noexcept;
  };

  std::unique_ptr<char, Unmap> memory_;
};

}  // namespace tallfit
