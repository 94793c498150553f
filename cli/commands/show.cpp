#include "cli/commands/show.h"

#include "io/capture/overwrite_check.h"
#include "io/system/output_file.h"
#include "models/chain/model_file.h"
#include "models/evaluation/description.h"

namespace flowsieve {

Model chosen_model(const std::string& path) {
  return path.empty() ? shipped_model() : read_model(path);
}

void show(const std::string& path) {
  refuse_overwrite("", {path});
  OutputFile out("");
  out.write(describe(chosen_model(path)));
  out.commit();
}

}  // namespace flowsieve
