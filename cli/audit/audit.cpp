#include "cli/audit/audit.h"

#include <csignal>

#include <fmt/core.h>
#include <fnmatch.h>
#include <nettle/base64.h>
#include <nlohmann/json.hpp>
#include <sys/prctl.h>

#include "cli/audit/inspector.h"
#include "cli/audit/rotating_table.h"
#include "cli/ctl/ctl_client.h"
#include "cli/labels/extract.h"
#include "cli/reports/progress.h"
#include "io/capture/overwrite_check.h"
#include "io/events/community_id.h"
#include "io/system/capabilities.h"
#include "io/system/printable.h"

namespace flowsieve {
namespace {

constexpr std::size_t kReportsAtOnce = 256;
constexpr std::size_t kRowBytesAtOnce = 32 << 10;

std::vector<std::uint8_t> decode_base64(const std::string& text) {
  std::vector<std::uint8_t> bytes(BASE64_DECODE_LENGTH(text.size()));
  base64_decode_ctx decoder{};
  base64_decode_init(&decoder);
  std::size_t size = 0;
  base64_decode_update(&decoder, &size, bytes.data(), text.size(), text.data());
  bytes.resize(size);
  return bytes;
}

// The table makes room by deleting its oldest files, which it knows by name alone.
void refuse_captures_as_table(const std::string& folder) {
  refuse_overwrite(folder, {});
  std::error_code left_to_the_table;
  for (const auto& entry : std::filesystem::directory_iterator(folder, left_to_the_table)) {
    if (fnmatch("audit-*.csv", entry.path().filename().c_str(), 0) == 0)
      refuse_overwrite(entry.path(), {});
  }
}

class Auditor {
 public:
  Auditor(const AuditOptions& options, const std::string& socket)
      : learning_classes_(options.classes.empty()),
        known_(learning_classes_ ? dpi_classes()
                                 : std::set(options.classes.begin(), options.classes.end())),
        daemon_(socket),
        table_(options.folder, std::uint64_t{options.most_mebibytes} << 20, flow_table_header()) {}

  void take(const RpcValue& sample) {
    const std::uint64_t id = sample.at("flow_id");
    if (!sample.contains("frame"))
      return inspector_.end(id, {sample.at("packets"), sample.at("bytes")});
    const std::vector<std::uint8_t> bytes = decode_base64(sample["frame"]);
    const Frame frame{bytes, Time(Duration(sample.at("time").get<std::int64_t>())),
                      Instant(Duration(sample.at("clock").get<std::int64_t>())),
                      sample.at("length"), sample.at("link")};
    inspector_.see(id, sample.at("packets"), frame, sample.at("direction"));
  }

  bool full() const { return reports_.size() >= kReportsAtOnce || rows_.size() >= kRowBytesAtOnce; }

  void flush() {
    write_rows();
    send_reports();
  }

  std::uint64_t labelled() const { return labelled_; }

 private:
  void report(std::uint64_t id, const Flow& flow, const std::string& label) {
    ++labelled_;
    if (learning_classes_) known_.insert(label);
    reports_.push_back(
        {{"community_id", CommunityId(flow.key).view()}, {"flow_id", id}, {"class", label}});
  }

  // A full disk must not end the feedback.
  void write_rows() {
    if (rows_.empty()) return;
    try {
      table_.append(std::exchange(rows_, {}));
      writing_ = true;
    } catch (const std::system_error& failure) {
      if (std::exchange(writing_, false)) warn(std::string(failure.what()) + "; rows are lost");
    }
  }

  // Nor must a daemon that is stopping cost the rows of its last flows.
  void send_reports() {
    if (reports_.empty()) return;
    try {
      daemon_.call("feedback", {{"reports", std::exchange(reports_, {})}, {"knows", known_}});
    } catch (const DaemonGone&) {  // NOLINT(bugprone-empty-catch): the samples will end too
    }
  }

  const bool learning_classes_;
  std::set<std::string> known_;
  ControlClient daemon_;
  RotatingTable table_;
  std::vector<RpcValue> reports_;
  std::string rows_;
  bool writing_ = true;
  std::uint64_t labelled_ = 0;
  Inspector inspector_{std::bind_front(&Auditor::report, this),
                       [this](std::string_view row) { rows_ += row; }};
};

}  // namespace

void audit(const AuditOptions& options) {
  refuse_captures_as_table(options.folder);

  // Payload must not reach the disk in a core dump either.
  checked(prctl(PR_SET_DUMPABLE, 0), "cannot forbid core dumps");
  std::signal(SIGXFSZ, SIG_IGN);

  // The control socket only tells the way to the audit's.
  const std::string socket =
      ControlClient(options.socket).call("samples").value("socket", options.socket);
  Auditor auditor(options, socket);
  ControlClient samples(socket);
  drop_thread_capabilities();
  samples.call("samples");
  if (geteuid() == 0) warn("this parses payload from the network; run it as a user of its own");
  fmt::print(stderr, "Auditing {}; the flow table is in {}\n", printable(socket),
             printable(options.folder));

  while (const std::optional<std::string_view> sample = samples.next_event()) {
    auditor.take(RpcValue::parse(*sample));
    if (!samples.has_line() || auditor.full()) auditor.flush();
  }
  fmt::print(stderr, "The daemon has stopped; {} flows were labelled\n", auditor.labelled());
}

}  // namespace flowsieve
