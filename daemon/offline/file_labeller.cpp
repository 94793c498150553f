#include "daemon/offline/labeller.h"
namespace flowsieve {
std::unique_ptr<Labeller> file_labeller(const std::string&) { throw std::runtime_error("not yet"); }
}  // namespace flowsieve
