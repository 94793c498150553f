#include "cli/labels/labeller.h"

#include <filesystem>
#include <utility>
#include <vector>

namespace flowsieve {
namespace {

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

}  // namespace

std::unique_ptr<Labeller> folder_labeller() { return std::make_unique<FolderLabeller>(); }

std::string label_file(const std::string& source) {
  return source == "dpi" || source == "folder" ? "" : source;
}

std::unique_ptr<Labeller> make_labeller(const std::string& source) {
  if (source.empty()) return nullptr;
  if (source == "dpi") return dpi_labeller();
  if (source == "folder") return folder_labeller();
  if (source != "-" && !std::filesystem::exists(source)) {
    throw std::runtime_error(
        "--label takes dpi, folder or a file of labels, and there is no file " + source);
  }
  return file_labeller(source);
}

}  // namespace flowsieve
