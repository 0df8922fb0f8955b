#pragma once

#include "report/report.hpp"
#include "twosample/study.hpp"

namespace mmdkit {

Report study_report(const Cohort& cohort, const StudyOptions& options, const StudyResult& result);

}  // namespace mmdkit
