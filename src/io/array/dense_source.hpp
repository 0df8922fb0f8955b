#pragma once

#include <string>

#include "data/sources/row_source.hpp"
#include "io/array/stored_array.hpp"

namespace mmdkit {

/// The array's rows, or if `transposed` its columns, as samples that are read when they are asked for.
///
/// Plain rows go straight from the file to the caller. Chunked and transposed arrays are read a band of
/// samples at a time, so that one pass through the samples inflates each chunk once, whatever the size of
/// the requests. If the chunks that a sample crosses do not fit the cache, which is a fraction of
/// `memory_bytes`, they are inflated into a scratch file, and so are bands that are read again and again for
/// a few values each. Throws if not even one chunk fits in memory.
SourcePointer dense_source(const std::string& name, ArrayPointer array, bool transposed, Index memory_bytes);

}  // namespace mmdkit
