#include <filesystem>
#include <stdexcept>

#include <dlfcn.h>
#include <fmt/core.h>

#include "models/baselines/opencv_fitters.h"

namespace flowsieve {

const OpenCvFitters& load_opencv_fitters() {
  // RUNPATH would not do: under a sanitizer, dlopen is called from its library.
  const auto prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  void* module = dlopen((prefix / FLOWSIEVE_OPENCV_MODULE).c_str(), RTLD_NOW);
  void* fitters = module != nullptr ? dlsym(module, "flowsieve_opencv_fitters") : nullptr;
  if (fitters == nullptr) {
    throw std::runtime_error(fmt::format("{}; run flowsieve from where it was built or installed",
                                         dlerror()));  // NOLINT(concurrency-mt-unsafe)
  }
  return *static_cast<const OpenCvFitters*>(fitters);
}

}  // namespace flowsieve
