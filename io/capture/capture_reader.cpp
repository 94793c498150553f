#include "io/capture/capture_reader.h"

#include <fmt/core.h>

namespace flowsieve {
namespace {

constexpr std::size_t kCacheLine = 64;

void refuse_link_type(const std::string& name, std::optional<std::uint32_t> link_type) {
  if (!link_type) return;
  throw std::runtime_error(
      fmt::format("{}: unknown link type {}; flowsieve reads Ethernet, Linux cooked, raw IP, "
                  "loopback, PPP and Cisco HDLC",
                  name, *link_type));
}

[[noreturn]] void refuse_damage(const InputFile& file, ByteSpan unread,
                                const DamagedCapture& damage) {
  throw std::runtime_error(
      fmt::format("{}: damaged at offset {}: {}; the rest was not read", file.name(),
                  file.offset() + file.buffered().size() - unread.size(), damage.what()));
}

}  // namespace

CaptureReader::CaptureReader(InputFile file) : file_(std::move(file)) {
  const bool whole_header = file_.fill(Pcap::kFileHeaderLength);
  if (!recognises(file_.buffered())) {
    throw std::runtime_error(fmt::format("{}: not a capture (pcap or pcapng)", file_.name()));
  }
  if (!whole_header) {
    throw std::runtime_error(fmt::format("{}: the capture ends inside its header", file_.name()));
  }
  if (Pcap::recognises(file_.buffered())) {
    refuse_link_type(file_.name(), format_.emplace<Pcap>(file_.buffered()).unknown_link_type());
    file_.consume(Pcap::kFileHeaderLength);
  }
}

std::size_t CaptureReader::read(std::span<Frame> frames) {
  return std::visit([&](auto& format) { return read_records(format, frames); }, format_);
}

template <typename Format>
std::size_t CaptureReader::read_records(Format& format, std::span<Frame> frames) {
  std::size_t count = 0;
  std::size_t length = Format::kRecordPrefix;
  // Refilling the buffer would invalidate the frames so far, so a burst ends where the buffer does.
  while (count == 0 && file_.fill(length)) {
    ByteSpan rest = file_.buffered();
    try {
      for (length = Format::kRecordPrefix; count < frames.size() && length <= rest.size();
           length = Format::kRecordPrefix) {
        length = format.record_length(rest);
        if (length > rest.size()) break;
        __builtin_prefetch(&rest[std::min(length - 1, kCacheLine)]);  // the rest of its headers
        count += format.decode(rest.first(length), frames[count]);
        rest = rest.subspan(length);
      }
    } catch (const DamagedCapture& damage) {
      // The frames before the damage are returned first. The next call meets it again.
      if (count == 0) refuse_damage(file_, rest, damage);
    }
    file_.consume(file_.buffered().size() - rest.size());
  }
  if (count == 0) refuse_link_type(file_.name(), format.unknown_link_type());
  return count;
}

}  // namespace flowsieve
