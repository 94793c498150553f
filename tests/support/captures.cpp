#include "tests/support/captures.h"

#include <algorithm>

namespace flowsieve::test {
namespace {

std::string fields(const CaptureStyle& style, int width,
                   std::initializer_list<std::uint64_t> values) {
  std::string text;
  for (const std::uint64_t value : values) {
    for (int byte = 0; byte < width; ++byte) {
      text += static_cast<char>(value >> 8 * (style.big_endian ? width - 1 - byte : byte));
    }
  }
  return text;
}

std::uint64_t per_second(const CaptureStyle& style) {
  return style.nanoseconds ? 1'000'000'000 : 1'000'000;
}

std::uint64_t ticks_of(const TestFrame& frame, const CaptureStyle& style) {
  return frame.time.time_since_epoch().count() * (per_second(style) / 1'000'000);
}

std::string lengths_and_bytes(const TestFrame& frame, const CaptureStyle& style) {
  return fields(style, 4, {frame.bytes.size(), frame.bytes.size() + frame.cut}) +
         std::string(frame.bytes.begin(), frame.bytes.end());
}

std::string block(std::uint32_t type, std::string body, const CaptureStyle& style) {
  body.resize((body.size() + 3) / 4 * 4);
  const std::size_t length = body.size() + 12;
  return fields(style, 4, {type, length}) + body + fields(style, 4, {length});
}

}  // namespace

std::string pcap(const Frames& frames, const CaptureStyle& style) {
  std::string file = fields(style, 4, {style.nanoseconds ? 0xa1b23c4d : 0xa1b2c3d4}) +
                     fields(style, 2, {2, 4}) + fields(style, 4, {0, 0, 262144, style.link_type});
  for (const TestFrame& frame : frames) {
    const std::uint64_t ticks = ticks_of(frame, style);
    file += fields(style, 4, {ticks / per_second(style), ticks % per_second(style)});
    file += lengths_and_bytes(frame, style);
  }
  return file;
}

std::string pcapng_section(const CaptureStyle& style) {
  return block(
      0x0a0d0d0a,
      fields(style, 4, {0x1a2b3c4d}) + fields(style, 2, {1, 0}) + fields(style, 8, {UINT64_MAX}),
      style);
}

std::string pcapng_interface(const CaptureStyle& style) {
  const std::string resolution = style.nanoseconds ? fields(style, 2, {9, 1}) + "\x09" : "";
  return block(1, fields(style, 2, {style.link_type, 0}) + fields(style, 4, {0}) + resolution,
               style);
}

std::string pcapng_packets(const Frames& frames, std::uint32_t interface,
                           const CaptureStyle& style) {
  std::string blocks;
  for (const TestFrame& frame : frames) {
    const std::uint64_t ticks = ticks_of(frame, style);
    blocks += block(
        6, fields(style, 4, {interface, ticks >> 32, ticks}) + lengths_and_bytes(frame, style),
        style);
  }
  return blocks;
}

std::string pcapng(const Frames& frames, const CaptureStyle& style) {
  return pcapng_section(style) + pcapng_interface(style) + pcapng_packets(frames, 0, style);
}

}  // namespace flowsieve::test
