#include "daemon/deployment/state_file.h"

#include <filesystem>
#include <fstream>

#include <fcntl.h>
#include <fmt/core.h>

#include "io/system/posix.h"

namespace flowsieve {
namespace {

bool replace_file(const std::string& path, const std::string& text) {
  const std::string draft = path + ".new";
  unlink(draft.c_str());  // which a crash, or another user, may have left
  std::ofstream out(draft);
  out << text << '\n';
  out.close();
  return out && std::rename(draft.c_str(), path.c_str()) == 0;
}

bool remove_file(const std::string& path) {
  return access(path.c_str(), F_OK) != 0 || std::remove(path.c_str()) == 0;
}

}  // namespace

std::optional<std::string> save_state(const std::string& path,
                                      const std::optional<std::string>& text) {
  if (path.empty() || (text ? replace_file(path, *text) : remove_file(path))) return std::nullopt;
  return fmt::format("cannot write {}: {}; a restart would not know of this change", path,
                     error_text(errno));
}

void sync_state(const std::string& path) {
  if (path.empty()) return;
  const std::string folder = std::filesystem::path(path).replace_filename(".");
  for (const std::string& name : {path, folder}) {
    const Descriptor file(open(name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (file.get() >= 0) fsync(file.get());
  }
}

}  // namespace flowsieve
