#pragma once

#include <span>
#include <string>
#include <vector>

#include "models/chain/questions.h"
#include "models/dataset/dataset.h"

namespace flowsieve {

// Makes points of a data set's rows, knowing only the training rows. A number goes on a log scale
// and is standardised, with the median in place of a missing one. Each common text, and an empty
// cell, gets a coordinate of 0 or 1.
class PointEncoder {
 public:
  // The data set must outlive this. Throws if no column varies.
  PointEncoder(const Dataset& dataset, std::span<const std::string> columns, const Rows& training);

  std::size_t numbers() const { return scales_.size(); }
  std::size_t width() const { return scales_.size() + flags_.size(); }

  Matrix<float> encode(const Rows& rows) const;

 private:
  struct Scale {
    std::size_t column;
    float median;
    double mean;
    double deviation;
  };
  struct Flag {
    std::size_t column;
    std::string text;
  };

  const Dataset& dataset_;
  std::vector<Scale> scales_;
  std::vector<Flag> flags_;
};

}  // namespace flowsieve
