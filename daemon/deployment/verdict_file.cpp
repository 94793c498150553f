#include "daemon/deployment/verdict_file.h"

#include <condition_variable>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "core/packet/packet.h"
#include "daemon/journal/journal.h"

namespace flowsieve {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelRecord, id, shipped, classes, certified)

namespace {

using Block = std::array<VerdictMemory::Entry, VerdictMemory::kBlock>;

constexpr std::chrono::seconds kSavePeriod{1};
constexpr std::chrono::minutes kQuietSavePeriod{1};

struct VerdictFileHeader {
  static constexpr std::array<char, 20> kMagic{"flowsieve verdicts\n"};

  std::array<char, 20> magic = kMagic;
  std::uint32_t format = 2;
  std::uint32_t blocks = 0;
  std::uint32_t clock = 0;  // the memory's
  Time saved;
  std::uint64_t hash_seed = 0;

  off_t offset_of(std::size_t block) const {
    return static_cast<off_t>(sizeof *this + block * sizeof(Block));
  }
};
static_assert(sizeof(VerdictFileHeader) == 48);

Instant steady_now() { return std::chrono::floor<Duration>(std::chrono::steady_clock::now()); }
Time time_now() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

void read_into(std::istream& in, auto& object) {
  if (!in.read(reinterpret_cast<char*>(&object), sizeof object))
    throw std::runtime_error("it is cut short, or unreadable");
}

void write_at(const Descriptor& file, off_t offset, const void* bytes, std::size_t size) {
  const ssize_t written = pwrite(file.get(), bytes, size, offset);
  if (written != static_cast<ssize_t>(size))
    throw std::system_error(written < 0 ? errno : ENOSPC, std::generic_category());
}

}  // namespace

VerdictFile::VerdictFile(std::string path, std::uint32_t capacity, const Numbering& numbering)
    : path_(std::move(path)) {
  try {
    if (std::error_code none; std::filesystem::is_regular_file(path_, none))
      load(capacity, numbering);
  } catch (const std::exception& fault) {
    log_warning(fmt::format("{}: flows from before this start have lost their verdicts: {}", path_,
                            fault.what()));
  }
  if (memory_) return;
  std::random_device random;
  memory_ =
      std::make_shared<VerdictMemory>(capacity, std::uint64_t{random()} << 32 | random(), true);
}

// Entries do not age while no daemon runs, since their flows may have gone on.
void VerdictFile::load(std::uint32_t capacity, const Numbering& numbering) {
  std::ifstream in(path_, std::ios::binary);
  VerdictFileHeader header;
  read_into(in, header);
  if (header.magic != VerdictFileHeader::kMagic) throw std::runtime_error("it is damaged");
  if (header.format != VerdictFileHeader{}.format)
    throw std::runtime_error(fmt::format("this release does not read format {}", header.format));
  if (header.saved < time_now() - VerdictMemory::kTcpLifetime) return;

  nlohmann::json legend;
  in.seekg(header.offset_of(header.blocks)) >> legend;
  const std::vector<std::string> classes = legend.at("classes");
  const std::vector<ModelRecord> models = legend.at("models");
  std::map<ModelId, ModelId> new_models;

  memory_ = std::make_shared<VerdictMemory>(capacity, header.hash_seed, true);
  const Instant now = steady_now();
  in.seekg(header.offset_of(0));
  for (std::size_t number = 0; number < header.blocks; ++number) {
    Block block;
    read_into(in, block);
    for (const VerdictMemory::Entry& entry : block) {
      RememberedFlow flow = entry.flow();
      const std::int32_t left = seq_distance(header.clock, flow.until);
      if (flow.packet_bits == 0 || left < 0 || index_of(flow.class_id) >= classes.size() ||
          index_of(flow.model) >= models.size()) {
        continue;
      }
      const std::optional<ClassId> class_id = numbering.of_class(classes[index_of(flow.class_id)]);
      if (!class_id) continue;
      if (!new_models.contains(flow.model))
        new_models[flow.model] = numbering.of_model(models[index_of(flow.model)]);
      flow.class_id = *class_id;
      flow.model = new_models[flow.model];
      flow.until = memory_->clock(now) + left;
      memory_->put(entry.hash(), flow, now);
    }
  }
}

void VerdictFile::set_legend(const std::vector<std::string>& classes,
                             const std::vector<ModelRecord>& models) {
  std::string text = nlohmann::json{{"classes", classes}, {"models", models}}.dump(
      -1, ' ', false, nlohmann::json::error_handler_t::replace);
  const std::scoped_lock lock(mutex_);
  if (!legend_ || *legend_ != text) legend_ = std::make_shared<const std::string>(std::move(text));
}

void VerdictFile::start() {
  if (!path_.empty()) thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void VerdictFile::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "verdicts");
  std::condition_variable_any pause;
  for (bool last = false, failing = false; !last;) {
    std::unique_lock lock(mutex_);
    last = pause.wait_for(lock, stop, kSavePeriod, [&] { return stop.stop_requested(); });
    lock.unlock();
    try {
      save();
      failing = false;
    } catch (const std::system_error& failure) {
      file_ = {};
      if (std::exchange(failing, true)) continue;
      log_warning(
          fmt::format("cannot write {}: {}; after a restart, flows would lack their verdicts",
                      path_, failure.code().message()));
    }
  }
}

// The last run's file numbers its classes and models differently, so it is replaced whole.
void VerdictFile::save() {
  if (file_.get() >= 0 && access(path_.c_str(), F_OK) == 0) return write_changes(false);
  const std::string draft = path_ + ".new";
  unlink(draft.c_str());
  file_ = Descriptor(
      checked(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), draft));
  write_changes(true);
  checked(std::rename(draft.c_str(), path_.c_str()), path_);
}

void VerdictFile::write_changes(bool fresh) {
  const Instant now = steady_now();
  const VerdictFileHeader header{.blocks = static_cast<std::uint32_t>(memory_->blocks()),
                                 .clock = memory_->clock(now),
                                 .saved = time_now(),
                                 .hash_seed = memory_->hash_seed()};
  bool changed = fresh;
  for (std::size_t number = 0; number < header.blocks; ++number) {
    if (!memory_->take_change(number) && !fresh) continue;
    Block block;
    memory_->copy(number, block);
    if (fresh && std::ranges::all_of(block, [](const auto& entry) { return entry.check == 0; }))
      continue;
    write_at(file_, header.offset_of(number), &block, sizeof block);
    changed = true;
  }
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const std::string> legend = legend_;
  lock.unlock();
  if (std::exchange(saved_legend_, legend) != legend || fresh)
    write_at(file_, header.offset_of(header.blocks), legend->data(), legend->size());
  if (!changed && now < header_saved_ + kQuietSavePeriod) return;
  write_at(file_, 0, &header, sizeof header);
  header_saved_ = now;
}

}  // namespace flowsieve
