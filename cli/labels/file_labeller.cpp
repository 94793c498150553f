#include <unordered_map>

#include <fmt/core.h>

#include "cli/labels/labeller.h"
#include "io/events/community_id.h"
#include "models/dataset/cell_values.h"
#include "models/dataset/flow_table.h"

namespace flowsieve {
namespace {

class FileLabeller final : public Labeller {
 public:
  explicit FileLabeller(const std::string& path)
      : csv_(
            path, {"community_id"}, [this] { find_columns(); },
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
    const auto label = csv_.find_column("label");
    if (!label) csv_.fail("there is no column `label` beside `community_id`");
    label_column_ = *label;
    id_column_ = csv_.find_column("community_id").value();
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

std::unique_ptr<Labeller> file_labeller(const std::string& path) {
  return std::make_unique<FileLabeller>(path);
}

}  // namespace flowsieve
