#pragma once

#include <span>
#include <vector>

namespace flowsieve {

// Rows of equal width, one after another.
template <typename T>
class Matrix {
 public:
  Matrix() = default;
  explicit Matrix(std::size_t width, std::size_t rows = 0) : width_(width), values_(width * rows) {}

  std::size_t width() const { return width_; }
  std::size_t size() const { return values_.size() / width_; }

  std::span<T> operator[](std::size_t row) { return {values_.data() + row * width_, width_}; }
  std::span<const T> operator[](std::size_t row) const {
    return {values_.data() + row * width_, width_};
  }

  void push_back(std::span<const T> row) { values_.insert(values_.end(), row.begin(), row.end()); }

 private:
  std::size_t width_ = 1;
  std::vector<T> values_;
};

}  // namespace flowsieve
