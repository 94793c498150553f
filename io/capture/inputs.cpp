#include "io/capture/inputs.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>
#include <tuple>

#include <fmt/core.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "io/capture/capture_reader.h"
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

// Lists the regular files at any depth, sorted, without hidden ones. Links are followed, but a
// folder is entered once. Dead links and loops are left out, with a warning. An entry that cannot
// be looked into is listed, for its reader to fail on.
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
  // Links are visited last, so that a file is found under its real folder, which may be its label.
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

enum class Content : std::uint8_t { kCapture, kText, kEmpty, kBinary };

Content content_of(InputFile& file) {
  constexpr std::size_t kLookahead = 256;
  file.fill(kLookahead);
  const ByteSpan start = file.buffered().first(std::min(kLookahead, file.buffered().size()));
  if (start.empty()) return Content::kEmpty;
  if (CaptureReader::recognises(start)) return Content::kCapture;
  // Zero bytes are let through for the table reader to explain: they may be UTF-16.
  const auto is_control = [](std::uint8_t byte) { return byte > 0 && byte < '\t'; };
  const bool all_zero = std::ranges::all_of(start, [](std::uint8_t byte) { return byte == 0; });
  return all_zero || std::ranges::any_of(start, is_control) ? Content::kBinary : Content::kText;
}

// What is wrong with a capture is reported when its turn comes.
Time first_time_of(InputFile file) {
  Frame frame;
  try {
    CaptureReader(std::move(file)).read({&frame, 1});
  } catch (const std::runtime_error&) {
    return Time::max();
  }
  return frame.time;
}

bool has_extension(fs::path path, const std::vector<std::string>& extensions) {
  if (path.extension() == ".gz") path = path.stem();
  return std::ranges::count(extensions, path.extension().native()) > 0;
}

class InputFinder {
 public:
  InputFinder(const Warn& warn, const std::vector<std::string>& extensions)
      : warn_(warn), extensions_(extensions) {}

  void add_file(const std::string& path) {
    InputFile file(path);
    const Content content = content_of(file);
    if (content == Content::kEmpty) throw std::runtime_error(file.name() + ": the file is empty");
    if (content == Content::kBinary) {
      throw std::runtime_error(file.name() + ": not a capture (pcap or pcapng) or a CSV table");
    }
    if (path == "-" || !fs::is_regular_file(path)) {
      const Input pipe{path, 0, std::make_shared<InputFile>(std::move(file))};
      content == Content::kText ? tables_.push_back(pipe) : add_capture(pipe, Time::min());
    } else if (content == Content::kText) {
      tables_.push_back({path, fs::file_size(path)});
    } else {
      add_capture({path, fs::file_size(path)}, first_time_of(std::move(file)));
    }
  }

  void add_folder(const std::string& folder) {
    const std::size_t captures_before = captures_.size();
    std::vector<fs::path> others;
    std::vector<fs::path> unreadable;
    for (const fs::path& path : FolderWalk(folder, warn_).run()) {
      try {
        InputFile file(path);
        if (content_of(file) == Content::kCapture) {
          add_capture({path, fs::file_size(path)}, first_time_of(std::move(file)));
        } else {
          others.push_back(path);
        }
      } catch (const std::runtime_error&) {
        unreadable.push_back(path);
      }
    }
    // Among captures they are put last, so that they fail only after the others have been read.
    const bool has_captures = captures_.size() > captures_before;
    for (const fs::path& path : unreadable)
      has_captures ? add_capture({path}, Time::max()) : add_file(path);
    if (!has_captures) {
      add_tables(folder, others);
    } else if (!others.empty()) {
      warn_(fmt::format("{}: passed over {} file(s) that are not captures, such as {}", folder,
                        others.size(), others.front().native()));
    }
  }

  Inputs finish() {
    std::ranges::stable_sort(captures_, {}, [](const Capture& capture) {
      return std::tuple{capture.folder, capture.first_time};
    });
    Inputs inputs{.tables = std::move(tables_)};
    for (Capture& capture : captures_) inputs.captures.push_back(std::move(capture.input));
    return inputs;
  }

 private:
  struct Capture {
    Input input;
    std::size_t folder;  // by first appearance
    Time first_time;
  };

  void add_capture(const Input& input, Time first_time) {
    const auto folder = folders_.emplace(fs::path(input.path).parent_path(), folders_.size()).first;
    captures_.push_back({input, folder->second, first_time});
  }

  void add_tables(const std::string& folder, std::vector<fs::path> files) {
    std::erase_if(files, [&](const fs::path& path) { return !has_extension(path, extensions_); });
    if (files.empty()) {
      throw std::runtime_error(fmt::format("{}: the folder holds no capture, and no {} file",
                                           folder, fmt::join(extensions_, " or ")));
    }
    for (const fs::path& path : files) add_file(path);
  }

  const Warn& warn_;
  const std::vector<std::string>& extensions_;
  std::vector<Capture> captures_;
  std::vector<Input> tables_;
  std::map<fs::path, std::size_t> folders_;
};

}  // namespace

bool holds_binary_data(const std::string& path) {
  InputFile file(path);
  const Content content = content_of(file);
  // A log may begin with zeros after a crash, or a rotation that truncates it.
  return content == Content::kCapture ||
         (content == Content::kBinary && file.buffered().front() != 0);
}

std::string Input::first_bytes(std::size_t most) const {
  const auto file = stream ? stream : std::make_shared<InputFile>(path);
  file->fill(most);
  const ByteSpan bytes = file->buffered().first(std::min(most, file->buffered().size()));
  return {bytes.begin(), bytes.end()};
}

void Input::read_text(const TextSink& sink) const {
  InputFile file = open();
  while (file.fill(1)) {
    const ByteSpan bytes = file.buffered();
    sink({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    file.consume(bytes.size());
  }
  if (file.cut_short()) throw std::runtime_error(file.name() + ": the gzip data is cut short");
}

Inputs find_inputs(std::span<const std::string> arguments, const Warn& warn,
                   const std::vector<std::string>& extensions) {
  InputFinder finder(warn, extensions);
  for (const std::string& argument : arguments) {
    std::error_code left_to_opening;
    if (fs::is_directory(argument, left_to_opening)) {
      finder.add_folder(argument);
    } else {
      finder.add_file(argument);
    }
  }
  return finder.finish();
}

std::vector<Input> find_captures(std::span<const std::string> arguments, const Warn& warn) {
  Inputs inputs = find_inputs(arguments, warn);
  if (!inputs.tables.empty()) {
    throw std::runtime_error(inputs.tables.front().open().name() +
                             ": not a capture (pcap or pcapng)");
  }
  return std::move(inputs.captures);
}

}  // namespace flowsieve
