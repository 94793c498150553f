#include "daemon/assurance/sample_text.h"

#include <nettle/base64.h>

#include "io/events/eve.h"
#include "io/events/flow_text.h"
#include "io/events/protocol.h"

namespace flowsieve {
namespace {

void append_frame(std::string& out, const Sample& sample, const std::uint8_t* bytes) {
  out += RowText()
             .add(R"(,"direction":)", index_of(sample.direction), R"(,"time":)",
                  sample.time.time_since_epoch().count(), R"(,"clock":)",
                  sample.clock.time_since_epoch().count(), R"(,"link":)", index_of(sample.link),
                  R"(,"length":)", sample.wire_length, R"(,"frame":")")
             .view();
  const std::size_t start = out.size();
  out.resize(start + BASE64_ENCODE_RAW_LENGTH(std::size_t{sample.size}));
  base64_encode_raw(&out[start], sample.size, bytes);
  out += '"';
}

}  // namespace

void tell_of_samples(const SampleBatch& batch, Audience& takers) {
  std::string lines;
  std::size_t count = 0;
  std::size_t offset = 0;
  for (const Sample& sample : batch.samples) {
    if (sample.size == 0 && sample.kind != SampleKind::kEnd) continue;
    lines += RowText()
                 .add(kEventOpening, R"({"flow_id":)", flow_id(sample.flow), R"(,"packets":)",
                      sample.flow.packets(), R"(,"bytes":)", sample.flow.bytes())
                 .view();
    if (sample.size > 0) append_frame(lines, sample, &batch.bytes[offset]);
    offset += sample.size;
    lines += "}}\n";
    ++count;
  }
  if (count > 0) takers.broadcast(std::move(lines), count);
}

}  // namespace flowsieve
