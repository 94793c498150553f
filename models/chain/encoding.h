// From a row of named features to what a kernel compares. Training and inference share this code.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "models/chain/model.h"

namespace flowsieve {

// Throws if `columns` has no such name.
std::size_t column_of(const std::string& feature, std::span<const std::string> columns);

class Embedding {
 public:
  Embedding(std::span<const Axis> axes, std::span<const std::string> columns);

  std::span<const Axis> axes() const { return axes_; }
  std::size_t size() const { return axes_.size(); }

  // Writes `size()` coordinates.
  void embed(std::span<const float> row, std::span<float> point) const;

 private:
  std::vector<Axis> axes_;
  std::vector<std::size_t> columns_;
};

class Tokenizer {
 public:
  Tokenizer(std::span<const Pattern> patterns, std::span<const std::string> columns);

  std::size_t size() const { return patterns_.size(); }

  // Writes `size()` tokens. The hash is part of the model file's format.
  void tokenize(std::span<const float> row, std::span<std::uint32_t> tokens) const;

 private:
  struct BoundTerm {
    std::uint32_t column;
    std::uint32_t shift;
  };

  struct BoundPattern {
    std::uint64_t seed;
    std::size_t length;
  };

  std::vector<BoundTerm> terms_;  // one pattern after another
  std::vector<BoundPattern> patterns_;
};

}  // namespace flowsieve
