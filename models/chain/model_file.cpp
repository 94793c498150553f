#include "models/chain/model_file.h"

#include <array>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <xxhash.h>

#include "io/json/field.h"
#include "models/pretrained/pretrained.h"

namespace flowsieve {
namespace {

constexpr const auto& names_for(Protocol /*tag*/) { return kProtocols; }
constexpr const auto& names_for(WindowKind /*tag*/) { return kWindowKinds; }
constexpr const auto& names_for(Kernel /*tag*/) { return kKernels; }
constexpr const auto& names_for(Loss /*tag*/) { return kLosses; }
constexpr const auto& names_for(Scaling /*tag*/) { return kScalings; }
constexpr const auto& names_for(Turn /*tag*/) { return kStageTurns; }
constexpr const auto& names_for(Rate /*tag*/) { return kRates; }
constexpr const auto& names_for(ViewKind /*tag*/) { return kViewKinds; }
constexpr const auto& names_for(Rule /*tag*/) { return kRules; }
constexpr const auto& names_for(SplitKind /*tag*/) { return kSplitKinds; }

// The keys, listed once for the reader and the writer. `io(key, member)` moves one.
template <typename T, typename Record>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Record>;

void fields(auto& io, MaybeConst<WindowSpec> auto& window) {
  io("kind", window.kind);
  io("length", window.length);
}

void fields(auto& io, MaybeConst<ColumnQuestions> auto& asked) {
  io("column", asked.column);
  io("takes_text", asked.takes_text);
  io("usual", asked.usual);
  io("over", asked.over);
  io("is", asked.is);
}

void fields(auto& io, MaybeConst<Axis> auto& axis) {
  io("feature", axis.feature);
  io("scaling", axis.scaling);
  io("period", axis.period);
  io("factor", axis.factor);
}

void fields(auto& io, MaybeConst<Term> auto& term) {
  io("feature", term.feature);
  io("shift", term.shift);
  io("anywhere", term.anywhere);
}

void fields(auto& io, MaybeConst<SupportVectors> auto& vectors) {
  io("axes", vectors.axes);
  io("sigma", vectors.sigma);
  io("nu_positive", vectors.nu_positive);
  io("nu_negative", vectors.nu_negative);
  io("coefficients", vectors.coefficients);
  io("coordinates", vectors.coordinates);
}

void fields(auto& io, MaybeConst<TokenWeights> auto& weights) {
  io("cost_positive", weights.cost_positive);
  io("cost_negative", weights.cost_negative);
  io("nu_positive", weights.nu_positive);
  io("nu_negative", weights.nu_negative);
  io("tokens", weights.tokens);
  io("weights", weights.weights);
}

void fields(auto& io, MaybeConst<Recall> auto& recall) {
  io("flows", recall.flows);
  io("bytes", recall.bytes);
}

void fields(auto& io, MaybeConst<Stage> auto& stage) {
  io("class", stage.name);
  io("enabled", stage.enabled);
  io("proto", stage.protocol);
  io("turn", stage.turn);
  io("training_flows", stage.training_flows);
  io("full_window_share", stage.full_window_share);
  io("recall", stage.recall);
  io("advice", stage.advice);
  io("bias", stage.bias);
  io("threshold", stage.threshold);
  io("gaussian", stage.gaussian);
  io("match", stage.match);
}

void fields(auto& io, MaybeConst<LaterLook> auto& look) {
  io("packets", look.packets);
  io("axes", look.axes);
  io("patterns", look.patterns);
  io("stages", look.stages);
}

void fields(auto& io, MaybeConst<LargeFlowStage> auto& large) {
  io("over_bytes", large.over_bytes);
  io("stage", large.stage);
}

void fields(auto& io, MaybeConst<Evidence> auto& evidence) {
  io("rate", evidence.limit.rate);
  io("class", evidence.limit.called);
  io("true_class", evidence.limit.truly);
  io("limit", evidence.limit.at_most);
  io("flows", evidence.flows);
  io("errors", evidence.errors);
  io("seen", evidence.seen);
  io("burst_factor", evidence.burst_factor);
  io("audit_burst_factor", evidence.audit_burst_factor);
  io("bound", evidence.bound);
  io("drift_margin", evidence.drift_margin);
}

void fields(auto& io, MaybeConst<LabelCount> auto& count) {
  io("label", count.label);
  io("flows", count.flows);
}

void fields(auto& io, MaybeConst<ViewEvidence> auto& evidence) {
  io("view", evidence.view.kind);
  io("full_windows", evidence.view.full_windows);
  io("limits", evidence.limits);
}

void fields(auto& io, MaybeConst<Certificate> auto& certificate) {
  io("rule", certificate.rule);
  io("confidence", certificate.confidence);
  io("split", certificate.split);
  io("clients", certificate.clients);
  io("mix", certificate.mix);
  io("limits", certificate.limits);
  io("full_windows", certificate.full_windows);
  io("views", certificate.views);
  io("large_flows", certificate.large_flows);
}

void fields(auto& io, MaybeConst<ScoreCounts> auto& counts) {
  io("class", counts.name);
  io("flows", counts.flows);
}

void fields(auto& io, MaybeConst<Baseline> auto& baseline) {
  io("bin_width", baseline.bin_width);
  io("bins", baseline.bins);
  io("classes", baseline.classes);
}

void fields(auto& io, MaybeConst<Model> auto& model) {
  io("table", model.table);
  if (!model.table) io("window", model.window);
  io("kernel", model.kernel);
  io("loss", model.loss);
  io("seed", model.seed);
  io("training_flows", model.training_flows);
  io("axes", model.axes);
  io("patterns", model.patterns);
  io("certificate", model.certificate);
  io("baseline", model.baseline);
  io("large_flows", model.large_flows);
  io("stages", model.stages);
  io("later_looks", model.later_looks);
}

// These bound the memory that a parsed document takes.
constexpr std::ptrdiff_t kMaxContainers = 200'000;
constexpr std::ptrdiff_t kMaxValues = 50'000'000;

// Sums and squares of numbers up to this stay finite in a float.
constexpr double kLargestReal = 1e12;

class ModelReader {
 public:
  explicit ModelReader(const Field& record) : record_(record) {}

