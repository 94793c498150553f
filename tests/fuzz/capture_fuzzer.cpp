// A capture file, gzipped or not, read to its end.

#include <sys/mman.h>
#include <unistd.h>

#include "core/packet/parser.h"
#include "io/capture/replay.h"
#include "io/events/eve.h"
#include "tests/fuzz/fuzzer.h"

namespace flowsieve::fuzz {

void run(std::span<const std::uint8_t> input) {
  static const int file = memfd_create("capture", 0);
  require(ftruncate(file, 0) == 0 &&
          pwrite(file, input.data(), input.size(), 0) == std::ssize(input));
  const std::vector<std::string> paths{"/proc/self/fd/" + std::to_string(file)};
  const Warn ignore = [](const std::string& /*message*/) {};
  Replay replay(find_captures(paths, ignore), ignore);
  Instant latest;
  for (auto frames = replay.next_burst(); !frames.empty(); frames = replay.next_burst()) {
    for (const Frame& frame : frames) {
      require(frame.clock >= latest);
      latest = frame.clock;
      Packet packet{};
      if (parse(frame, packet)) continue;
      std::string line;
      append_eve(line, {.key = packet.key, .start = frame.time, .last = frame.time}, {});
    }
  }
  replay.throw_failures();
}

}  // namespace flowsieve::fuzz
