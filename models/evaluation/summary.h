// An evaluation for people to read. The terminal and the HTML report show the same tables.
#pragma once

#include <string>

#include "models/evaluation/evaluation.h"
#include "models/evaluation/text_table.h"

namespace flowsieve {

std::vector<std::string> findings(const Evaluation& evaluation);

TextTable class_table(const Evaluation& evaluation);
TextTable limit_table(const Evaluation& evaluation);
TextTable period_table(const Evaluation& evaluation);
TextTable confusion_table(const Evaluation& evaluation);

std::string evaluation_text(const Evaluation& evaluation);
std::string evaluation_json(const Evaluation& evaluation);

}  // namespace flowsieve
