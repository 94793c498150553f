// Training with several looks, on a made-up network that needs each of them.
#include <gmock/gmock.h>

#include "models/chain/model_file.h"
#include "models/evaluation/evaluation.h"
#include "models/training/split.h"
#include "models/training/trainer.h"
#include "tests/models/made_up.h"

namespace flowsieve::test {
namespace {

class MixedNetwork {
 public:
  explicit MixedNetwork(unsigned seed) : random_(seed) { dataset.window = {WindowKind::kData, 16}; }

  // `early` is known by its first packet. `late` opens as other flows do, and shows in its seventh.
  void add_tcp() {
    const auto add = [&](const char* label, int first, int seventh) {
      const int size = around(first);
      add_row(label, flow_of({size, -100, 100, -100, 100, -100, around(seventh), -100}), {});
    };
    add("early", 200, 900);
    add("late", 700, 300);
    add("unknown", 700, 900);
    add("unknown", 700, 900);
  }

  // A call opens as `stun` does, and has its media from the fortieth datagram on.
  void add_call() {
    add_udp("rtp", 96, [&](int at) { return at < 40 ? check(at) : std::pair{around(160), 20}; });
    add_udp("stun", 4, check);
    add_udp("stun", 20, check);
  }

  // Half of the flows of `peer` open as the middle of any transfer looks.
  void add_transfer(int from = 0) {
    add_udp("transfer", 96, [&](int at) {
      return std::pair{from + at < 2 ? 500 : full_or_ack(from + at),
                       static_cast<int>(random_() % 3)};
    });
  }
  void add_peers() {
    add_udp("peer", 6, [](int at) { return std::pair{full_or_ack(at), 1}; });
    add_udp("peer", 6, [](int /*at*/) { return std::pair{20, 1}; });
  }

  Dataset dataset;

 private:
  static std::pair<int, int> check(int at) { return {at % 2 == 0 ? 100 : -64, 150}; }
  static int full_or_ack(int at) { return at % 3 == 2 ? -40 : 1200; }

  int around(int size) {
    return static_cast<int>(size * std::lognormal_distribution(0.0, 0.25)(random_)) / 32 * 32;
  }

  void add_udp(const char* label, int length, auto size_and_gap_at) {
    std::vector<int> sizes;
    std::vector<Datagram> datagrams;
    for (int at = 0; at < length; ++at) {
      const auto [size, gap] = size_and_gap_at(at);
      if (at < 16) sizes.push_back(size);
      datagrams.push_back(Datagram{static_cast<std::uint16_t>(std::abs(size)),
                                   static_cast<std::uint16_t>(gap),
                                   size < 0 ? Direction::kToClient : Direction::kToServer});
    }
    add_row(label, flow_of(sizes, Protocol::kUdp), datagrams);
  }

