#include "models/evaluation/description.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "models/chain/model_file.h"
#include "models/evaluation/wording.h"

namespace flowsieve {
namespace {

std::string look_in_words(const Model& model, const LookParts& look) {
  if (reads_rhythm(look.packets))
    return fmt::format("the rhythm of each {} datagrams of a UDP flow's first {}", kStretch,
                       kMaxDatagrams);
  return fmt::format("the first {} packets{}", look.packets,
                     model.window.kind == WindowKind::kData ? " that carry payload" : "");
}

std::string input_of(const Model& model) {
  if (model.table) return "a table's rows, by these questions. The daemon cannot use this model";
  std::vector<std::string> looks;
  for (const LookParts& look : looks_of(model)) looks.push_back(look_in_words(model, look));
  return fmt::format("{}: {}", name_of(model.window.kind), fmt::join(looks, ", then "));
}

std::string overview(const Model& model, const Noun& noun) {
  const auto entry = [](std::string_view name, const std::string& text) {
    constexpr std::size_t kColumn = 10;
    return wrap(fmt::format("{:<{}}{}", name, kColumn, text), kColumn);
  };
  const std::string method =
      model.loss == Loss::kHinge
          ? fmt::format("a chain in which each stage is a 2ν-SVM with {} (hinge loss)",
                        kKernels[index_of(model.kernel)].meaning)
          : "a chain in which each stage is a cost-weighted SVM with the match kernel (squared "
            "hinge loss). That is a cousin of the 2ν-SVM, without its ν bounds";
  return entry("Model", model_id(model)) + entry("Method", method) +
         entry(model.table ? "Reads" : "Window", input_of(model)) +
         entry("Features", fmt::to_string(fmt::join(features_read(model), ", "))) +
         entry("Trained", fmt::format("on {} {}, with seed {}", with_commas(model.training_flows),
                                      noun.many, model.seed));
}

std::string size_in_words(const LargeFlowStage& large) {
  return fmt::format("(over {} bytes)", with_commas(large.over_bytes));
}

TextTable::Line stage_line(const std::string& name, const Stage& stage) {
  TextTable::Line line{name, std::string(stage.protocol ? name_of(*stage.protocol) : "any"),
                       with_commas(stage.training_flows), percent(stage.full_window_share),
                       stage.enabled ? fmt::format("{:.3f}", stage.threshold) : "disabled"};
  const auto add = [&](std::size_t size, std::initializer_list<float> settings) {
    line.push_back(with_commas(size));
    for (const float setting : settings) line.push_back(fmt::format("{:.3g}", setting));
  };
  if (const auto& svm = stage.gaussian) {
    add(svm->coefficients.size(), {svm->nu_positive, svm->nu_negative, svm->sigma});
  } else if (const auto& match = stage.match) {
    add(match->tokens.size(), {match->nu_positive.value_or(match->cost_positive),
                               match->nu_negative.value_or(match->cost_negative)});
  }
  return line;
}

TextTable stage_table(const Model& model, const LookParts& look, const Noun& noun) {
  TextTable table{{"Class", "Proto", noun.heading, "Full window", "Threshold"}, 2};
  TextTable::Line more{"Vectors", "ν+", "ν−", "σ"};
  if (look.kernel == Kernel::kMatch) {
    more = model.loss == Loss::kHinge ? TextTable::Line{"Tokens", "ν+", "ν−"}
                                      : TextTable::Line{"Tokens", "C+", "C−"};
  }
  table.header.insert(table.header.end(), more.begin(), more.end());
  for (const Stage* stage : look.stages) {
    const bool of_size = model.large_flows && stage == &model.large_flows->stage;
    const std::string name = stage->name + (stage->turn == Turn::kLast ? " (waits)" : "");
    table.lines.push_back(stage_line(of_size ? size_in_words(*model.large_flows) : name, *stage));
  }
  if (model.table) {  // it has no protocol and no window
    const auto narrow = [](TextTable::Line& line) {
      line.erase(line.begin() + 3);
      line.erase(line.begin() + 1);
    };
    narrow(table.header);
    std::ranges::for_each(table.lines, narrow);
    table.name_columns = 1;
  }
  return table;
}

std::string stage_list(const Model& model, const Noun& noun) {
  std::string text = fmt::format(
      "Stages, in order. The first that fires names the {}; if none does, it is unknown.\n",
      noun.one);
  if (std::ranges::count(model.stages, Turn::kLast, &Stage::turn) > 0)
    text += "One that waits names it only if no later look does.\n";
  const std::vector<LookParts> looks = looks_of(model);
  for (const LookParts& look : looks) {
    if (looks.size() > 1) text += fmt::format("\nOn {}:\n", look_in_words(model, look));
    text += lay_out(stage_table(model, look, noun));
  }
  return text;
}

std::string promise(const Limit& limit, const Noun& noun) {
  const std::string share = percent(limit.at_most);
  if (limit.rate == Rate::kFar) {
    return fmt::format("at most {} of the {} that are {} get called {}", share, noun.many,
                       limit.truly.value_or("not " + limit.called), limit.called);
  }
  return fmt::format("at most {} of the {} called {} are {}", share, noun.many, limit.called,
                     limit.truly.value_or("something else"));
}

// For a line that has already named the class.
std::string short_promise(const Limit& limit, const Noun& noun) {
  const std::string share = percent(limit.at_most);
  if (limit.rate == Rate::kFar)
    return fmt::format("at most {} of {} {} get this name", share, limit.truly.value_or("other"),
                       noun.many);
  return fmt::format("at most {} of its verdicts are {}", share, limit.truly.value_or("wrong"));
}

std::string headline(const Model& model) {
  const auto on = std::ranges::count(model.stages, true, &Stage::enabled);
  const std::string classes =
      fmt::format("Classes: {} on, {} disabled.", on, std::ssize(model.stages) - on);
  if (on == 0 || !model.certificate || model.certificate->rule != Rule::kCertified)
    return classes + " No limit is certified.";
  return fmt::format("{} Their limits are certified with {} confidence.", classes,
                     percent(model.certificate->confidence));
}

void add_class(TextTable& table, const std::string& name, const Stage& stage,
               std::span<const Evidence> evidence, const Noun& noun) {
  std::vector<std::string> promises;
  for (const Evidence& one : evidence) {
    if (one.limit.called == stage.name) promises.push_back(short_promise(one.limit, noun));
  }
  if (promises.empty()) promises.emplace_back("none");
  const auto whole_percent = [](float share) { return fmt::format("{:.1f}%", 100 * share); };
  auto& line = table.lines.emplace_back(
      TextTable::Line{name, stage.enabled ? "on" : "disabled", promises.front()});
  if (stage.recall) line.push_back(whole_percent(stage.recall->flows));
  if (stage.recall && stage.recall->bytes) line.push_back(whole_percent(*stage.recall->bytes));
  for (const std::string& promise : std::span(promises).subspan(1))
    table.lines.push_back({"", "", promise});
}

TextTable class_table(const Model& model, const Noun& noun) {
  const Certificate certificate = model.certificate.value_or(Certificate{});
  const bool aim_only = certificate.rule == Rule::kPublished;
  TextTable table{
      {"Class", "State", aim_only ? "Aim" : "Limit", "Recall by " + noun.many, "By bytes"}, 3};
  for (const Stage& stage : model.stages)
    add_class(table, stage.name, stage, certificate.limits, noun);
  if (const auto& large = model.large_flows) {
    add_class(table, size_in_words(*large), large->stage,
              certificate.large_flows ? std::span(&*certificate.large_flows, 1)
                                      : std::span<const Evidence>{},
              noun);
  }
  table.header.resize(std::ranges::max(table.lines, {}, &TextTable::Line::size).size());
  return table;
}

// Whose traffic the certificate speaks of. Models that do not record their clients say nothing.
std::string scope_of(const Certificate& certificate) {
  if (!certificate.clients) return "";
  std::string text =
      certificate.full_windows
          ? ""
          : "The limits were not tested on flows that fill their window, which policy reaches. ";
  const auto is_new = [](const ViewEvidence& one) {
    return one.view.kind == ViewKind::kNewClients;
  };
  if (certificate.views && std::ranges::any_of(*certificate.views, is_new))
    return text + fmt::format(
                      "The input has {} clients, and the limits also hold on those that had no "
                      "part in fitting.",
                      with_commas(*certificate.clients));
  switch (*certificate.clients) {
    case 0:
      return text +
             "Few flows or none name their client in a column src_ip, so the certificate speaks "
             "only of the hosts that made it.";
    case 1:
      return text + "The input is from one client, and the certificate speaks only of that client.";
    default:
      return text + fmt::format(
                        "The certificate speaks only of the input's {} clients. More hosts are "
                        "needed to test it on new ones.",
                        with_commas(*certificate.clients));
  }
}

std::string disabled_classes(const Model& model) {
  std::string text;
  const auto add = [&](const std::string& name, const Stage& stage) {
    if (stage.advice) text += wrap(fmt::format("- {} is disabled. {}", name, *stage.advice), 2);
  };
  for (const Stage& stage : model.stages) add(stage.name, stage);
  if (model.large_flows) add("The large-flow stage", model.large_flows->stage);
  return text;
}

std::vector<Evidence> all_evidence(const Certificate& certificate) {
  std::vector<Evidence> all = certificate.limits;
  if (certificate.large_flows) all.insert(all.begin(), *certificate.large_flows);
  return all;
}

TextTable evidence_table(std::span<const Evidence> rows, Rule rule, const Noun& noun) {
  const bool certified = rule == Rule::kCertified;
  TextTable table{{"Rate", "Limit", "Errors", noun.heading, "Seen"}};
  if (certified) table.header.insert(table.header.end(), {"Burst factor", "Bound", "Drift margin"});
  for (const Evidence& evidence : rows) {
    auto& line = table.lines.emplace_back(
        TextTable::Line{name_of(evidence.limit), percent(evidence.limit.at_most)});
    if (evidence.flows == 0) {
      line.emplace_back("none counted");
      continue;
    }
    line.insert(line.end(), {with_commas(evidence.errors), with_commas(evidence.flows),
                             percent(evidence.seen)});
    if (!certified) continue;
    line.insert(line.end(), {fmt::format("{:.1f}", evidence.burst_factor), percent(evidence.bound),
                             percent(evidence.drift_margin)});
  }
  return table;
}

// Each limit in the one of these views that leaves it the least room.
std::string further_views(std::span<const ViewEvidence> views, const Noun& noun) {
  const auto name = [](ViewName view) {
    return fmt::format("{}{}", kViewKinds[index_of(view.kind)].name,
                       view.full_windows ? ", full windows" : "");
  };
  std::string text =
      "And they hold over these views, of which the table shows the closest to each limit:\n";
  std::map<std::size_t, std::pair<Evidence, ViewName>> closest;
  for (const auto& [view, limits] : views) {
    text += wrap(fmt::format("- {}: {}", name(view), view_in_words(view)), 2);
    for (std::size_t at = 0; at < limits.size(); ++at) {
      if (!closest.contains(at) || limits[at].bound > closest[at].first.bound)
        closest[at] = {limits[at], view};
    }
  }
  TextTable table{{"Rate", "View", "Limit", "Errors", noun.heading, "Seen", "Bound"}, 2};
  for (const auto& [at, row] : closest) {
    const auto& [evidence, view] = row;
    if (evidence.flows == 0) continue;
    table.lines.push_back({name_of(evidence.limit), name(view), percent(evidence.limit.at_most),
                           with_commas(evidence.errors), with_commas(evidence.flows),
                           percent(evidence.seen), percent(evidence.bound)});
  }
  return text + lay_out(table);
}

std::string assumptions(const Certificate& certificate, const Noun& noun) {
  std::uint64_t flows = 0;
  for (const LabelCount& count : certificate.mix) flows += count.flows;
  constexpr std::size_t kListed = 24;
  std::vector<std::string> shares;
  for (const LabelCount& count : certificate.mix) {
    if (shares.size() == kListed) {
      shares.push_back(
          fmt::format("and {} more that the file lists", certificate.mix.size() - kListed));
      break;
    }
    shares.push_back(
        fmt::format("{} {}", count.label,
                    percent(static_cast<double>(count.flows) / static_cast<double>(flows))));
  }
  const auto point = [](const std::string& text) { return wrap("- " + text, 2); };
  return wrap(fmt::format("The first table rests on {} {}, {}. Training neither fitted nor tuned "
                          "on them. It assumes that:",
                          with_commas(flows), noun.many,
                          kSplitKinds[index_of(certificate.split)].meaning)) +
         point(
             "The options were not chosen by training again and again on this input. That makes "
             "the bounds optimistic.") +
         point("Their labels are right, and later " + noun.many +
               " are like them. The drift margin is room for "
               "change; it is empirical, and no guarantee.") +
         point(certificate.split != SplitKind::kStratified
                   ? "Errors come in bursts no worse than between their blocks of time. The burst "
                     "factor says how many " +
                         noun.many + " were counted as one."
                   : noun.heading +
                         " that differ are independent. The input had too few times to measure "
                         "bursts.") +
         point(fmt::format(
             "The mix of classes stays the same. An FDR rises when its class grows rarer, and "
             "either rate when a look-alike grows more common. The mix was: {}.",
             fmt::join(shares, ", ")));
}

std::string certificate_in_words(const Certificate& certificate, const Noun& noun) {
  std::string table = lay_out(evidence_table(all_evidence(certificate), certificate.rule, noun));
  if (certificate.full_windows && certificate.full_windows != certificate.limits) {
    table += "\nThey also hold over the flows that fill their window, which policy reaches:\n" +
             lay_out(evidence_table(*certificate.full_windows, certificate.rule, noun));
  }
  if (certificate.views && !certificate.views->empty() && !certificate.limits.empty())
    table += '\n' + further_views(*certificate.views, noun);
  if (certificate.rule == Rule::kPublished) {
    return wrap(
               "Not certified. By the published rule, thresholds were set by the rates measured in "
               "training, which later traffic often exceeds.") +
           table;
  }
  std::string text = fmt::format("Certificate. With {} confidence, all of these hold together:\n",
                                 percent(certificate.confidence));
  for (const Evidence& evidence : all_evidence(certificate))
    text += wrap("- " + promise(evidence.limit, noun), 2);
  return text + '\n' + table + '\n' + assumptions(certificate, noun);
}

}  // namespace

std::string summarise(const Model& model) {
  const std::string scope = model.certificate && std::ranges::any_of(model.stages, &Stage::enabled)
                                ? scope_of(*model.certificate)
                                : "";
  return headline(model) + "\n\n" + lay_out(class_table(model, noun_for(model.table.has_value()))) +
         (scope.empty() ? "" : '\n' + wrap(scope));
}

std::string describe(const Model& model, std::string_view caveat) {
  const Noun noun = noun_for(model.table.has_value());
  const std::string notes = (caveat.empty() ? "" : wrap(caveat)) + disabled_classes(model);
  return fmt::format("{}{}\n{}\n{}\n{}", summarise(model), notes.empty() ? "" : '\n' + notes,
                     model.certificate ? certificate_in_words(*model.certificate, noun)
                                       : "`flowsieve train` sets limits with --far and --fdr.\n",
                     overview(model, noun), stage_list(model, noun));
}

}  // namespace flowsieve
