/* What the tests share. .ci/test-c builds and runs them. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "evenstep.h"

#define CHECK(condition) check(!!(condition), #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == EVENSTEP_OK)
#define FAILS(status, call) CHECK((call) == EVENSTEP_E_##status)
#define RUN(test) (test(), printf("ok %s\n", #test), fflush(stdout))

static inline evenstep_error last_error(void) {
  evenstep_error error;
  evenstep_last_error(&error);
  return error;
}

static inline void check(int holds, const char *condition, const char *file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: %s is false; the last error: %s\n", file, line, condition, last_error().message.data);
  exit(1);
}

static inline int is(evenstep_bytes bytes, const char *text) {
  return bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size + 1) == 0;
}

static inline void pause_briefly(void) { nanosleep(&(struct timespec){0, 2000000}, NULL); }

static inline evenstep_type type_of(uint32_t id, uint32_t delivery, uint32_t flags) {
  return (evenstep_type){sizeof(evenstep_type), id, delivery, flags};
}

static inline evenstep_event next_event(evenstep_session session) {
  evenstep_event event = EVENSTEP_INIT(evenstep_event);
  OK(evenstep_poll(session, 60000, &event));
  CHECK(event.kind != EVENSTEP_EVENT_NONE);
  return event;
}

/* Passes over events of other kinds. */
static inline evenstep_event await(evenstep_session session, uint32_t kind) {
  for (;;) {
    evenstep_event event = next_event(session);
    if (event.kind == kind) return event;
  }
}

static inline evenstep_event await_state(evenstep_session session, uint64_t state) {
  for (;;) {
    evenstep_event event = await(session, EVENSTEP_EVENT_STATE);
    if (event.value == state) return event;
    if (event.value == EVENSTEP_CLOSED) fprintf(stderr, "closed: %s\n", event.error.message.data);
    CHECK(event.value != EVENSTEP_CLOSED);
  }
}

static inline evenstep_config local_server(void) {
  evenstep_config config = EVENSTEP_INIT(evenstep_config);
  config.url = getenv("TCP");
  return config;
}

static inline evenstep_session create(evenstep_config config) {
  evenstep_session session;
  OK(evenstep_session_new(&config, &session));
  return session;
}

static inline evenstep_session connected(evenstep_session session) {
  OK(evenstep_session_connect(session, 60000));
  await_state(session, EVENSTEP_CONNECTED);
  return session;
}

static inline evenstep_session_info info_of(evenstep_session session) {
  evenstep_session_info info = EVENSTEP_INIT(evenstep_session_info);
  OK(evenstep_session_get_info(session, &info));
  return info;
}

static inline evenstep_program load_module(const char *name, uint32_t flags) {
  enum { MOST = 16 << 20 };
  FILE *file = fopen(name, "rb");
  void *module = malloc(MOST);
  evenstep_program program;
  CHECK(file && module);
  OK(evenstep_program_load(module, fread(module, 1, MOST, file), flags, &program));
  free(module);
  fclose(file);
  return program;
}

/* Waits for the first frame in a phase, or a later one. */
static inline evenstep_frame play_until(evenstep_battle battle, uint32_t phase, uint64_t tick) {
  evenstep_frame frame = EVENSTEP_INIT(evenstep_frame);
  for (OK(evenstep_battle_frame(battle, &frame)); frame.phase < phase || frame.tick < tick; OK(evenstep_battle_frame(battle, &frame))) {
    CHECK(frame.phase != EVENSTEP_OVER);
    pause_briefly();
  }
  return frame;
}
