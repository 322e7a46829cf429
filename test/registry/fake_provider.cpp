#include "test/registry/fake_provider.hpp"

#include <dat2/dat_ib_extensions.h>
#include <dlfcn.h>

#include <boost/algorithm/string/replace.hpp>
#include <cstdlib>
#include <utility>

#include "common/util/text.hpp"

namespace dapl::test {
namespace {

FakeProvider* current = nullptr;

std::string name_of(DAT_HANDLE object) { return DAT_HANDLE_TO_PROVIDER(object)->device_name; }

}  // namespace

FakeProvider::FakeProvider(std::string conf) {
  boost::replace_all(conf, "FAKE", "\"" FAKE_LIBRARY "\"");
  setenv("DAT_OVERRIDE", folder_.write("dat.conf", conf).c_str(), 1);
  current = this;
}

FakeProvider::~FakeProvider() {
  current = nullptr;
  unsetenv("DAT_OVERRIDE");
}

std::string FakeProvider::entry(std::string_view name, std::string_view device) {
  return text("{} u2.0 nonthreadsafe default FAKE fake.2.0 \"{}\" \"\"\n", name, device);
}

DAT_PROVIDER_INFO FakeProvider::info(std::string_view name) {
  DAT_PROVIDER_INFO info{{}, 2, 0, DAT_FALSE};
  name.copy(info.ia_name, DAT_NAME_MAX_LENGTH - 1);
  return info;
}

bool FakeProvider::is_loaded() {
  void* library = dlopen(FAKE_LIBRARY, RTLD_NOW | RTLD_NOLOAD);
  if (library != nullptr) dlclose(library);
  return library != nullptr;
}

Calls FakeProvider::take_calls() {
  const std::lock_guard lock(mutex_);
  return std::exchange(calls_, {});
}

FakeProvider::Object* FakeProvider::make_object(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return &objects_.emplace_back(Object{&tables_.at(name)});
}

DAT_RETURN FakeProvider::record(const std::string& call) {
  std::unique_lock lock(mutex_);
  calls_.push_back(call);
  lock.unlock();
  return on_call ? on_call(call) : DAT_RETURN{DAT_SUCCESS};
}

DAT_PROVIDER* FakeProvider::table(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto [found, is_new] = tables_.try_emplace(name);
  DAT_PROVIDER& table = found->second;
  if (is_new) {
    table.device_name = found->first.c_str();
    table.ia_open_func = open;
    table.ia_close_func = close;
    table.handle_extendedop_func = extension;
    table.ia_ha_related_func = related;
  }
  return &table;
}

DAT_RETURN FakeProvider::open(DAT_NAME_PTR name, DAT_COUNT, DAT_EVD_HANDLE*, DAT_IA_HANDLE* ia) {
  const DAT_RETURN status = current->record(text("open {}", name));
  if (status == DAT_SUCCESS) *ia = current->make_object(name);
  return status;
}

DAT_RETURN FakeProvider::close(DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS) {
  return current->record(text("close {}", name_of(ia)));
}

DAT_RETURN FakeProvider::extension(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list arguments) {
  if (operation == DAT_IB_CLOSE_QUERY_OP) return current->record(text("close query {}", name_of(handle)));
  if (operation != DAT_IB_OPEN_QUERY_OP) {
    return current->record(text("extension {} {} {}", name_of(handle), operation, va_arg(arguments, int)));
  }
  const char* name = static_cast<const char*>(handle);
  DAT_HANDLE* made = va_arg(arguments, DAT_HANDLE*);
  const DAT_RETURN status = current->record(text("open query {} {}", name, va_arg(arguments, DAT_UINT64)));
  if (status == DAT_SUCCESS) *made = current->make_object(name);
  return status;
}

/// An entry counts another as related if its own name contains the other's.
DAT_RETURN FakeProvider::related(DAT_IA_HANDLE ia, DAT_NAME_PTR other, DAT_BOOLEAN* answer) {
  *answer = name_of(ia).find(other) != std::string::npos ? DAT_TRUE : DAT_FALSE;
  return current->record(text("related {}", name_of(ia)));
}

Adapter::Adapter(std::string name, DAT_UINT32 major, DAT_UINT32 minor, DAT_BOOLEAN thread_safe) {
  DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
  status_ = dat_ia_openv(name.data(), 8, &async_evd, &handle_, major, minor, thread_safe);
}

Adapter::~Adapter() {
  if (handle_ != DAT_HANDLE_NULL) close();
}

DAT_RETURN Adapter::close() {
  const DAT_RETURN status = dat_ia_close(handle_, DAT_CLOSE_ABRUPT_FLAG);
  if (status == DAT_SUCCESS) handle_ = DAT_HANDLE_NULL;
  return status;
}

}  // namespace dapl::test

using dapl::test::current;

void fake_provider_init(const DAT_PROVIDER_INFO* info, const char* device) {
  current->record(dapl::text("init {} {}", info->ia_name, device));
  if (std::string_view(device) != "refuse") dat_registry_add_provider(current->table(info->ia_name), info);
}

void fake_provider_fini(const DAT_PROVIDER_INFO* info) {
  if (current->record(dapl::text("fini {}", info->ia_name)) != DAT_SUCCESS) return;
  dat_registry_remove_provider(current->table(info->ia_name), info);
}
