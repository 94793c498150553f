#include "models/pretrained/pretrained.h"

asm(".pushsection .rodata\n"
    "flowsieve_shipped_model:\n"
    ".incbin \"" FLOWSIEVE_SHIPPED_MODEL
    "\"\n"
    ".byte 0\n"
    ".popsection");

extern "C" const char flowsieve_shipped_model[];  // NOLINT(*-avoid-c-arrays)

namespace flowsieve {

std::string_view shipped_model_text() { return flowsieve_shipped_model; }

}  // namespace flowsieve
