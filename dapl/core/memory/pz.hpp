#pragma once

#include <memory>

#include "dapl/core/memory/ah_table.hpp"
#include "dapl/core/memory/mw_bindings.hpp"
#include "dapl/core/memory/rkey_table.hpp"
#include "dapl/core/object/object.hpp"

namespace dapl {

/// A protection zone: the device's domain, and the tables of the rkeys, binds and address handles in it.
/// Zones, LMRs and RMRs are made and freed on the caller's thread.
class Pz final : public Object {
 public:
  static constexpr DAT_HANDLE_TYPE handle_type = DAT_HANDLE_TYPE_PZ;

  explicit Pz(IaContext& ia) : Object(handle_type, ia), domain_(ia.device().create_domain()) {}

  [[nodiscard]] ProtectionDomain& domain() const { return *domain_; }
  RkeyTable& rkeys() { return rkeys_; }
  MwBindings& mw_bindings() { return mw_bindings_; }
  AhTable& ah_table() { return ah_table_; }
  [[nodiscard]] DAT_PZ_PARAM query() const { return {.ia_handle = ia().consumer_handle()}; }

 private:
  std::unique_ptr<ProtectionDomain> domain_;
  RkeyTable rkeys_;
  MwBindings mw_bindings_;
  AhTable ah_table_;
};

}  // namespace dapl
