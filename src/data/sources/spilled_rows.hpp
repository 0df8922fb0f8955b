#pragma once

#include "data/sources/row_source.hpp"

namespace mmdkit {

/// Wraps a wide source that computes a whole row to give any part of it. A row of which a small part is asked
/// for goes to a scratch file, from which its other parts come. Without room for that file, rows are computed
/// again.
SourcePointer spilled_rows(SourcePointer source);

}  // namespace mmdkit
