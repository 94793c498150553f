#pragma once

#include <bitset>
#include <compare>
#include <cstdint>
#include <tuple>
#include <vector>

#include "core/packet/key.h"

namespace flowsieve {

// The addresses that share their first bits.
class Prefix {
 public:
  // `length` counts from the start of the address's own family.
  Prefix(const Address& address, unsigned length);

  bool holds(const Address& address) const {
    const Number number = number_of(address);
    return first_ <= number && number <= last_;
  }

  friend bool operator==(const Prefix&, const Prefix&) = default;

 private:
  friend class Exemptions;
  // Led by whether it is IPv4, so that ::/0 does not hold the mapped addresses.
  using Number = std::tuple<bool, std::uint64_t, std::uint64_t>;

  static Number number_of(const Address& address);

  Number first_;
  Number last_;
};

// Flows that policy leaves alone, whatever their class. One match at either end is enough.
class Exemptions {
 public:
  static constexpr std::size_t kVlans = 4096;

  void set_prefixes(std::vector<Prefix> prefixes);
  void add_port(std::uint16_t port) { ports_.set(port); }
  void add_vlan(std::uint16_t vlan) { vlans_.set(vlan); }

  bool cover_vlan(std::uint16_t vlan) const { return vlans_[vlan]; }
  bool cover(const FlowKey& key, std::uint16_t vlan) const {
    return ports_[key.ports[0]] || ports_[key.ports[1]] || vlans_[vlan] ||
           (!prefixes_.empty() && (holds(key.addresses[0]) || holds(key.addresses[1])));
  }

  friend bool operator==(const Exemptions&, const Exemptions&) = default;

 private:
  bool holds(const Address& address) const;

  std::vector<Prefix> prefixes_;  // disjoint and in order, so that a long list costs little
  std::bitset<UINT16_MAX + 1> ports_;
  std::bitset<kVlans> vlans_;
};

}  // namespace flowsieve
