/* A C program that loads libraries of its own, and only then ours. It makes calls that fail by an exception
 * inside, polls, has a thread cancelled in a wait, and unloads. It prints why each LIBRARY did not load, and
 * then "done".
 *
 *   late_host OUR_LIB_FOLDER [LIBRARY...]
 */
#include <dat2/udat.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void* registry;

#define DAT(function) ((__typeof__(&dat_##function))dlsym(registry, "dat_" #function))

static void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "late_host: expected %s\n", what);
  exit(EXIT_FAILURE);
}

static void* load(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) require(0, dlerror());
  return library;
}

static DAT_RETURN open_entry(char* name, DAT_IA_HANDLE* ia) {
  DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
  return DAT(ia_openv)(name, 8, &async_evd, ia, DAT_VERSION_MAJOR, DAT_VERSION_MINOR, DAT_THREADSAFE);
}

static void* poll_and_wait(void* evd) {
  DAT_EVENT event;
  DAT_COUNT remaining = 0;
  for (int poll = 0; poll < 1000; ++poll)
    require(DAT_GET_TYPE(DAT(evd_dequeue)(evd, &event)) == DAT_QUEUE_EMPTY, "an empty queue");
  pthread_cancel(pthread_self());
  DAT(evd_wait)(evd, DAT_TIMEOUT_INFINITE, 1, &event, &remaining);
  return NULL;
}

int main(int argc, char** argv) {
  for (int i = 2; i < argc; ++i) {
    if (dlopen(argv[i], RTLD_NOW | RTLD_GLOBAL) == NULL) puts(dlerror());
  }
  require(argc > 1 && chdir(argv[1]) == 0, "a folder");
  registry = load("./libdat2.so.2");
  void* cma = load("./libdaplofa.so.2");
  void* scm = load("./libdaploscm.so.2");

  DAT_IA_HANDLE ia = DAT_HANDLE_NULL;
  DAT_EVD_HANDLE evd = DAT_HANDLE_NULL;
  require(DAT_GET_TYPE(open_entry("absent", &ia)) == DAT_PROVIDER_NOT_FOUND, "the registry to refuse");
  require(open_entry("dapl-local", &ia) == DAT_SUCCESS, "dapl-local to open");
  require(DAT_GET_TYPE(DAT(evd_create)(ia, -1, NULL, DAT_EVD_DTO_FLAG, &evd)) == DAT_INVALID_PARAMETER,
          "the provider to refuse");
  require(DAT(evd_create)(ia, 8, NULL, DAT_EVD_DTO_FLAG, &evd) == DAT_SUCCESS, "an EVD");

  pthread_t thread = 0;
  void* result = NULL;
  require(pthread_create(&thread, NULL, poll_and_wait, evd) == 0 && pthread_join(thread, &result) == 0 &&
              result == PTHREAD_CANCELED,
          "the thread to be cancelled");
  require(DAT(evd_free)(evd) == DAT_SUCCESS, "the unwinding to have released the EVD");
  require(DAT(ia_close)(ia, DAT_CLOSE_GRACEFUL_FLAG) == DAT_SUCCESS, "the IA to close");
  require(dlclose(scm) == 0 && dlclose(cma) == 0 && dlclose(registry) == 0, "dlclose to succeed");
  puts("done");
  return 0;
}