  void add_row(const char* label, const Observation& window, std::span<const Datagram> datagrams) {
    add_flow(dataset, {.observation = window,
                       .datagrams = datagrams,
                       .has_protocol = true,
                       .label = label,
                       .start = Time{std::chrono::minutes(dataset.size())},
                       .bytes = window.sizes[0] < 400 ? 500'000 : 900});
  }

  std::mt19937 random_;
};

Dataset mixed_flows(int rounds, unsigned seed) {
  MixedNetwork network(seed);
  for (int round = 0; round < rounds; ++round) {
    network.add_tcp();
    if (round % 4 == 0) network.add_call();
  }
  return std::move(network.dataset);
}

TrainOptions two_looks(Kernel kernel, std::vector<LimitRequest> limits) {
  return {.features = {"data1", "data2", "data3", "data7"},
          .looks = {6, 16},
          .limits = std::move(limits),
          .kernel = kernel,
          .selection = Selection::kSmooth};
}

// The share of a label's flows that get that class, at one look or at any.
double share_named(const Evaluation& evaluation, const Dataset& flows, const char* label,
                   const char* called, Look look = 0) {
  Count named;
  for (Row row = 0; row < flows.size(); ++row) {
    if (flows.labels[row] != flows.names.find(label)) continue;
    const Verdict& verdict = evaluation.verdicts[row];
    ++named.trials;
    named.events +=
        verdict.class_id == evaluation.names.find(called) && (look == 0 || verdict.look == look);
  }
  return named.rate();
}

class Looks : public testing::TestWithParam<std::tuple<Kernel, Rate>> {};

INSTANTIATE_TEST_SUITE_P(Training, Looks,
                         testing::Values(std::tuple{Kernel::kGaussian, Rate::kFar},
                                         std::tuple{Kernel::kMatch, Rate::kFdr}),
                         [](const auto& test) {
                           return std::string(kRates[index_of(std::get<Rate>(test.param))].name);
                         });

TEST_P(Looks, NameEachFlowAsSoonAsTheyCanWithinOneCertificate) {
  const auto [kernel, rate] = GetParam();
  const Dataset dataset = mixed_flows(600, 1);
  TrainOptions options = two_looks(kernel, {{rate, "", rate == Rate::kFar ? 0.02 : 0.15}});
  options.large_flows = {100'000};
  const Model model = train_model(dataset, options);
  EXPECT_EQ(parse_model(write_model(model), "m"), model);

  const Certificate certificate = model.certificate.value_or(Certificate{});
  const Evaluation held_out =
      evaluate_model(model, subset(dataset, split_rows(dataset, options).latest));
  std::uint64_t errors = 0;
  for (const CheckedLimit& limit : held_out.limits) {
    const Evidence evidence =
        limit.on_size ? certificate.large_flows.value_or(Evidence{})
                      : *std::ranges::find(certificate.limits, limit.limit, &Evidence::limit);
    EXPECT_EQ(limit.errors(held_out.overall).events, evidence.errors) << limit.limit.called;
    EXPECT_EQ(limit.errors(held_out.overall).trials, evidence.flows) << limit.limit.called;
    errors += limit.on_size ? 0 : evidence.errors;
  }
  EXPECT_GT(errors, 0) << "or the counts agree for no reason";

  const Dataset fresh = mixed_flows(1500, 2);
  const Evaluation evaluation = evaluate_model(model, fresh);
  for (const CheckedLimit& limit : evaluation.limits)
    EXPECT_LE(limit.errors(evaluation.overall).rate(), limit.limit.at_most) << limit.limit.called;
  EXPECT_GT(share_named(evaluation, fresh, "early", "early", 6), 0.9);
  EXPECT_GT(share_named(evaluation, fresh, "late", "late", 16), 0.6);
  EXPECT_GT(share_named(evaluation, fresh, "rtp", "rtp"), 0.9);
  EXPECT_EQ(share_named(evaluation, fresh, "stun", "stun", 6), 1);
}

TEST(OneLook, LeavesWhatSixPacketsCannotTellAndReadsNoRhythm) {
  TrainOptions options = two_looks(Kernel::kMatch, {{Rate::kFar, "", 0.02}});
  options.looks = {6};
  const Dataset flows = mixed_flows(400, 1);
  const Model model = train_model(flows, options);
  EXPECT_EQ(looks_of(model).size(), 1);
  EXPECT_LT(share_named(evaluate_model(model, flows), flows, "late", "late"), 0.1);
}

Dataset transfers_and_peers() {
  MixedNetwork network(1);
  for (int round = 0; round < 300; ++round) {
    network.add_transfer();
    network.add_peers();
  }
  return std::move(network.dataset);
}

TEST(Cuts, KeepAStageFromNamingFlowsThatAreJoinedMidway) {
  MixedNetwork joined(2);
  joined.add_transfer(/*from=*/30);
  const auto named_peer = [&](const Dataset& flows) {
    const Model model = train_model(flows, two_looks(Kernel::kMatch, {{Rate::kFar, "peer", 0.05}}));
    EXPECT_GE(share_named(evaluate_model(model, flows), flows, "peer", "peer"), 0.5);
    return share_named(evaluate_model(model, joined.dataset), joined.dataset, "transfer", "peer");
  };
  Dataset flows = transfers_and_peers();
  EXPECT_EQ(named_peer(flows), 0);
  for (auto& datagrams : flows.datagrams) datagrams.clear();
  EXPECT_EQ(named_peer(flows), 1) << "with nothing to cut";
}

TEST(Cuts, LeaveAnFdrCertifiableForAClassOfLongFlowsAlone) {
  const Model model = train_model(transfers_and_peers(),
                                  two_looks(Kernel::kGaussian, {{Rate::kFdr, "transfer", 0.1}}));
  EXPECT_GT(find_stage(model, "transfer")->recall.value_or(Recall{}).flows, 0.9);
}

}  // namespace
}  // namespace flowsieve::test
