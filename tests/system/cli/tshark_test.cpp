// Wireshark is the independent reference for which packets make a flow, and for Community IDs.

#include <map>
#include <set>

#include <gmock/gmock.h>

#include "tests/support/process.h"

namespace flowsieve::test {
namespace {

// All that went between one pair of endpoints.
struct Tuple {
  std::size_t packets = 0;
  std::size_t most_extra = 0;  // packets that its TCP frames over 1,500 bytes may stand for
  std::set<std::string> flows;
  double last_time = 0;
  std::size_t long_pauses = 0;  // tshark has no idle timeout
};

using Tuples = std::map<std::string, Tuple>;  // by Community ID

std::ostream& operator<<(std::ostream& out, const Tuples& tuples) {
  std::size_t packets = 0;
  std::size_t flows = 0;
  for (const auto& [id, tuple] : tuples) {
    packets += tuple.packets;
    flows += tuple.flows.size();
  }
  return out << packets << " packets, " << tuples.size() << " tuples, " << flows << " flows";
}

class Comparison {
 public:
  explicit Comparison(const std::string& set) : merged_(folder_.path("merged.pcapng")) {
    std::set<std::string> files;
    for (const auto& entry :
         std::filesystem::recursive_directory_iterator(data_path("captures/" + set))) {
      // Both programs find this one damaged after its eighth packet.
      if (entry.is_regular_file() && entry.path().filename() != "imap.cap")
        files.insert(entry.path());
    }
    Command merge{"mergecap", "-w", merged_};
    merge.insert(merge.end(), files.begin(), files.end());
    EXPECT_EQ(run(merge).status, 0);
    ask_tshark();
    ask_flowsieve();
    std::cout << set << ": tshark " << theirs << "; flowsieve " << ours << '\n';
  }

  // tshark's view of the tuples whose packets flowsieve counts differently, or does not report.
  std::set<std::string> disputed_protocols() {
    std::set<std::string> disputed;
    for (const auto& [id, tuple] : theirs) {
      if (!agree_on(id)) disputed.insert(protocols_[id]);
    }
    return disputed;
  }

  bool agree_on(const std::string& id) const {
    const Tuple& tuple = theirs.at(id);
    return ours.contains(id) && ours.at(id).packets >= tuple.packets &&
           ours.at(id).packets <= tuple.packets + tuple.most_extra;
  }

  Tuples theirs;
  Tuples ours;

 private:
  void ask_tshark() {
    const Finished tshark = run({"tshark",
                                 "-n",
                                 "-r",
                                 merged_,
                                 "--enable-protocol",
                                 "communityid",
                                 "-oip.defragment:FALSE",
                                 "-oipv6.defragment:FALSE",
                                 "-otcp.desegment_tcp_streams:FALSE",
                                 "-Y(tcp || udp) && !icmp && !icmpv6",
                                 "-Tfields",
                                 "-Eoccurrence=l",
                                 "-ecommunityid",
                                 "-etcp.stream",
                                 "-eudp.stream",
                                 "-eframe.protocols",
                                 "-eframe.time_epoch",
                                 "-etcp.len",
                                 "-etcp.hdr_len",
                                 "-eipv6.plen"});
    for (const std::string& line : lines_of(tshark.out)) {
      const auto cells = split(line, '\t');
      Tuple& tuple = theirs[cells[0]];
      const double time = std::stod(cells[4]);
      tuple.long_pauses += tuple.packets++ > 0 && time - tuple.last_time > 60;
      tuple.last_time = time;
      if (!cells[5].empty() &&
          std::stoul(cells[5]) + std::stoul(cells[6]) > (cells[7].empty() ? 1480 : 1460))
        tuple.most_extra += std::stoul(cells[5]) / 1200;
      tuple.flows.insert(cells[1].empty() ? cells[2] : cells[1]);
      protocols_[cells[0]] = cells[3];
    }
    EXPECT_FALSE(theirs.empty()) << tshark.err;
  }

  void ask_flowsieve() {
    const Finished extract = run_flowsieve({"extract", merged_});
    EXPECT_EQ(extract.status, 0) << extract.err;
    for (const auto& row : csv_rows(extract.out)) {
      Tuple& tuple = ours[row.at("community_id")];
      tuple.packets += std::stoul(row.at("packets"));
      tuple.flows.insert(std::to_string(tuple.flows.size()));
    }
  }

  TempDir folder_;
  std::string merged_;
  std::map<std::string, std::string> protocols_;
};

TEST(Tshark, CountsTheSamePacketsBetweenTheSameEndpoints) {
  SKIP_WITHOUT_DATA();
  for (const std::string set : {"android", "iot", "post-quantum"}) {
    Comparison comparison(set);
    EXPECT_THAT(comparison.disputed_protocols(), testing::IsEmpty()) << set;
    EXPECT_EQ(comparison.ours.size(), comparison.theirs.size()) << set;
    for (const auto& [id, tuple] : comparison.theirs) {
      EXPECT_LE(comparison.ours[id].flows.size(), tuple.flows.size() + tuple.long_pauses) << id;
    }
  }
}

TEST(Tshark, DiffersOnlyInTunnelsWithoutAFlowAndInTinyFragments) {
  SKIP_WITHOUT_DATA();
  const auto explained = testing::ContainsRegex("teredo|capwap|sflow|vxlan.*arp|gtp.*esp");
  for (const std::string set : {"mercury", "ndpi"}) {
    EXPECT_THAT(Comparison(set).disputed_protocols(), testing::Each(explained)) << set;
  }
  const Comparison fragments("peafowl");
  const auto differs = [&](const auto& entry) { return !fragments.agree_on(entry.first); };
  EXPECT_EQ(std::ranges::count_if(fragments.theirs, differs), 1);
}

}  // namespace
}  // namespace flowsieve::test
