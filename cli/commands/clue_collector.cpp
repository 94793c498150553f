#include "cli/commands/clue_collector.h"

#include <chrono>

#include "models/dataset/cell_values.h"

namespace flowsieve {

// Inspects every flow, whatever gives the labels.
class ClueCollector::Inspector final : public Labeller {
 public:
  Inspector(ClueCollector& collector, const std::string& source)
      : collector_(collector), labeller_(source == "dpi" ? nullptr : make_labeller(source)) {
    collector.clues_.inspection_gave_labels = !labeller_;
  }

  void see(const Frame& frame, const Outcome& outcome, const Input& origin) override {
    timed([&] { dpi_->see(frame, outcome, origin); });
    if (labeller_) labeller_->see(frame, outcome, origin);
  }

  std::string take_label(FlowSlot slot, const Flow& flow) override {
    timed([&] { collector_.waiting_.push_back(dpi_->take_label(slot, flow)); });
    ++collector_.inspected_;
    return labeller_ ? labeller_->take_label(slot, flow) : collector_.waiting_.back();
  }

 private:
  // By the wall clock: reading the CPU's would take longer than most packets do.
  void timed(auto work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    collector_.seconds_ +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  ClueCollector& collector_;
  std::unique_ptr<Labeller> dpi_ = dpi_labeller();
  std::unique_ptr<Labeller> labeller_;
};

LoadHooks ClueCollector::hooks() {
  return {[this](const std::string& source) { return std::make_unique<Inspector>(*this, source); },
          std::bind_front(&ClueCollector::add_row, this)};
}

void ClueCollector::add_row(const CsvReader& csv, CsvReader::Cells cells, bool kept) {
  if (!waiting_.empty()) {
    if (kept) clues_.protocols.push_back(std::move(waiting_.front()));
    waiting_.pop_front();
  }
  const auto port = csv.find_column("dest_port");
  if (!kept || !port) return;
  const auto protocol = csv.find_column("proto");
  clues_.ports.push_back((protocol ? lower_case(trimmed(cells[*protocol])) : "") + '/' +
                         std::to_string(parse_whole_number(cells[*port]).value_or(-1)));
}

Clues ClueCollector::take() {
  if (inspected_ > 0) clues_.inspection_seconds = seconds_ / static_cast<double>(inspected_);
  return std::move(clues_);
}

}  // namespace flowsieve
