#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/pipeline/pipeline.h"
#include "models/chain/class_names.h"

namespace flowsieve {

// Flows and their traffic by class, for a person to read.
class Summary {
 public:
  explicit Summary(const ClassNames& names) : names_(names), classes_(names.size()) {}

  void add(const Flow& flow);
  std::string text(const PipelineCounters& counters) const;

 private:
  struct Total {
    std::uint64_t flows = 0;
    Traffic traffic;

    void add(const Flow& flow);
  };

  std::string line(std::string_view name, const Total& total, std::size_t name_width) const;

  const ClassNames& names_;
  std::vector<Total> classes_;
  std::array<Total, kReasons.size()> unknown_;
  Total all_;
};

}  // namespace flowsieve
