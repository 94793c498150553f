// An evaluation as text, JSON or HTML. The text and the page show the same tables.
#pragma once

#include <string>

#include "models/evaluation/evaluation.h"
#include "models/evaluation/wording.h"

namespace flowsieve {

// The main results, a sentence each.
std::vector<std::string> findings(const Evaluation& evaluation);

TextTable class_table(const Evaluation& evaluation);
TextTable byte_table(const Evaluation& evaluation);  // with no lines if the input has no bytes
TextTable limit_table(const Evaluation& evaluation);

std::string evaluation_text(const Evaluation& evaluation);
std::string evaluation_json(const Evaluation& evaluation);

// One HTML page. `evaluation` is that of the model on the data set.
std::string evaluation_html(const Evaluation& evaluation, const Model& model,
                            const Dataset& dataset);

}  // namespace flowsieve
