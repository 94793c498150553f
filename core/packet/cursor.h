#pragma once

#include <cstdint>
#include <span>

namespace flowsieve {

// A place in a frame. It may be moved past the end; only reading is checked.
class Cursor {
 public:
  explicit Cursor(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

  // The header that starts `ahead` bytes from here, or null if the frame ends inside it.
  template <typename Header>
  const Header* peek(std::size_t ahead = 0) const {
    static_assert(alignof(Header) == 1);
    if (offset_ + ahead + sizeof(Header) > bytes_.size()) [[unlikely]] {
      return nullptr;
    }
    return reinterpret_cast<const Header*>(bytes_.data() + offset_ + ahead);
  }

  template <typename Header>
  const Header* take() {
    const auto* header = peek<Header>();
    offset_ += sizeof(Header);
    return header;
  }

  void skip(std::size_t count) { offset_ += count; }
  std::size_t offset() const { return offset_; }

 private:
  std::span<const std::uint8_t> bytes_;
  std::size_t offset_ = 0;
};

}  // namespace flowsieve
