#include "cli/labels/call_media.h"

#include <algorithm>

#include <boost/endian/conversion.hpp>

#include "cli/labels/dpi_packet.h"

namespace flowsieve {
namespace {

using boost::endian::load_big_u16;
using boost::endian::load_big_u32;
using Payload = std::span<const std::uint8_t>;

constexpr std::size_t kMostStreams = 8;

// A stream is believed once its sequence number has risen so often, each time by little.
constexpr std::uint8_t kStepsOfAStream = 3;
constexpr std::uint16_t kLongestStep = 16;

Payload after(Payload bytes, std::size_t count) {
  return bytes.subspan(std::min(count, bytes.size()));
}

bool has_stun_cookie(Payload bytes) {
  return bytes.size() >= 8 && bytes[0] < 0x40 && load_big_u32(&bytes[4]) == 0x2112'a442;
}

// What TURN relays as channel data, or in a Send or Data indication (RFC 8656). Otherwise all.
Payload without_relay(Payload bytes, std::size_t size) {
  if (bytes.size() < 4) return bytes;
  const std::size_t kind = load_big_u16(bytes.data());
  const std::size_t length = load_big_u16(&bytes[2]);
  if (kind >> 14 == 1 && length + 4 <= size && size < length + 8) return after(bytes, 4);
  if (!has_stun_cookie(bytes) || (kind != 0x0016 && kind != 0x0017)) return bytes;
  constexpr std::uint16_t kDataAttribute = 0x0013;
  Payload rest = after(bytes, 20);
  while (rest.size() >= 4 && load_big_u16(rest.data()) != kDataAttribute)
    rest = after(rest, 4 + (std::size_t{load_big_u16(&rest[2])} + 3) / 4 * 4);
  return after(rest, 4);
}

// Zoom has a header for each kind of media, behind one for its server unless peers talk directly.
Payload without_zoom(Payload bytes) {
  const Payload media = !bytes.empty() && bytes[0] == 5 ? after(bytes, 8) : bytes;
  switch (media.empty() ? 0 : media[0]) {
    case 13: return after(media, 27);  // a shared screen
    case 15: return after(media, 19);  // audio
    case 16: return after(media, 24);  // video
    default: return bytes;
  }
}

// RTCP has the same version, and types of its own (RFC 5761).
bool is_rtp_header(Payload bytes) {
  return bytes.size() >= 12 && bytes[0] >> 6 == 2 && (bytes[1] < 192 || bytes[1] > 223);
}

}  // namespace

void CallMedia::see(const Frame& frame, const Packet& datagram) {
  const Payload whole = kept_payload(frame, datagram);
  const Payload content = without_relay(whole, datagram.payload_size);
  const bool relayed = content.size() != whole.size();
  other_than_stun_ +=
      !has_stun_cookie(content) && (relayed || !holds_stun_message(frame, datagram));
  other_than_dtls_ += content.empty() || content[0] < 20 || content[0] > 63;  // RFC 7983
  if (const Payload header = without_zoom(content); is_rtp_header(header))
    follow(header, datagram.sender);
}

void CallMedia::follow(Payload header, std::uint8_t sender) {
  const Stream seen{load_big_u32(&header[8]), load_big_u16(&header[2]), sender, 0};
  const auto known = std::ranges::find_if(streams_, [&](const Stream& stream) {
    return stream.source == seen.source && stream.sender == sender;
  });
  if (known == streams_.end()) {
    if (streams_.size() == kMostStreams) streams_.erase(streams_.begin());
    streams_.push_back(seen);
    return;
  }
  const auto step = static_cast<std::uint16_t>(seen.sequence - known->sequence);
  if (step == 0) return;
  known->sequence = seen.sequence;
  known->steps = step <= kLongestStep ? known->steps + 1 : 0;
  found_ |= known->steps >= kStepsOfAStream;
}

}  // namespace flowsieve
