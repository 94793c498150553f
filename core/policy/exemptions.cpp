#include "core/policy/exemptions.h"

#include <algorithm>

#include <boost/endian/conversion.hpp>

namespace flowsieve {
namespace {

// The bits of a word that lie past its first `length`.
std::uint64_t bits_past(int length) { return length >= 64 ? 0 : UINT64_MAX >> std::max(length, 0); }

}  // namespace

Prefix::Prefix(const Address& address, unsigned length) {
  const auto [ipv4, high, low] = number_of(address);
  const int bits = static_cast<int>(length) + (ipv4 ? 96 : 0);
  first_ = {ipv4, high & ~bits_past(bits), low & ~bits_past(bits - 64)};
  last_ = {ipv4, high | bits_past(bits), low | bits_past(bits - 64)};
}

Prefix::Number Prefix::number_of(const Address& address) {
  return {address.is_ipv4(), boost::endian::load_big_u64(address.bytes.data()),
          boost::endian::load_big_u64(&address.bytes[8])};
}

// Two prefixes are either apart or nested, so only the outermost ones need to stay.
void Exemptions::set_prefixes(std::vector<Prefix> prefixes) {
  std::ranges::sort(prefixes, [](const Prefix& a, const Prefix& b) {
    return a.first_ != b.first_ ? a.first_ < b.first_ : a.last_ > b.last_;
  });
  prefixes_.clear();
  for (const Prefix& prefix : prefixes) {
    if (prefixes_.empty() || prefix.first_ > prefixes_.back().last_) prefixes_.push_back(prefix);
  }
}

bool Exemptions::holds(const Address& address) const {
  const auto found =
      std::ranges::lower_bound(prefixes_, Prefix::number_of(address), {}, &Prefix::last_);
  return found != prefixes_.end() && found->holds(address);
}

}  // namespace flowsieve
