#include "core/flow/datagram_list.h"

#include <algorithm>

namespace flowsieve {
namespace {

constexpr std::uint32_t kMicrosecondsInMillisecond = 1000;

// A mirror port delivers its copy sooner than this; a sender that repeats itself takes longer.
constexpr unsigned kCopyDelayMilliseconds = 5;

// A sender may leave the checksum out, or to its NIC, and then writes only the sum of the
// pseudo-header there. With no IP id either, equal headers are no sign of a copy.
bool headers_identify(const Packet& datagram) {
  if (datagram.ip_id != 0) return true;
  if (datagram.checksum == 0) return false;
  std::uint32_t sum = index_of(Protocol::kUdp) + datagram.payload_size + 8;
  for (const Address& address : datagram.key.addresses) {
    for (std::size_t at = 0; at < address.bytes.size(); at += 2) {
      sum += address.bytes[at] << 8 | address.bytes[at + 1];
    }
  }
  return sum % 0xffff != datagram.checksum % 0xffffU;
}

}  // namespace

bool DatagramList::add(const Packet& packet, Direction direction, Instant now) {
  if (count_ == kMaxDatagrams) return false;
  // Whole milliseconds count from the flow's first datagram, so that the clock's phase has no say.
  const auto arrival = static_cast<std::uint32_t>(now.time_since_epoch().count());
  if (count_ == 0) last_arrival_ = arrival;
  const std::uint32_t gap = (arrival - last_arrival_) / kMicrosecondsInMillisecond;
  const Datagram datagram{
      static_cast<std::uint16_t>(std::min<std::uint32_t>(packet.payload_size, UINT16_MAX)),
      static_cast<std::uint16_t>(std::min<std::uint32_t>(gap, Datagram::kLongestGap)), direction};
  const std::uint32_t headers = std::uint32_t{packet.ip_id} << 16 | packet.checksum;
  if (holds_copy_of(datagram, headers) && headers_identify(packet)) return false;
  last_arrival_ += gap * kMicrosecondsInMillisecond;
  headers_[count_ % kRecent] = headers;
  datagrams_[count_++] = datagram;
  data_count_ += datagram.size > 0;
  return true;
}

bool DatagramList::holds_copy_of(Datagram datagram, std::uint32_t headers) const {
  unsigned age = datagram.gap;
  for (std::size_t back = 1; back <= std::min<std::size_t>(count_, kRecent); ++back) {
    if (age >= kCopyDelayMilliseconds) break;
    const Datagram& held = datagrams_[count_ - back];
    if (headers_[(count_ - back) % kRecent] == headers && held.size == datagram.size &&
        held.direction == datagram.direction)
      return true;
    age += held.gap;
  }
  return false;
}

}  // namespace flowsieve