  template <typename T>
  void operator()(std::string_view key, T& member) const {
    read(record_.at(key), member);
  }

  template <typename T>
  void operator()(std::string_view key, std::optional<T>& member) const {
    if (const auto field = record_.find(key)) read(*field, member.emplace());
  }

 private:
  static void read(const Field& field, std::string& text) { text = field.any_text(); }
  static void read(const Field& field, bool& flag) { flag = field.flag(); }

  template <typename T>
  static void read(const Field& field, std::vector<T>& list) {
    field.for_each_item([&](const Field& item) { read(item, list.emplace_back()); });
  }

  template <typename T>
  static void read(const Field& field, T& value) {
    using Range = std::numeric_limits<T>;
    if constexpr (std::is_floating_point_v<T>) {
      if (std::same_as<T, float> && std::abs(field.number()) > kLargestReal)
        field.expected("a number between -1e12 and 1e12");
      value = static_cast<T>(field.number()) + 0;  // -0 would be written, and read back, as 0
    } else if constexpr (std::is_unsigned_v<T>) {
      value = static_cast<T>(field.whole(0, Range::max()));
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(field.integer(Range::min(), Range::max()));
    } else if constexpr (std::is_enum_v<T>) {
      value = field.choice(names_for(value));
    } else {
      ModelReader reader(field);
      fields(reader, value);
    }
  }

  const Field& record_;
};

void check_size(std::uintmax_t bytes) {
  if (bytes > kMaxModelBytes)
    throw std::runtime_error(fmt::format("larger than {} MiB", kMaxModelBytes >> 20));
}

std::runtime_error unusable(const std::string& name, const std::exception& cause, int format = 0) {
  return std::runtime_error(fmt::format(
      "{}: not a usable model: {}; {}", name, cause.what(),
      format > kNewestModelFormat ? "it needs a newer flowsieve" : "`flowsieve train` writes one"));
}

nlohmann::json parse_document(std::string_view text) {
  check_size(text.size());
  if (std::ranges::count(text, '[') + std::ranges::count(text, '{') > kMaxContainers) {
    throw std::runtime_error(fmt::format("more than {} lists and objects", kMaxContainers));
  }
  if (std::ranges::count(text, ',') >= kMaxValues)
    throw std::runtime_error(fmt::format("more than {} values", kMaxValues));
  return parse_json(text, Numbers::kPacked);
}

// The oldest that can hold the model. The format is part of what its id is a hash of.
int format_of(const Model& model) {
  constexpr std::size_t kLongestWindowOfFormat2 = 10;
  const auto has_turn = [](const Stage& stage) { return stage.turn.has_value(); };
  const auto is_midway = [](const ViewEvidence& one) { return one.view.kind == ViewKind::kMidway; };
  const bool has_midway_view = model.certificate && model.certificate->views &&
                               std::ranges::any_of(*model.certificate->views, is_midway);
  if (model.later_looks || has_midway_view || std::ranges::any_of(model.stages, has_turn) ||
      model.window.length > kLongestWindowOfFormat2 ||
      (model.kernel == Kernel::kMatch && model.loss == Loss::kHinge))
    return 3;
  const bool any = std::ranges::any_of(model.stages, &Stage::has_own_axes) ||
                   (model.large_flows && model.large_flows->stage.has_own_axes());
  return any ? 2 : 1;
}

// Indents records and keeps each list of numbers on one line, so that people can read the file.
class ModelWriter {
 public:
  std::string document(const Model& model) {
    open('{');
    (*this)("format", format_of(model));
    fields(*this, model);
    close('}');
    return std::move(text_) + '\n';
  }

