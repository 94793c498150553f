// Writes a capture of made-up flows to standard output, a thousand at a time side by side.
//
//   made_link new FLOWS           TCP flows of six packets. Played again, they are new flows again
//   made_link established FLOWS   TCP flows that never close
//   made_link datagrams FLOWS     UDP flows of one packet

#include <cstdio>

#include <fmt/core.h>

#include "tests/support/captures.h"

namespace flowsieve::test {
namespace {

Conversation made_flow(const std::string& kind, unsigned number) {
  auto flow = kind == "datagrams" ? Conversation::udp() : Conversation::tcp();
  flow.from(fmt::format("10.{}.{}.{}", number >> 16, number >> 8 & 255, number & 255), 40000);
  if (kind == "datagrams") return flow.client(40);
  flow.handshake().client(200 + number % 400).server(100 + number * 7 % 1300);
  if (kind == "new") return flow.server_reset();
  if (kind == "established") return flow.client(80);
  throw std::runtime_error("no kind of link is named " + kind);
}

void write_made_link(const std::string& kind, unsigned count) {
  constexpr unsigned kSideBySide = 1000;
  constexpr std::size_t kSnapLength = 96;
  const std::size_t header_size = pcap({}).size();
  for (unsigned first = 0; first < count; first += kSideBySide) {
    std::vector<Frames> flows;
    for (unsigned n = first; n < std::min(first + kSideBySide, count); ++n)
      flows.push_back(made_flow(kind, n).frames());
    Frames frames = merge(flows);
    for (TestFrame& frame : frames) frame.bytes.resize(std::min(frame.bytes.size(), kSnapLength));
    fmt::print("{}", pcap(frames).substr(first == 0 ? 0 : header_size));
  }
}

}  // namespace
}  // namespace flowsieve::test

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: made_link new|established|datagrams FLOWS");
  flowsieve::test::write_made_link(argv[1], std::stoul(argv[2]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "made_link: %s\n", error.what());
  return 1;
}
