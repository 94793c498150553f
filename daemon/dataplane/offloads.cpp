#include "daemon/dataplane/offloads.h"

#include <algorithm>
#include <cstring>

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "io/system/posix.h"

namespace flowsieve {

int control_interface(const std::string& name, unsigned long command, ifreq& request) {
  const Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  return ioctl(socket.get(), command, &request);
}

int ethtool(const std::string& name, void* command) {
  ifreq request{};
  request.ifr_data = static_cast<char*>(command);
  return control_interface(name, SIOCETHTOOL, request);
}

Offloads::Offloads(std::string interface) : interface_(std::move(interface)) {
  Words words{ETHTOOL_GSSET_INFO, 0, 0, 0, 0};
  const std::uint64_t wanted = 1U << ETH_SS_FEATURES;
  std::memcpy(&words[2], &wanted, sizeof wanted);
  run(words);
  const std::uint32_t count = words[4];
  constexpr std::size_t kNameWords = ETH_GSTRING_LEN / 4;
  words = {ETHTOOL_GSTRINGS, ETH_SS_FEATURES, count};
  words.resize(3 + count * kNameWords);
  run(words);
  for (std::size_t bit = 0; bit < count; ++bit) {
    names_.emplace_back(reinterpret_cast<const char*>(&words[3 + bit * kNameWords]));
  }
}

// For each 32 features: those that are available, requested, active, and fixed.
bool Offloads::active(std::string_view name) const {
  const std::size_t bit = bit_of(name);
  Words words = command(ETHTOOL_GFEATURES, 4);
  run(words);
  return bit < names_.size() && (words[2 + bit / 32 * 4 + 2] >> bit % 32 & 1) != 0;
}

// For each 32 features: those to change, and their new values.
bool Offloads::turn_off(std::string_view name) const {
  if (!active(name)) return true;
  const std::size_t bit = bit_of(name);
  Words words = command(ETHTOOL_SFEATURES, 2);
  words[2 + bit / 32 * 2] = 1U << bit % 32;
  run(words);
  return !active(name);
}

std::size_t Offloads::bit_of(std::string_view name) const {
  return std::ranges::find(names_, name) - names_.begin();
}

Offloads::Words Offloads::command(std::uint32_t number, std::size_t block_words) const {
  const auto blocks = static_cast<std::uint32_t>((names_.size() + 31) / 32);
  Words words{number, blocks};
  words.resize(2 + blocks * block_words);
  return words;
}

void Offloads::run(Words& words) const {
  checked(ethtool(interface_, words.data()), "cannot set the offloads of " + interface_);
}

}  // namespace flowsieve
