// NVIDIA's large libraries are loaded on first use, not linked. Linked, they would cost a program
// that stays on the CPU a gigabyte of address space, and 250 MB of memory.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string>
#include <utility>

#include "tallfit/error.hpp"

namespace tallfit::gpu {

/// It stays loaded until the process ends.
class SharedLibrary {
 public:
  explicit SharedLibrary(std::string name) : name_(std::move(name)), handle_(load(name_)) {
    if (handle_ == nullptr) {
      throw DeviceError(std::string("cannot load ") + dlerror() +
                        "; the CUDA toolkit has it, and so does the Python extra tallfit[cuda]");
    }
  }

  template <class Function>
  Function* find(const char* symbol) const {
    void* const address = dlsym(handle_, symbol);
    if (address == nullptr) throw DeviceError(name_ + " lacks " + symbol);
    return reinterpret_cast<Function*>(address);
  }

 private:
  /// A copy that the process already has comes first, since a second would waste memory. The Python
  /// package lists the folders of NVIDIA's wheels, which the loader does not know.
  static void* load(const std::string& name) {
    if (void* const loaded = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD)) return loaded;
    const char* const wheels = std::getenv("TALLFIT_NVIDIA_WHEELS");
    std::istringstream folders(wheels == nullptr ? "" : wheels);
    for (std::string folder; std::getline(folders, folder, ':');) {
      const auto path = std::filesystem::path(folder) / name;
      if (std::filesystem::exists(path)) return dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    }
    return dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  }

  std::string name_;
  void* handle_;
};

}  // namespace tallfit::gpu

// A member of a struct that has a `library`: a pointer with the function's own name and type. The
// second step lets a name such as cublasDgemm expand to its versioned symbol first.
#define TALLFIT_IMPORT(function) TALLFIT_IMPORT_SYMBOL(function)
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name being declared.
#define TALLFIT_IMPORT_SYMBOL(f) decltype(&::f) f = library.find<decltype(::f)>(#f)
