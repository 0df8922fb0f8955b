#pragma once

#include <set>
#include <string>
#include <vector>

#include "io/binary/description.hpp"

// Cell Ranger's folder: matrix.mtx, barcodes.tsv, and features.tsv or, before version 3, genes.tsv. Each may
// be gzipped, and all may have one prefix, as they do in GEO.
namespace mmdkit {

/// The paths of a folder's files that have this ending, without it. Hidden files do not count.
std::set<std::string> stems_in(const std::string& folder, std::string_view ending);

/// Whether a folder has a file that is named like such a matrix.
bool is_tenx_folder(const std::string& folder);

/// The path of a folder's matrix. Throws unless it has just one, with both lists of names.
std::string tenx_matrix_in(const std::string& folder);

/// If both lists lie beside the matrix, they name its axes and tell its orientation, and `notes` says so.
void name_from_tenx_files(const std::string& matrix_file, const std::string& encoding,
                          Description& description, std::vector<std::string>& notes);

}  // namespace mmdkit
