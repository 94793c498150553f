#include "models/training/looks.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>

#include <fmt/format.h>

#include "io/system/parallel.h"
#include "models/training/axis_selection.h"
#include "models/training/candidate_features.h"

namespace flowsieve {
namespace {

struct Job {
  const Task* task;
  const StageSpec* spec;
  bool of_class;
};

// Counts the stages that are done, for the progress bar. Any thread may call it.
class StageProgress {
 public:
  StageProgress(const TrainOptions& options, std::size_t stages)
      : options_(options), stages_(stages) {}

  void report(std::string_view activity) {
    const std::scoped_lock lock(mutex_);
    options_.progress(std::min(static_cast<double>(done_) / static_cast<double>(stages_), 1.0),
                      activity.empty() ? fmt::format("{} stages fitted", done_.load()) : activity);
  }

  void count_stage() {
    ++done_;
    report("");
  }

 private:
  const TrainOptions& options_;
  std::size_t stages_;
  std::atomic<std::size_t> done_ = 0;
  std::mutex mutex_;
};

class LookTrainer {
 public:
  // `before` is the look before this one, or 0.
  LookTrainer(const TrainingContext& context, std::span<const Job> jobs, Look packets, Look before,
              Kernel kernel, StageProgress& progress)
      : context_(context),
        options_(context.options),
        jobs_(jobs),
        before_(before),
        progress_(progress),
        look_{.packets = packets, .kernel = kernel},
        done_(jobs.size()) {
    look_.fits.resize(jobs.size());
    reads_rhythm(packets) ? prepare_rhythm() : prepare_window();
  }

  // Fits those of these jobs that have a stage at this look, and are not yet done.
  void fit(std::vector<std::size_t> jobs) {
    std::erase_if(jobs, [&](std::size_t job) { return done_[job] || !has_stage(jobs_[job]); });
    parallel_for(jobs.size(), [&](std::size_t at) {
      look_.fits[jobs[at]] = fit_stage(jobs_[jobs[at]]);
      progress_.count_stage();
    });
    for (const std::size_t job : jobs) done_[job] = true;
  }

  // The mean of those jobs' objectives on the tuning flows.
  double objective(const std::vector<std::size_t>& jobs) {
    fit(jobs);
    double sum = 0;
    for (const std::size_t job : jobs) sum += look_.fits[job] ? look_.fits[job]->objective : 1;
    return sum / static_cast<double>(jobs.size());
  }

  FittedLook finish() {
    std::vector<std::size_t> all(jobs_.size());
    std::iota(all.begin(), all.end(), 0);
    fit(all);
    learner_.reset();
    look_.profiles.features = Matrix<float>();
    return std::move(look_);
  }

 private:
  bool shares_learner(const Job& job) const { return has_stage(job) && own_axes(job) == nullptr; }

  std::optional<StageFits> fit_stage(const Job& job) const {
    const std::vector<Axis>* axes = own_axes(job);
    const auto own = axes != nullptr ? learner_on(*axes) : nullptr;
    std::optional<StageFits> fits =
        learn_stage(context_, look_.profiles, own ? *own : *learner_, *job.task, *job.spec,
                    [&] { progress_.report(""); });
    if (fits && own) fits->final.stage.gaussian->axes = *axes;
    return fits;
  }

  bool has_stage(const Job& job) const {
    if (reads_rhythm(look_.packets) != job.spec->by_rhythm) return false;
    return before_ == 0 || (job.of_class && !job.spec->waits);
  }

  const std::vector<Axis>* own_axes(const Job& job) const {
    if (job.spec->by_rhythm) return &rhythm_axes_;
    const auto own = std::ranges::find(options_.stage_axes, job.task->names.name(job.spec->label),
                                       &StageAxes::name);
    return job.of_class && own != options_.stage_axes.end() ? &own->axes : nullptr;
  }

  std::unique_ptr<Learner> learner_on(std::span<const Axis> axes) const {
    // In other tables, a failure or an attack is often just what was never seen.
    return gaussian_learner(look_.profiles, axes, /*outliers_unknown=*/!options_.table,
                            options_.vectors_per_point);
  }

  void prepare_rhythm() {
    look_.profiles = find_rhythm_profiles(context_.dataset);
    rhythm_axes_ = rhythm_axes(look_.profiles, context_.split.fitting);
  }

