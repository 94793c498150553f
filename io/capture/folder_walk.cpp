#include "io/capture/folder_walk.h"

#include <algorithm>
#include <deque>
#include <map>

#include <fmt/core.h>
#include <sys/stat.h>

#include "io/system/posix.h"

namespace flowsieve {
namespace {

namespace fs = std::filesystem;

// The same for all names of one folder: its device and inode.
using FileId = std::pair<dev_t, ino_t>;

FileId file_id(const fs::path& path) {
  struct stat status{};
  checked(stat(path.c_str(), &status), path);
  return {status.st_dev, status.st_ino};
}

bool encloses(const fs::path& outer, const fs::path& inner) {
  const fs::path start = fs::canonical(outer);
  const fs::path whole = fs::canonical(inner);
  return std::ranges::mismatch(start, whole).in1 == start.end();
}

class FolderWalk {
 public:
  FolderWalk(fs::path root, const Warn& warn) : root_(std::move(root)), warn_(warn) {}

  std::vector<fs::path> run() {
    seen_.emplace(file_id(root_), root_);
    enter(root_);
    while (!waiting_.empty()) {
      const fs::path path = std::move(waiting_.front());
      waiting_.pop_front();
      try {
        visit(path);
      } catch (const std::system_error& failure) {
        const bool leads_nowhere = failure.code() == std::errc::too_many_symbolic_link_levels ||
                                   failure.code() == std::errc::no_such_file_or_directory ||
                                   failure.code() == std::errc::not_a_directory;
        leads_nowhere ? pass_over(path, failure.code().message()) : files_.push_back(path);
      }
    }
    std::ranges::sort(files_);
    return std::move(files_);
  }

 private:
  // Links wait until last, since a file's own folder may be its label.
  void enter(const fs::path& folder) {
    std::error_code error;
    std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, error), {});
    if (error) throw std::system_error(error, folder);
    std::ranges::sort(entries, std::greater{});
    for (const fs::directory_entry& entry : entries) {
      if (entry.path().filename().native().starts_with('.')) continue;
      entry.is_symlink(error) ? waiting_.push_back(entry) : waiting_.push_front(entry);
    }
  }

  void visit(const fs::path& path) {
    const FileId id = file_id(path);
    if (fs::is_regular_file(path)) files_.push_back(path);
    if (!fs::is_directory(path)) return;
    if (encloses(path, path.parent_path()) || encloses(path, root_))
      return pass_over(path, "a link to a folder that holds it");
    const auto [first, is_new] = seen_.emplace(id, path);
    if (!is_new) return pass_over(path, "the same as " + first->second.native());
    enter(path);
  }

  void pass_over(const fs::path& path, const std::string& reason) const {
    warn_(fmt::format("{}: {}; passed over", path.native(), reason));
  }

  const fs::path root_;
  const Warn& warn_;
  std::deque<fs::path> waiting_;
  std::map<FileId, fs::path> seen_;
  std::vector<fs::path> files_;
};

}  // namespace

std::vector<fs::path> files_under(const fs::path& folder, const Warn& warn) {
  return FolderWalk(folder, warn).run();
}

}  // namespace flowsieve
