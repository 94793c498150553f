#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "models/chain/chain.h"
#include "models/chain/model_file.h"
#include "models/evaluation/evaluation.h"
#include "models/training/candidate_features.h"
#include "models/training/profiles.h"
#include "models/training/split.h"
#include "models/training/stage_specs.h"
#include "models/training/stages.h"
#include "models/training/trainer.h"
#include "models/training/tuning.h"
#include "tests/models/made_up.h"

namespace flowsieve::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::ThrowsMessage;

// `a` and `b` overlap a little, `c` is apart and over UDP, and the second packet says nothing.
Flows three_apps(int flows_of_each, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<double> spread(0, 0.2);
  const auto around = [&](double size) {
    return static_cast<int>(size * std::exp(spread(random))) / 8 * 8;
  };
  Flows flows;
  for (int flow = 0; flow < flows_of_each; ++flow) {
    flows.add("a", flow_of({around(200), -100}), {}, 500'000);
    flows.add("b", flow_of({around(450), -100}), {}, 900);
    flows.add("c", flow_of({around(60), -100}, Protocol::kUdp), {}, 900);
  }
  return flows;
}

class EitherKernel : public testing::TestWithParam<Kernel> {};

INSTANTIATE_TEST_SUITE_P(Training, EitherKernel, testing::Values(Kernel::kGaussian, Kernel::kMatch),
                         [](const auto& test) {
                           return std::string(kKernels[index_of(test.param)].name);
                         });

TEST_P(EitherKernel, LearnsAndGivesTheSameBytesTwice) {
  const Dataset dataset = three_apps(200).dataset;
  const Model model = train_model(dataset, options_for(GetParam()));
  EXPECT_EQ(write_model(model), write_model(train_model(dataset, options_for(GetParam()))));
  EXPECT_EQ(parse_model(write_model(model), "m"), model);
  const Evaluation evaluation = evaluate_model(model, three_apps(300, 2).dataset);
  EXPECT_GT(evaluation.overall.classes.macro_f1(evaluation.classes), 0.95);
  EXPECT_EQ(find_stage(model, "a")->protocol, Protocol::kTcp);
  EXPECT_EQ(find_stage(model, "c")->protocol, Protocol::kUdp);
}

TEST_P(EitherKernel, TheCertificateCountsWhatTheWholeChainDoes) {
  const Dataset dataset = three_apps(800).dataset;
  TrainOptions options = options_for(GetParam(), {{Rate::kFar, "", 0.05},
                                                  {Rate::kFdr, "a", 0.1},
                                                  {Rate::kFar, "a:b", 0.06},
                                                  {Rate::kFdr, "a:b", 0.08}});
  options.large_flows = {100'000};
  const Model model = train_model(dataset, options);
  const Evaluation evaluation =
      evaluate_model(model, subset(dataset, split_rows(dataset, options).latest));
  std::vector<Evidence> certified = model.certificate->limits;
  certified.push_back(*model.certificate->large_flows);
  ASSERT_EQ(evaluation.limits.size(), 7);
  for (const CheckedLimit& limit : evaluation.limits) {
    const Evidence& evidence = *std::ranges::find(certified, limit.limit, &Evidence::limit);
    EXPECT_EQ(limit.errors(evaluation.overall).events, evidence.errors);
    EXPECT_EQ(limit.errors(evaluation.overall).trials, evidence.flows);
    EXPECT_LE(evidence.bound + evidence.drift_margin, limit.limit.at_most);
    EXPECT_GT(limit.recall(evaluation.overall).rate(), 0.7);
  }
}

TEST_P(EitherKernel, HeldOutFlowsSetThresholdsAndNothingElse) {
  const TrainOptions options = options_for(GetParam(), {{Rate::kFar, "", 0.05}});
  const Dataset dataset = three_apps(400).dataset;
  Dataset changed = dataset;
  const Dataset others = three_apps(400, 2).dataset;
  // The match solver visits flows in the order in which each kind first occurs, held out or not.
  const Split split = split_rows(dataset, options);
  for (const Row row : GetParam() == Kernel::kMatch ? split.latest : split.held_out)
    changed.windows[row] = others.windows[row];
  const auto without_thresholds = [&](const Dataset& flows) {
    Model model = train_model(flows, options);
    for (Stage& stage : model.stages) {
      stage.threshold = 0;
      stage.recall.reset();
    }
    return std::tuple{model.axes, model.stages};
  };
  EXPECT_EQ(without_thresholds(dataset), without_thresholds(changed));
}

TEST(Training, WhatIsFarFromAllTrainingDataIsUnknown) {
  // Most of the space belongs to `wide`, so its bias would fire.
  Flows flows;
  for (int flow = 0; flow < 300; ++flow) {
    flows.add("narrow", flow_of({100 + flow % 3}));
    flows.add("wide", flow_of({flow % 2 == 0 ? 10 + flow % 40 : 300 + 4 * flow}));
  }
  TrainOptions options = options_for(Kernel::kGaussian);
  options.selection = Selection::kSmooth;
  ClassNames names;
  const Chain chain(train_model(flows.dataset, options), names);
  EXPECT_EQ(verdict_of(chain, {700}).class_id, names.find("wide"));
  EXPECT_EQ(verdict_of(chain, {-5000}).class_id, ClassId::kUnknown);
}

TEST(Training, GivesAStageTheFeaturesNamedForIt) {
  const Flows flows = three_apps(200);
  TrainOptions options = options_for(Kernel::kGaussian);
  options.stage_axes = {parse_stage_axes("b = client_bytes*2, turns")};
  const Model model = train_model(flows.dataset, options);
  EXPECT_EQ(find_stage(model, "b")->gaussian.value_or(SupportVectors{}).axes,
            (std::vector<Axis>{{"client_bytes", Scaling::kLog, 2}, {"turns"}}));
  EXPECT_THAT(model.axes, Not(Contains(testing::Field(&Axis::feature, "client_bytes"))));
  const Evaluation evaluation = evaluate_model(model, three_apps(200, 2).dataset);
  EXPECT_GT(evaluation.overall.classes.macro_f1(evaluation.classes), 0.95);
}

TEST(Training, BeginsTheChainWithTheClassesAskedFor) {
  TrainOptions options = options_for(Kernel::kMatch);
  for (const auto& first : {std::vector<std::string>{"c", "b"}, {"b", "a"}}) {
    options.first = first;
    const Model model = train_model(three_apps(50).dataset, options);
    EXPECT_THAT(first, ElementsAre(model.stages[0].name, model.stages[1].name));
  }
}

TEST(Training, SaysWhatIsWrongWithAStagesFeatures) {
  const auto expect_refused = [](const std::string& text, const std::string& about,
                                 Kernel kernel = Kernel::kGaussian) {
    const auto train = [&] {
      TrainOptions options = options_for(kernel);
      options.stage_axes = {parse_stage_axes("a=data1"), parse_stage_axes(text)};
      train_model(three_apps(20).dataset, options);
    };
    EXPECT_THAT(train, ThrowsMessage<BadRequest>(HasSubstr(about)));
  };
  expect_refused("data1", "needs a class and its features");
  expect_refused("b=", "needs a class and its features");
  expect_refused("b=dest_port", "'dest_port' is no feature");
  expect_refused("b=client_fins", "no feature of a `data` window of 2");
  expect_refused("b=data1*0", "needs a weight");
  expect_refused("b=data1,data1*2", "data1 twice");
  expect_refused("z=data1", "'z', which is no class");
  expect_refused("a=data2", "'a' twice");
  expect_refused("b=data1", "Gaussian kernel", Kernel::kMatch);
}

TEST(Training, SelectsAxesThatTellNeighbouringSizesApart) {
  Flows flows;
  for (int flow = 0; flow < 600; ++flow)
    flows.add(flow % 2 == 0 ? "even" : "odd", flow_of({500 + flow % 20, -100}));
  const Model model = train_model(flows.dataset, options_for(Kernel::kGaussian));
  EXPECT_THAT(features_read(model), ElementsAre("data1"));
  const Evaluation evaluation = evaluate_model(model, flows.dataset);
  EXPECT_EQ(evaluation.overall.classes.macro_f1(evaluation.classes), 1);
}

TEST(Training, ChoosesTheKernelThatDoesClearlyBetter) {
  const auto kernel_for = [](auto label_of, int sizes) {
    std::mt19937 random(1);
    Flows flows;
    for (int flow = 0; flow < 400; ++flow) {
      const int size = 100 + static_cast<int>(random() % sizes);
      flows.add(label_of(size) ? "a" : "b", flow_of({size, -100}));
    }
    const TrainOptions options{.features = {"data1"}, .selection = Selection::kSmooth};
    return train_model(flows.dataset, options).kernel;
  };
  // No size comes twice, or each has a class of its own.
  EXPECT_EQ(kernel_for([](int size) { return size < 30'000; }, 60'000), Kernel::kGaussian);
  EXPECT_EQ(kernel_for([](int size) { return size % 2 == 0; }, 20), Kernel::kMatch);
}

TEST(Training, SaysHowManyMoreFlowsALimitNeedsAndIsRight) {
  // 299 held-out flows prove 1% at 95%, and 40% are held out.
  const TrainOptions options = options_for(Kernel::kMatch, {{Rate::kFar, "a:c", 0.01}});
  EXPECT_THAT(
      [&] { train_model(three_apps(100).dataset, options); },
      ThrowsMessage<TooFewFlows>(HasSubstr("FAR(a → c) ≤ 1% needs at least 648 more flows of a")));
  EXPECT_THROW(train_model(three_apps(747).dataset, options), TooFewFlows);
  EXPECT_TRUE(find_stage(train_model(three_apps(748).dataset, options), "c")->enabled);
}

TEST(Training, DisablesAClassThatHasNoSafeThreshold) {
  Flows flows;
  for (int flow = 0; flow < 500; ++flow) {
    for (const char* twin : {"a", "b"}) flows.add(twin, flow_of({100}));
    flows.add("c", flow_of({900}));
  }
  const Model model =
      train_model(flows.dataset, options_for(Kernel::kMatch, {{Rate::kFdr, "", 0.1}}));
  EXPECT_FALSE(find_stage(model, "a")->enabled);
  EXPECT_TRUE(find_stage(model, "c")->enabled);
}

TEST(Training, TakesNoBurstOfFlowsThatCanNeverFireForABurstOfErrors) {
  Flows flows;
  for (int flow = 0; flow < 6000; ++flow) {
    const bool burst = flow % 1200 >= 1080;
    if (flow % 10 == 0) flows.add("tick", flow_of({48, -48}, Protocol::kUdp));
    flows.add("unknown", flow_of({1200, -1200}, burst ? Protocol::kUdp : Protocol::kTcp));
  }
  const Model model =
      train_model(flows.dataset, options_for(Kernel::kGaussian, {{Rate::kFar, "", 0.01}}));
  EXPECT_TRUE(model.stages.at(0).enabled);
}

TEST(Training, CopesWithClassesOfOneFlowAndNeverMakesUnknownAClass) {
  Flows flows;
  for (const char* label : {"a", "b", "unknown"}) flows.add(label, flow_of({50 * label[0] - 4800}));
  for (const auto& kernel : kKernels) {
    const Model model = train_model(flows.dataset, options_for(kernel.value));
    EXPECT_EQ(parse_model(write_model(model), "m").stages.size(), 2);
    EXPECT_EQ(model.stages[0].full_window_share, 0);
  }
}

TEST(Split, HoldsOutTheLatestOfEachLabelOrElseASeededShare) {
  Flows flows;
  for (int flow = 0; flow < 10; ++flow)
    flows.add(flow < 5 ? "a" : "b", flow_of({9 + flow}), Time{std::chrono::hours(10 - flow)});
  TrainOptions options = options_for(Kernel::kMatch, {{Rate::kFar, "", 0.5}});
  EXPECT_THAT(split_rows(flows.dataset, options).latest, ElementsAre(6, 5, 1, 0));

  flows.dataset.starts[4] = kNoStart;
  EXPECT_THAT(split_rows(flows.dataset, options).latest, ElementsAre(6, 5, 1, 0));

  std::ranges::fill(flows.dataset.starts, kNoStart);
  const Split split = split_rows(flows.dataset, options);
  EXPECT_EQ(split.kind, SplitKind::kStratified);
  EXPECT_THAT(count_labels(flows.dataset, split.held_out), ElementsAre(0, 2, 2));
  ++options.seed;
  EXPECT_NE(split_rows(flows.dataset, options).held_out, split.held_out);
}

RC_GTEST_PROP(Split, PartsEveryRowOnceKeepsCopiesTogetherAndWeighsTheSampleAsTheWhole,
              (unsigned seed, bool timed)) {
  std::mt19937 random(seed);
  const unsigned clients = 1 + random() % 80;
  Dataset dataset;
  for (int flow = 0; flow < 600; ++flow) {
    FlowRow row{.observation = flow_of({1 + flow}),
                .label = random() % 3 == 0 ? "a" : "b",
                .client = std::to_string(random() % 4 == 0 ? 0 : random() % clients)};
    if (timed) row.start = Time{std::chrono::seconds(random() % 100'000)};
    add_flow(dataset, row);
    add_flow(dataset, row);
  }
  const Split split = split_rows(dataset, options_for(Kernel::kMatch, {{Rate::kFar, "", 0.5}}));
  std::vector<int> parts(dataset.size());
  double weight = 0;
  for (const Row row : split.training) parts[row] += 1;
  for (const Row row : split.held_out) {
    parts[row] += 2;
    weight += split.weights[row];
  }
  for (Row row = 0; row < dataset.size(); ++row) {
    RC_ASSERT(parts[row] == 1 || parts[row] == 2);
    RC_ASSERT(parts[row] == parts[row ^ 1]);
  }
  if (timed) RC_ASSERT(std::abs(weight - static_cast<double>(dataset.size())) < 0.01);
}

TEST(Split, NeverCertifiesOnAGivenCopyOfATrainingFlow) {
  Flows flows;
  for (const int hour : {1, 2, 3, 4, 2, 5, 6})
    flows.add("a", flow_of({9}), Time{std::chrono::hours(hour)});
  TrainOptions options = options_for(Kernel::kMatch, {{Rate::kFar, "", 0.5}});
  options.given_held_out = 3;
  EXPECT_THAT(split_rows(flows.dataset, options).held_out, ElementsAre(5, 6));
}

TEST(Split, TakesTheRowsGivenForTuningAndCertifying) {
  Flows flows;
  for (int flow = 0; flow < 6; ++flow)
    flows.add("a", flow_of({9}), Time{std::chrono::hours(9 - flow)});
  TrainOptions options = options_for(Kernel::kMatch, {{Rate::kFar, "", 0.5}});
  options.given_tuning = 1;
  options.given_held_out = 2;
  const Split split = split_rows(flows.dataset, options);
  EXPECT_THAT(split.fitting, ElementsAre(2, 1, 0));
  EXPECT_THAT(split.tuning, ElementsAre(3));
  EXPECT_THAT(split.held_out, ElementsAre(5, 4));
  options.limits.clear();
  EXPECT_THROW(split_rows(flows.dataset, options), BadRequest);
}

TEST(Training, KeepsALimitOverFullWindowsUnlessToldNotTo) {
  // The look-alikes of `a` are 1% of the other flows, but 10% of those that fill their window.
  Flows flows;
  for (int flow = 0; flow < 10'000; ++flow) {
    if (flow % 5 == 0) flows.add("a", flow_of({flow % 10 == 0 ? 200 : 900, -100}));
    flows.add("b", flow % 10 > 0 ? flow_of({30}) : flow_of({flow % 100 == 0 ? 200 : 30, -100}));
  }
  TrainOptions options = options_for(Kernel::kMatch, {{Rate::kFar, "a", 0.05}});
  const auto errors = [&] {
    return train_model(flows.dataset, options)
        .certificate.value_or(Certificate{})
        .limits.at(0)
        .errors;
  };
  EXPECT_EQ(errors(), 0);
  options.full_windows = false;
  EXPECT_GT(errors(), 0);
}

TEST(Thinning, KeepsTheSquareRootOfRepeats) {
  Flows flows;
  for (int flow = 0; flow < 11; ++flow) flows.add("a", flow_of({flow < 10 ? 1 : 2}));
  const Profiles profiles = find_profiles(flows.dataset, std::array{std::string("data1")});
  EXPECT_THAT(thinned(profiles, profiles.of(all_rows(flows.dataset))), ElementsAre(0, 0, 0, 0, 1));
}

TEST(Tuning, EachKindOfLimitPicksItsOwnThreshold) {
  // From strict to loose: 50 hits, 2 false alarms, 30 hits, 28 false alarms, 20 hits, the rest.
  const ClassId label{1};
  std::vector<Trial> trials;
  Level level = kNaturalLevel;
  for (const int count : {50, 2, 30, 28, 20, 970}) {
    trials.insert(trials.end(), count, {level % 2 == 0 ? label : ClassId::kUnknown, level});
    ++level;
  }
  const auto chosen = [&](Rate rate, double at_most) {
    return best_threshold({label, {{rate, label, {}, at_most}}}, trials, kNever - 1).level -
           kNaturalLevel;
  };
  EXPECT_EQ(chosen(Rate::kFar, 0.001), 0);
  EXPECT_EQ(chosen(Rate::kFar, 0.002), 2);
  EXPECT_EQ(chosen(Rate::kFar, 0.029), 4) << "a slight excess is worth 20 hits";
  EXPECT_EQ(chosen(Rate::kFdr, 0.02), 0);
  EXPECT_EQ(chosen(Rate::kFdr, 0.5), 2) << "the last 20 hits cost 28 mistakes";
}

TEST(Order, PutsFirstTheStageThatHasMoreToLose) {
  Matrix<double> gains(3, 3);
  gains[2][1] = 3;
  gains[1][2] = 1;
  gains[1][0] = 2;
  EXPECT_THAT(best_order(gains), ElementsAre(2, 1, 0));
}

TEST(Limits, OneThatNamesAClassReplacesTheGeneralOne) {
  const auto specs = stage_specs(three_apps(1).dataset,
                                 options_for(Kernel::kMatch, {parse_limit(Rate::kFar, "0.4%"),
                                                              parse_limit(Rate::kFar, "b=0,7 %")}));
  ASSERT_EQ(specs[1].constraints.size(), 1);
  EXPECT_EQ(specs[0].constraints[0].at_most, 0.004);
  EXPECT_EQ(specs[1].constraints[0].at_most, 0.007);
  for (const char* text : {"0.4", "0%", "100%", "a=", "=1%", "nan%"})
    EXPECT_THROW(parse_limit(Rate::kFar, text), BadRequest) << text;
}

TEST(CandidateFeatures, AllNeedsNoColumnThatATableMayLack) {
  const auto all = candidate_features(std::array{std::string("all")}, {}, Kernel::kGaussian);
  EXPECT_THAT(all, testing::AllOf(Contains("growth"), Not(Contains("over_udp"))));
}

TEST(CandidateFeatures, OffersThePublishedFiveButLeavesOutHostAndPathByDefault) {
  const auto features = [](const std::string& word) {
    return candidate_features({&word, 1}, {}, Kernel::kGaussian);
  };
  EXPECT_THAT(features("published"),
              ElementsAre("client_bytes", "client_fins", "window_scale", "client_truncated_bytes",
                          "server_truncated_packets"));
  EXPECT_THAT(features("all"), IsSupersetOf(features("published")));
  EXPECT_THAT(features("default"), Not(Contains(testing::AnyOf("window_scale", "packet4"))));
  EXPECT_THROW(check_feature_words(std::array{std::string("dest_port")}, {}), BadRequest);
}

}  // namespace
}  // namespace flowsieve::test
