// A model file. One that is accepted must run, and must be read back as it is written.

#include "models/chain/chain.h"
#include "models/chain/model_file.h"
#include "tests/fuzz/fuzzer.h"

namespace flowsieve::fuzz {

void run(std::span<const std::uint8_t> input) {
  const Model model = parse_model(as_text(input), "model");
  ClassNames names;
  const Chain chain(model, names);
  std::array<Datagram, kMaxDatagrams> datagrams{};
  datagrams.fill(Datagram{160, 20, Direction::kToServer});
  for (const Protocol protocol : {Protocol::kTcp, Protocol::kUdp}) {
    Trace trace{{.sizes = {517, -1400, 64}, .count = kMaxWindowLength, .protocol = protocol}};
    if (protocol == Protocol::kUdp) trace.datagrams = datagrams;
    const Verdict verdict =
        model.table ? chain.classify(std::array<float, kMaxAxes>{}) : judge(trace, chain);
    require(index_of(verdict.class_id) < names.size());
  }
  const std::string written = write_model(model);
  require(write_model(parse_model(written, "written")) == written);
}

}  // namespace flowsieve::fuzz
