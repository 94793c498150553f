#include "io/events/community_id.h"

#include <algorithm>
#include <span>

#include <boost/endian/conversion.hpp>
#include <nettle/base64.h>
#include <nettle/sha1.h>

namespace flowsieve {

// The specification orders the two endpoints as a FlowKey does.
CommunityId::CommunityId(const FlowKey& key) {
  const bool ipv4 = key.is_ipv4();
  std::array<std::uint8_t, 40> input{};
  std::uint8_t* end = &input[2];  // after the seed
  for (const Address& address : key.addresses) {
    end = std::ranges::copy(std::span(address.bytes).last(ipv4 ? 4 : 16), end).out;
  }
  *end = static_cast<std::uint8_t>(key.protocol);
  boost::endian::store_big_u16(end + 2, key.ports[0]);
  boost::endian::store_big_u16(end + 4, key.ports[1]);
  end += 6;

  sha1_ctx sha1{};
  std::array<std::uint8_t, SHA1_DIGEST_SIZE> digest{};
  sha1_init(&sha1);
  sha1_update(&sha1, static_cast<std::size_t>(end - input.data()), input.data());
  sha1_digest(&sha1, digest.size(), digest.data());
  base64_encode_raw(&text_[2], digest.size(), digest.data());
}

}  // namespace flowsieve
