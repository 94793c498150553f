#pragma once

#include <optional>
#include <span>
#include <variant>

#include "io/capture/capture_format.h"
#include "io/system/input_file.h"

namespace flowsieve {

// Reads one pcap or pcapng file, a burst at a time and without copying.
class CaptureReader {
 public:
  static bool recognises(ByteSpan start) {
    return Pcap::recognises(start) || Pcapng::recognises(start);
  }

  explicit CaptureReader(InputFile file);

  // Fills in all but the frames' clocks and returns their count, 0 at the end. They are valid until
  // the next call. Throws at damage, but only once every frame before it has been handed over.
  std::size_t read(std::span<Frame> frames);

  // After the end: whether the file stops inside a record.
  bool cut_short() const { return !file_.buffered().empty() || file_.cut_short(); }

  const InputFile& file() const { return file_; }

 private:
  template <typename Format>
  std::size_t read_records(Format& format, std::span<Frame> frames);

  InputFile file_;
  std::variant<Pcapng, Pcap> format_;
};

}  // namespace flowsieve
