#include "cli/audit/rotating_table.h"

#include <algorithm>
#include <charconv>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

namespace flowsieve {
namespace {

constexpr std::uint64_t kPartsOfATable = 16;
constexpr std::string_view kPartPrefix = "audit-";

}  // namespace

RotatingTable::RotatingTable(std::filesystem::path folder, std::uint64_t most_bytes,
                             std::string header)
    : folder_(std::move(folder)), most_bytes_(most_bytes), header_(std::move(header)) {
  const std::string failure = "cannot keep the flow table in " + folder_.string();
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (error) throw std::system_error(error, failure);
  checked(access(folder_.c_str(), W_OK), failure);
  lock_ = Descriptor(checked(open(folder_.c_str(), O_DIRECTORY | O_CLOEXEC), failure));
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0)
    throw std::runtime_error(failure + ": another audit writes there; choose a folder with -o");

  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(kPartPrefix)) continue;
    Part part{};
    std::from_chars(&name[kPartPrefix.size()], &name[name.size()], part.number);
    if (path_of(part).filename() == name) parts_.push_back({part.number, entry.file_size()});
  }
  std::ranges::sort(parts_, {}, &Part::number);
}

std::filesystem::path RotatingTable::path_of(const Part& part) const {
  return folder_ / fmt::format("{}{:08}.csv", kPartPrefix, part.number);
}

void RotatingTable::append(std::string_view rows) {
  if (rows.empty()) return;
  const bool fresh = file_.get() < 0 || parts_.back().bytes >= most_bytes_ / kPartsOfATable;
  const std::string text = (fresh ? header_ : "") + std::string(rows);
  if (fresh) {
    file_ = {};
    const Part part{parts_.empty() ? 1 : parts_.back().number + 1, 0};
    file_ = Descriptor(
        checked(open(path_of(part).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640),
                "cannot write " + path_of(part).string()));
    parts_.push_back(part);
  }
  make_room(text.size());

  Part& part = parts_.back();
  errno = ENOSPC;  // which a short write does not say
  if (write(file_.get(), text.data(), text.size()) == std::ssize(text)) {
    part.bytes += text.size();
    return;
  }
  const int cause = errno;
  const std::filesystem::path path = path_of(part);
  file_ = {};
  std::filesystem::resize_file(path, part.bytes);
  if (fresh && std::filesystem::remove(path)) parts_.pop_back();
  throw std::system_error(cause, std::generic_category(), "cannot write " + path.string());
}

void RotatingTable::make_room(std::uint64_t bytes) {
  for (const Part& part : parts_) bytes += part.bytes;
  for (; bytes > most_bytes_ && parts_.size() > 1; parts_.pop_front()) {
    std::filesystem::remove(path_of(parts_.front()));
    bytes -= parts_.front().bytes;
  }
}

}  // namespace flowsieve
