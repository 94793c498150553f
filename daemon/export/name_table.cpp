#include "daemon/export/name_table.h"

#include <algorithm>

#include "io/events/eve.h"

namespace flowsieve {

void NameTable::append_event(std::string& out, const Flow& flow, Action action, bool verdict,
                             std::optional<EndReason> end) const {
  append_eve(out, flow,
             {.type = verdict ? EveType::kVerdict : EveType::kFlow,
              .end = end,
              .class_name = classes[index_of(flow.verdict.class_id)],
              .action = name_of(action),
              .model = flow.verdict.pending() ? std::string_view() : models[index_of(flow.model)],
              .more = probe_member});
}

SharedNameTable::SharedNameTable(std::string_view probe) {
  NameTable names{.probe_member = R"(,"probe":)"};
  append_json_string(names.probe_member, probe);
  table_ = std::make_shared<const NameTable>(std::move(names));
}

ModelId SharedNameTable::add(const std::string& model, std::vector<std::string> classes) {
  auto next = std::make_shared<NameTable>(
      NameTable{std::move(classes), get()->models, get()->probe_member});
  std::vector<std::string>& models = next->models;
  auto id = static_cast<std::size_t>(std::ranges::find(models, model) - models.begin());
  if (id == models.size()) {
    id = next_model_++ % (1U << kModelIdBits);
    models.resize(std::max(models.size(), id + 1));
    models[id] = model;
  }
  const std::scoped_lock lock(mutex_);
  table_ = std::move(next);
  return static_cast<ModelId>(id);
}

}  // namespace flowsieve
