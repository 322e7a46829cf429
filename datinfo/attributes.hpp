#pragma once

#include <dat2/udat.h>

#include "datinfo/report.hpp"

namespace dapl::datinfo {

/// What dat_ia_query gives, under the names of its fields; then the provider's named attributes.
Properties properties_of(const DAT_IA_ATTR& ia, const DAT_PROVIDER_ATTR& provider);

/// Empty if the provider has no attribute of that name.
std::string named_attribute(const DAT_PROVIDER_ATTR& provider, std::string_view name);

}  // namespace dapl::datinfo
