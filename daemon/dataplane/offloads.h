// An interface's settings through ioctl, in the calling thread's network namespace.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

struct ifreq;

namespace flowsieve {

// These return as ioctl does.
int control_interface(const std::string& name, unsigned long command, ifreq& request);
int ethtool(const std::string& name, void* command);

// By ethtool's long names. One that the kernel does not know is not active.
class Offloads {
 public:
  explicit Offloads(std::string interface);

  bool active(std::string_view name) const;

  // Says whether the driver let it be.
  bool turn_off(std::string_view name) const;

 private:
  // An ethtool command is a few words and then an array whose length the kernel chooses.
  using Words = std::vector<std::uint32_t>;

  std::size_t bit_of(std::string_view name) const;
  Words command(std::uint32_t number, std::size_t block_words) const;
  void run(Words& words) const;

  std::string interface_;
  std::vector<std::string> names_;
};

}  // namespace flowsieve
