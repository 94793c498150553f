#include "core/flow/window.h"

#include <algorithm>
#include <utility>

#include "core/packet/packet.h"

namespace flowsieve {
namespace {

bool sent_before(const Segment& late, const Segment& held) {
  if (held.kind == PacketKind::kSyn || late.kind == PacketKind::kRst) return false;
  if (late.direction != held.direction) {
    return late.takes_sequence_space() && held.kind != PacketKind::kRst &&
           seq_distance(late.seq, held.ack) > 0;
  }
  if (late.seq != held.seq) return seq_distance(late.seq, held.seq) > 0;
  return late.kind == PacketKind::kAck &&
         (held.kind != PacketKind::kAck || seq_distance(late.ack, held.ack) > 0);
}

bool repeats(const Segment& segment, const Segment& held) {
  if (segment.direction != held.direction) return false;
  switch (segment.kind) {
    case PacketKind::kRst: return held.kind == PacketKind::kRst;
    case PacketKind::kAck:  // duplicate ACKs, window updates and keep-alives say nothing new
      return held.kind != PacketKind::kSyn && held.ack == segment.ack &&
             seq_distance(held.seq, segment.seq) >= 0;
    default:
      return held.takes_sequence_space() && seq_distance(segment.seq, held.end()) > 0 &&
             seq_distance(held.seq, segment.end()) > 0;
  }
}

}  // namespace

// Packets change places instead of shifting, so two that were swapped on the way are put back
// without moving those between them.
[[gnu::noinline]] void Window::insert(Segment segment) {
  for (Segment& held : std::span(segments_.data(), count_)) {
    if (!sent_before(segment, held)) continue;
    data_count_ += (segment.size > 0) - (held.size > 0);
    std::swap(segment, held);
  }
  append(segment);
}

void Window::extend(Direction direction, std::uint32_t old_end, std::uint32_t end) {
  for (Segment& held : std::span(segments_.data(), count_)) {
    if (held.direction != direction || held.size == 0 || held.end() != old_end) continue;
    held.size =
        static_cast<std::uint16_t>(std::min<std::uint32_t>(held.size + end - old_end, UINT16_MAX));
  }
}

bool Window::holds_copy_of(const Segment& segment) const {
  return std::ranges::any_of(segments(),
                             [&](const Segment& held) { return repeats(segment, held); });
}

[[gnu::noinline]] bool Window::has_gap(WindowSpec spec) const {
  std::array<std::uint32_t, 2> expected{};  // by direction; the handshake comes first and sets them
  std::size_t left = spec.length;
  for (const Segment& segment : segments()) {
    if (left == 0) break;
    left -= segment.belongs_in(spec.kind);
    if (segment.kind == PacketKind::kRst) continue;
    const std::size_t side = index_of(segment.direction);
    const bool skips = seq_distance(expected[side], segment.seq) > 0;
    const bool acks_unseen = seq_distance(expected[1 - side], segment.ack) > 0;
    if (segment.kind != PacketKind::kSyn && (skips || acks_unseen)) return true;
    expected[side] = segment.end();
  }
  return false;
}

}  // namespace flowsieve