  void prepare_window() {
    const WindowSpec window{context_.dataset.window.kind, look_.packets};
    const std::vector<std::string> features =
        options_.table ? options_.features
                       : candidate_features(options_.features, window, look_.kernel);
    if (features.empty()) check_feature_words(options_.features, window);
    look_.profiles =
        find_profiles(context_.dataset, with_stage_features(features, options_.stage_axes),
                      look_.packets, before_);
    if (look_.kernel == Kernel::kMatch) {
      look_.patterns = match_patterns(features);
      learner_ = match_learner(look_.profiles, look_.patterns, context_.split.training);
    } else if (std::ranges::any_of(jobs_, [&](const Job& job) { return shares_learner(job); })) {
      look_.axes = select_axes(look_.profiles, features, *jobs_.front().task, context_,
                               [&](double /*share*/) { progress_.report("choosing features"); });
      learner_ = learner_on(look_.axes);
    }
  }

  const TrainingContext& context_;
  const TrainOptions& options_;
  std::span<const Job> jobs_;
  Look before_;
  StageProgress& progress_;
  FittedLook look_;
  std::vector<bool> done_;  // by job
  std::vector<Axis> rhythm_axes_;
  std::unique_ptr<Learner> learner_;  // of the stages that have no axes of their own
};

// A few classes, from common to rare, stand for all when the kernels are compared.
std::vector<std::size_t> sample_of(std::span<const Job> jobs) {
  constexpr std::size_t kMost = 4;
  std::vector<std::size_t> classes;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    if (jobs[job].of_class && !jobs[job].spec->by_rhythm) classes.push_back(job);
  }
  const std::size_t count = std::min(classes.size(), kMost);
  std::vector<std::size_t> sample(count);
  for (std::size_t at = 0; at < count; ++at)
    sample[at] = classes[(2 * at + 1) * classes.size() / (2 * count)];
  return sample;
}

FittedLook fit_first_look(const TrainingContext& context, std::span<const Job> jobs, Look packets,
                          StageProgress& progress) {
  // The Gaussian kernel leaves what it has never seen unknown, and travels better. With many
  // classes it is also slow to train and to run, and must then earn its place.
  constexpr double kSlightLead = 0.01;
  constexpr double kClearLead = 0.05;
  constexpr std::size_t kManyClasses = 8;
  const TrainOptions& options = context.options;
  const std::vector<std::size_t> sample = sample_of(jobs);
  LookTrainer first(context, jobs, packets, 0, options.kernel.value_or(Kernel::kGaussian),
                    progress);
  if (options.kernel || options.table || !options.stage_axes.empty() || sample.empty())
    return first.finish();
  LookTrainer match(context, jobs, packets, 0, Kernel::kMatch, progress);
  const double lead = first.objective(sample) - match.objective(sample);
  return (lead > (jobs.size() > kManyClasses ? -kClearLead : kSlightLead) ? match : first).finish();
}

// The lengths that were asked for, cut to the data set's window.
std::vector<Look> window_lengths(const Dataset& dataset, const TrainOptions& options) {
  std::vector<Look> lengths;
  for (const Look look : options.looks) {
    if (lengths.empty() || lengths.back() < dataset.window.length)
      lengths.push_back(std::min(look, dataset.window.length));
  }
  return lengths.empty() || options.table ? std::vector{dataset.window.length} : lengths;
}

}  // namespace

std::vector<FittedLook> fit_looks(const TrainingContext& context, std::span<const Task> tasks) {
  std::vector<Job> jobs;
  for (const Task& task : tasks) {
    for (const StageSpec& spec : task.specs) jobs.push_back({&task, &spec, &task == tasks.data()});
  }
  const std::vector<Look> lengths = window_lengths(context.dataset, context.options);
  StageProgress progress(context.options, jobs.size() * lengths.size());
  std::vector<FittedLook> looks;
  looks.push_back(fit_first_look(context, jobs, lengths.front(), progress));
  for (const Look length : std::span(lengths).subspan(1)) {
    const Look before = looks.back().packets;
    const auto goes_on = [&](Row row) { return context.dataset.windows[row].count > before; };
    if (std::ranges::none_of(context.split.fitting, goes_on)) break;
    FittedLook look =
        LookTrainer(context, jobs, length, before, looks.front().kernel, progress).finish();
    looks.push_back(std::move(look));
  }
  if (std::ranges::any_of(tasks.front().specs, &StageSpec::by_rhythm))
    looks.push_back(LookTrainer(context, jobs, kStretch, 0, Kernel::kGaussian, progress).finish());
  return looks;
}

}  // namespace flowsieve
