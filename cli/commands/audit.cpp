#include <csignal>

#include <fmt/format.h>
#include <fnmatch.h>
#include <nettle/base64.h>
#include <nlohmann/json.hpp>
#include <sys/prctl.h>

#include "cli/audit/rotating_table.h"
#include "cli/audit/sample_labeller.h"
#include "cli/commands/commands.h"
#include "cli/ctl/client.h"
#include "cli/reports/progress.h"
#include "io/capture/overwrite_check.h"
#include "io/events/community_id.h"
#include "io/events/protocol.h"
#include "io/system/capabilities.h"
#include "io/system/loose_name.h"
#include "io/system/posix.h"
#include "io/system/printable.h"

namespace flowsieve {
namespace {

struct AuditArguments {
  std::string socket = kDefaultAuditSocket;
  std::string folder = "audit";
  std::uint32_t most_mebibytes = 256;
  std::vector<std::string> classes;  // empty for all that libndpi can tell
};

constexpr std::size_t kReportsAtOnce = 256;
constexpr std::size_t kRowBytesAtOnce = 32 << 10;
constexpr std::uint64_t kManyLostLabels = 20;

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

// Every flow that the model gives such a class would count as an error.
void warn_of_classes_beyond_libndpi(const std::vector<std::string>& classes) {
  if (classes.empty()) return;
  const std::set<std::string> known = dpi_classes();
  for (const std::string& name : classes) {
    if (std::ranges::count(known, loose_name(name), loose_name) > 0) continue;
    warn(
        fmt::format("libndpi has no dissector for {}, so the audit may well suspend it; leave it "
                    "out of --classes",
                    name));
  }
}

class Auditor {
 public:
  Auditor(const AuditArguments& arguments, const std::string& socket)
      : learning_classes_(arguments.classes.empty()),
        known_(learning_classes_ ? dpi_classes()
                                 : std::set(arguments.classes.begin(), arguments.classes.end())),
        daemon_(socket),
        table_(arguments.folder, std::uint64_t{arguments.most_mebibytes} << 20,
               flow_table_header()) {}

  void take(const RpcValue& sample) {
    const std::uint64_t id = sample.at("flow_id");
    if (!sample.contains("frame"))
      return labeller_.end(id, {sample.at("packets"), sample.at("bytes")});
    const std::vector<std::uint8_t> bytes = decode_base64(sample["frame"]);
    const Frame frame{bytes, Time(Duration(sample.at("time").get<std::int64_t>())),
                      Instant(Duration(sample.at("clock").get<std::int64_t>())),
                      sample.at("length"), sample.at("link")};
    labeller_.see(id, sample.at("packets"), frame);
  }

  bool full() const { return reports_.size() >= kReportsAtOnce || rows_.size() >= kRowBytesAtOnce; }

  void flush() {
    write_rows();
    if (!reports_.empty()) send_reports();
    const LabelLosses losses = labeller_.losses();
    const bool many = losses.cut >= kManyLostLabels && losses.cut >= losses.flows / 20;
    if (many && !std::exchange(told_of_losses_, true)) warn(losses.describe());
  }

  // A daemon that is stopping takes no reports, but the rows of its last flows must still be
  // written.
  void send_reports() {
    try {
      tell_what_is_checked(
          daemon_.call("feedback", {{"reports", std::exchange(reports_, {})}, {"knows", known_}}));
    } catch (const DaemonGone&) {  // NOLINT(bugprone-empty-catch): the samples will end too
    }
  }

  void sum_up() const {
    if (const std::string losses = labeller_.losses().describe(); !losses.empty()) warn(losses);
    fmt::print(stderr, "The daemon has stopped; {} flows were labelled\n", labelled_);
  }

 private:
  using Names = std::vector<std::string>;

  void report(std::uint64_t id, const Flow& flow, std::string_view label) {
    ++labelled_;
    if (learning_classes_) known_.emplace(label);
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

  // At the start, and when another model changes it.
  void tell_what_is_checked(const RpcValue& answer) {
    const std::pair limits(answer.value("checked", Names()), answer.value("unchecked", Names()));
    if (std::exchange(told_of_limits_, limits) == limits) return;
    const auto& [checked, unchecked] = limits;
    if (!checked.empty())
      fmt::print(stderr, "Checking the limits on {}\n",
                 printable(fmt::to_string(fmt::join(checked, ", "))));
    if (!unchecked.empty()) {
      warn(fmt::format("{}: {} {}; send feedback from a source that knows them",
                       checked.empty() ? "no limit of the model is being checked"
                                       : "some limits are not being checked",
                       learning_classes_ ? "libndpi cannot recognise" : "--classes leaves out",
                       fmt::join(unchecked, ", ")));
    } else if (checked.empty()) {
      warn("the model has no limits to check; the audit only keeps its flow table");
    }
  }

  const bool learning_classes_;
  std::set<std::string> known_;
  ControlClient daemon_;
  RotatingTable table_;
  std::vector<RpcValue> reports_;
  std::string rows_;
  std::optional<std::pair<Names, Names>> told_of_limits_;
  bool told_of_losses_ = false;
  bool writing_ = true;
  std::uint64_t labelled_ = 0;
  SampleLabeller labeller_{std::bind_front(&Auditor::report, this),
                           [this](std::string_view row) { rows_ += row; }};
};

// Returns when the daemon stops.
void audit(const AuditArguments& arguments) {
  refuse_captures_as_table(arguments.folder);
  warn_of_classes_beyond_libndpi(arguments.classes);

  // Payload must not reach the disk in a core dump either.
  checked(prctl(PR_SET_DUMPABLE, 0), "cannot forbid core dumps");
  std::signal(SIGXFSZ, SIG_IGN);

  // Asked on the control socket, the daemon only names its audit socket.
  const std::string socket =
      ControlClient(arguments.socket).call("samples").value("socket", arguments.socket);
  Auditor auditor(arguments, socket);
  ControlClient samples(socket);
  drop_thread_capabilities();
  samples.call("samples");
  if (geteuid() == 0) warn("this parses payload from the network; run it as a user of its own");
  fmt::print(stderr, "Auditing {}; the flow table is in {}\n", printable(socket),
             printable(arguments.folder));
  auditor.send_reports();  // none yet, but the answer says which limits they will check

  while (const std::optional<std::string_view> sample = samples.next_event()) {
    auditor.take(RpcValue::parse(*sample));
    if (!samples.has_line() || auditor.full()) auditor.flush();
  }
  auditor.sum_up();
}

}  // namespace

void add_audit(CLI::App& app) {
  const auto [command, arguments] =
      add_command(app, "audit", "Label a daemon's sampled flows by libndpi, and tell it", audit);
  command.add_option("--socket", arguments.socket, "The daemon's audit socket")
      ->type_name("PATH")
      ->capture_default_str();
  command.add_option("-o,--output", arguments.folder, "Keep a flow table to train on here")
      ->type_name("FOLDER")
      ->capture_default_str();
  command.add_option("--keep", arguments.most_mebibytes, "The table's greatest size")
      ->type_name("MIB")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->capture_default_str();
  command
      .add_option("--classes", arguments.classes, "Judge these only, not all that libndpi knows")
      ->delimiter(',')
      ->type_name("A,B,...");
}

}  // namespace flowsieve
