#include "cli/labels/labeller.h"

#include <filesystem>
#include <unordered_map>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "io/events/community_id.h"
#include "models/dataset/cell_values.h"
#include "models/dataset/flow_table.h"

namespace flowsieve {
namespace {

// By the name of the folder that holds the capture in which the flow begins.
class FolderLabeller final : public Labeller {
 public:
  void see(const Frame& /*frame*/, const Outcome& outcome, const Input& origin) override {
    if (&origin != origin_) {
      if (origin.stream)
        throw std::runtime_error("--label folder needs files, and a pipe is in no folder");
      origin_ = &origin;
      folder_ = std::filesystem::absolute(origin.path).lexically_normal().parent_path().filename();
    }
    if (outcome.slot >= labels_.size()) labels_.resize(outcome.slot + 1);
    if (labels_[outcome.slot].empty()) labels_[outcome.slot] = folder_;
  }

  std::string take_label(FlowSlot slot, const Flow& /*flow*/) override {
    return std::exchange(labels_[slot], {});
  }

 private:
  const Input* origin_ = nullptr;
  std::string folder_;
  std::vector<std::string> labels_;  // by slot
};

// By a table with the columns `community_id` and `label`.
class FileLabeller final : public Labeller {
 public:
  explicit FileLabeller(const std::string& path)
      : csv_(
            path, {std::string(kCommunityIdColumn)}, [this] { find_columns(); },
            [this](CsvReader::Cells cells) { add(cells); }) {
    Input{path}.read_text([this](std::string_view text) { csv_.feed(text); });
    csv_.finish();
  }

  void see(const Frame& /*frame*/, const Outcome& /*outcome*/, const Input& /*origin*/) override {}

  std::string take_label(FlowSlot /*slot*/, const Flow& flow) override {
    const auto found = labels_.find(std::string(CommunityId(flow.key).view()));
    return found == labels_.end() ? "" : found->second;
  }

 private:
  void find_columns() {
    const auto label = csv_.find_column(kLabelColumn);
    if (!label) csv_.fail("there is no column `label` beside `community_id`");
    label_column_ = *label;
    id_column_ = csv_.find_column(kCommunityIdColumn).value();
  }

  void add(CsvReader::Cells cells) {
    const std::string_view id = trimmed(cells[id_column_]);
    if (id.size() != CommunityId::kLength || !id.starts_with("1:")) {
      csv_.fail(id_column_, "a Community ID such as 1:LQU9qZlK+B5F3KDmev6m5PMibrg=");
    }
    const std::string_view label = read_label(csv_, cells, label_column_);
    if (label.empty()) return;
    const std::string& first = labels_.emplace(id, label).first->second;
    if (first != label) {
      csv_.fail(fmt::format("{} is labelled {} here and {} earlier; keep one", id, in_quotes(label),
                            in_quotes(first)));
    }
  }

  CsvReader csv_;
  std::size_t id_column_ = 0;
  std::size_t label_column_ = 0;
  std::unordered_map<std::string, std::string> labels_;
};

}  // namespace

std::string LabelLosses::describe() const {
  std::vector<std::string> causes;
  if (cut > 0) causes.push_back(fmt::format("{} were cut short by a snap length", cut));
  if (incomplete > 0)
    causes.push_back(fmt::format("{} were fragmented or missed their first payload", incomplete));
  if (possible_calls > 0)
    causes.push_back(fmt::format("{} may be calls but show no RTP", possible_calls));
  if (causes.empty()) return "";
  return fmt::format("libndpi saw too little to label {} of {} flows: {}{}",
                     cut + incomplete + possible_calls, flows, fmt::join(causes, ", and "),
                     cut > 0 ? "; capture whole packets to label them" : "");
}

std::string label_file(const std::string& source) {
  return source == "dpi" || source == "folder" ? "" : source;
}

std::unique_ptr<Labeller> make_labeller(const std::string& source) {
  if (source.empty()) return nullptr;
  if (source == "dpi") return dpi_labeller();
  if (source == "folder") return std::make_unique<FolderLabeller>();
  if (source != "-" && !std::filesystem::exists(source)) {
    throw std::runtime_error(
        "--label takes dpi, folder or a file of labels, and there is no file " + source);
  }
  return std::make_unique<FileLabeller>(source);
}

}  // namespace flowsieve