  template <typename T>
  void operator()(std::string_view key, const T& member) {
    next_line();
    text_ += fmt::format("\"{}\": ", key);
    write(member);
  }

  template <typename T>
  void operator()(std::string_view key, const std::optional<T>& member) {
    if (member) (*this)(key, *member);
  }

 private:
  void write(const std::string& text) { text_ += nlohmann::json(text).dump(); }

  template <typename T>
  void write(const std::vector<T>& list) {
    if (list.empty()) {
      text_ += "[]";
    } else if constexpr (std::is_arithmetic_v<T>) {
      text_ += fmt::format("[{}]", fmt::join(list, ","));
    } else {
      open('[');
      for (const T& item : list) {
        next_line();
        write(item);
      }
      close(']');
    }
  }

  template <typename T>
  void write(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      text_ += fmt::to_string(value);
    } else if constexpr (std::is_enum_v<T>) {
      write(std::string(std::ranges::find(names_for(value), value, &Named<T>::value)->name));
    } else {
      open('{');
      fields(*this, value);
      close('}');
    }
  }

  void open(char bracket) {
    text_ += bracket;
    ++depth_;
  }

  void close(char bracket) { text_.append("\n").append(--depth_, ' ') += bracket; }

  void next_line() {
    if (text_.back() != '{' && text_.back() != '[') text_ += ',';
    text_.append("\n").append(depth_, ' ');
  }

  std::string text_;
  std::size_t depth_ = 0;
};

}  // namespace

Model parse_model(std::string_view text, const std::string& name) {
  int format = 0;
  try {
    const nlohmann::json document = parse_document(text);
    const Field root(document);
    const ModelReader reader(root);
    reader("format", format);
    if (format < 1 || format > kNewestModelFormat) {
      root.at("format").fail(
          fmt::format("this version reads 1 to {}, not {}", kNewestModelFormat, format));
    }
    Model model;
    fields(reader, model);
    check_model(model);
    return model;
  } catch (const std::runtime_error& error) {
    throw unusable(name, error, format);
  }
}

// Unlike a stream, stdio lets a signal end the wait for a silent pipe.
Model read_model(const std::string& path) {
  std::string text;
  std::error_code has_no_size;
  if (const auto size = std::filesystem::file_size(path, has_no_size); !has_no_size) {
    try {
      check_size(size);
    } catch (const std::runtime_error& error) {
      throw unusable(path, error);
    }
    text.reserve(size);
  }
  const auto close = [](FILE* file) { std::fclose(file); };
  const std::unique_ptr<FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  const auto failed = [&] { return !file || std::ferror(file.get()) != 0; };
  std::array<char, 1 << 16> chunk;
  while (!failed() && std::feof(file.get()) == 0 && text.size() <= kMaxModelBytes)
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
  if (failed()) {
    throw std::system_error(errno, std::generic_category(), path + ": cannot read the model");
  }
  return parse_model(text, path);
}

Model shipped_model() { return parse_model(shipped_model_text(), "the shipped model"); }

std::string write_model(const Model& model) { return ModelWriter().document(model); }

std::string model_id(Model model) {
  for (Stage& stage : model.stages) stage.recall.reset();
  const std::string text = write_model(model);
  return fmt::format("{:012x}", XXH3_64bits(text.data(), text.size()) >> 16);
}

}  // namespace flowsieve
