#include "base/version.hpp"

namespace mmdkit {

std::string_view version() { return MMDKIT_VERSION; }

}  // namespace mmdkit
