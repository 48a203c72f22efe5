#include "src/files/mapped_file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include "src/files/descriptor.hpp"

namespace tallfit {

void MappedFile::Unmap::operator()(char* memory) const noexcept { ::munmap(memory, size); }

MappedFile::MappedFile(const std::filesystem::path& path) : memory_(nullptr, Unmap{0}) {
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  if (!file.is_open() || ::fstat(file.number(), &status) != 0) throw_file_error("read", path);
  if (!S_ISREG(status.st_mode)) {
    throw FileError(fmt::format("cannot read {}: it is not a regular file", path.string()));
  }
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return;
  void* const memory = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (memory == MAP_FAILED) throw_file_error("read", path);
  memory_ = {static_cast<char*>(memory), Unmap{size}};
}

}  // namespace tallfit
