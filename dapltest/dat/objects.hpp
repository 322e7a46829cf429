#pragma once

#include <dat2/udat.h>

#include <memory>
#include <string>

#include "dapltest/dat/status.hpp"
#include "dapltest/protocol/fields.hpp"

/// Creates DAT objects behind owning handles. Each function throws CallFailure if its call fails.
namespace dapltest {

struct FreeHandle {
  DAT_RETURN (*free)(DAT_HANDLE) = nullptr;

  /// Ignores a failure: the graceful close of the IA reports any object that is left.
  void operator()(DAT_HANDLE handle) const noexcept { free(handle); }
};

using Handle = std::unique_ptr<void, FreeHandle>;

/// Frees the object now. If that fails, the handle stays valid.
void free_checked(Handle& handle);

/// Dropping the handle closes the adapter abruptly.
Handle open_ia(const std::string& entry);
Handle create_pz(DAT_IA_HANDLE ia);
Handle create_cno(DAT_IA_HANDLE ia);
Handle create_evd(DAT_IA_HANDLE ia, DAT_COUNT length, DAT_EVD_FLAGS flags, DAT_CNO_HANDLE cno = nullptr);
/// Receives and requests both complete on `transfers`.
Handle create_ep(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE transfers, DAT_EVD_HANDLE connections,
                 const DAT_EP_ATTR* attributes = nullptr);
/// A service point that is reserved for `endpoint` or, without one, public.
Handle create_service_point(DAT_IA_HANDLE ia, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE requests,
                            DAT_EP_HANDLE endpoint = nullptr);

struct Registration {
  Handle lmr;
  DAT_LMR_CONTEXT lkey = 0;
  DAT_RMR_CONTEXT rkey = 0;

  /// The SGE for a part of the registered memory.
  [[nodiscard]] DAT_LMR_TRIPLET triplet(Bytes part) const;
};

/// Registers `memory`. The default rights are all but that of remote atomics.
Registration create_lmr(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, Bytes memory,
                        DAT_MEM_PRIV_FLAGS rights = DAT_MEM_PRIV_ALL_FLAG);

}  // namespace dapltest
