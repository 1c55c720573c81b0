/* Mistakes of a host, none of which may crash it. */
#include "check.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>

static evenstep_program builtin(void) {
  evenstep_program program;
  OK(evenstep_program_builtin(&program));
  return program;
}

static evenstep_battle offline(evenstep_program program) {
  evenstep_battle battle;
  OK(evenstep_battle_offline(program, 1, 2, NULL, 0, 120, &battle));
  return battle;
}

static void there_is_no_error_at_first(void) {
  CHECK(evenstep_abi_version() == EVENSTEP_ABI_VERSION);
  CHECK(last_error().status == EVENSTEP_OK && is(last_error().message, ""));
  FAILS(ARGUMENT, evenstep_last_error(NULL));
}

enum { SESSION = 1, PROGRAM = 2, BATTLE = 4 };

/* Gives a handle to every function but those of its own kind. */
static void refuse_everywhere(uint64_t h, int kind, evenstep_session session, evenstep_program program) {
  evenstep_type notify = type_of(0x09000303, 0, 0), request = type_of(0x09000101, 0, 0), view = type_of(0x09000804, 0, 0);
  evenstep_point point = {1, 1, 0};
  uint64_t out;
  uint32_t side;
  size_t size;
#define NO(call) FAILS(HANDLE, evenstep_##call)
#define NEW(type) &EVENSTEP_INIT(evenstep_##type)
  if (kind != SESSION) {
    NO(session_connect(h, 0)), NO(session_close(h)), NO(session_wake(h)), NO(session_set_token(h, "")), NO(unsubscribe(h, 3));
    NO(session_get_info(h, NEW(session_info))), NO(session_user_id(h, NULL, 0, &size)), NO(poll(h, 0, NEW(event)));
    NO(subscribe(h, &notify)), NO(send(h, &notify, 0, NULL, 0)), NO(call(h, &request, NULL, 0, 0, &out));
    NO(join(h, NEW(join_options), &out)), NO(list_rooms(h, "hall", &out)), NO(upload(h, &notify, NULL, 0, 0, &out));
    NO(world_watch(h)), NO(world_entities(h, NULL, 0, &size)), NO(world_entity(h, 0, NEW(entity))), NO(world_stop(h));
    NO(world_state(h, 0, NULL, 0, &size)), NO(world_map(h, NULL, 0, &side, &side)), NO(world_walk_to(h, &point));
    NO(world_walk(h, &point, 1)), NO(world_steer(h, 0, 0)), NO(world_place(h, &point, 0, 0)), NO(world_face(h, 0));
    NO(battle_listen(h, program, NULL));
  }
  if (kind != PROGRAM) {
    NO(program_get_info(h, NEW(program_info))), NO(program_release(h));
    NO(battle_listen(session, h, NULL)), NO(battle_offline(h, 0, 1, NULL, 0, 0, &out));
  }
  if (kind != BATTLE) {
    NO(battle_get_info(h, NEW(battle_info))), NO(battle_set_held(h, "ab", 2)), NO(battle_command(h, 1, NULL, 0, NULL));
    NO(battle_frame(h, NEW(frame))), NO(battle_get_stats(h, NEW(battle_stats))), NO(battle_outcome(h, NEW(outcome))), NO(battle_release(h));
    NO(battle_peers(h, NEW(peer), 1, &size));
  }
  NO(seat_leave(h, &out)), NO(seat_get_info(h, NEW(seat_info))), NO(seat_view(h, &view, NULL, 0, &size));
  NO(task_cancel(h)), NO(upload_write(h, "a", 1, &size)), NO(upload_end(h)), NO(download_accept(h, NULL, 0));
  CHECK(last_error().status == EVENSTEP_E_HANDLE && is(last_error().key, "evenstep.c.handle"));
}

static void stale_forged_and_wrong_handles_are_errors(void) {
  evenstep_session session = create(local_server()), closed = create(local_server());
  evenstep_program program = builtin(), released = builtin();
  evenstep_battle battle = offline(released), ended = offline(program);
  OK(evenstep_session_close(closed)), OK(evenstep_program_release(released)), OK(evenstep_battle_release(ended));
  uint64_t none[] = {0, 1, 2, UINT64_MAX, session + 1, (uint32_t)session, (uintptr_t)&session, closed, released, ended};
  for (size_t i = 0; i < sizeof none / sizeof *none; i++) refuse_everywhere(none[i], 0, session, program);
  refuse_everywhere(session, SESSION, session, program);
  refuse_everywhere(program, PROGRAM, session, program);
  refuse_everywhere(battle, BATTLE, session, program);
  play_until(battle, EVENSTEP_PLAYING, 2);
  OK(evenstep_session_close(session)), OK(evenstep_program_release(program)), OK(evenstep_battle_release(battle));
}

static void bad_arguments_are_errors(void) {
  evenstep_config config = local_server();
  evenstep_session s = create(config);
  evenstep_program p = builtin();
  evenstep_battle b = offline(p);
  evenstep_type notify = type_of(0x09000303, 0, 0), request = type_of(0x09000101, 0, 0);
  uint64_t out = 1;
  size_t size;
#define BAD(call) FAILS(ARGUMENT, evenstep_##call)
#define TYPE(...) &(evenstep_type){sizeof(evenstep_type), __VA_ARGS__}
  BAD(session_new(NULL, &out)), CHECK(out == 0), BAD(session_new(&config, NULL)), BAD(session_new(NEW(config), &out));
  BAD(session_set_token(s, NULL)), BAD(session_set_token(s, "\xff")), BAD(session_get_info(s, NULL)), BAD(poll(s, 0, NULL));
  BAD(session_user_id(s, NULL, 8, &size)), BAD(session_user_id(s, NULL, 0, NULL)), BAD(subscribe(s, NULL)), BAD(subscribe(s, &request));
  BAD(send(s, NULL, 0, NULL, 0)), BAD(send(s, &notify, 0, NULL, 1)), BAD(send(s, &notify, 0, "", SIZE_MAX)), BAD(send(s, &request, 0, NULL, 0));
  BAD(send(s, TYPE(0xF0000103, 0, 0), 0, NULL, 0)), BAD(send(s, TYPE(notify.id, 256, 0), 0, NULL, 0)), BAD(send(s, TYPE(notify.id, 0, 1u << 31), 0, NULL, 0));
  BAD(send(s, TYPE(notify.id, EVENSTEP_BULK, 0), 0, NULL, 0)), BAD(send(s, TYPE(notify.id, 0, EVENSTEP_KEYLESS), 0, NULL, 0));
  BAD(call(s, &request, NULL, 0, 0, NULL)), BAD(call(s, &notify, NULL, 0, 0, &out)), BAD(upload(s, &notify, NULL, 0, 0, &out));
  BAD(join(s, NULL, &out)), BAD(join(s, NEW(join_options), &out)), BAD(list_rooms(s, NULL, &out));
  BAD(world_entities(s, NULL, 1, &size)), BAD(world_entity(s, 0, NULL)), BAD(world_map(s, NULL, 0, NULL, NULL));
  BAD(world_walk_to(s, NULL)), BAD(world_walk(s, NULL, 1)), BAD(world_place(s, NULL, 0, 0)), BAD(world_steer(s, NAN, 0));
  BAD(program_builtin(NULL)), BAD(program_load(NULL, 1, 0, &out)), BAD(program_get_info(p, NULL));
  BAD(battle_offline(p, 0, 0, NULL, 0, 0, &out)), BAD(battle_offline(p, 0, 1, NULL, 0, 0, NULL)), BAD(battle_set_held(b, "abc", 3));
  BAD(battle_command(b, 1, (int64_t[5]){0}, 5, NULL)), BAD(battle_frame(b, NULL)), BAD(battle_get_stats(b, NULL)), BAD(battle_outcome(b, NULL));
  BAD(battle_peers(b, NULL, 1, &size)), BAD(battle_peers(b, NEW(peer), 1, NULL)), BAD(battle_peers(b, &(evenstep_peer){0}, 1, &size));
  size = 1, OK(evenstep_battle_peers(b, NULL, 0, &size)), CHECK(size == 0);
#define FLAGS(set) &(evenstep_battle_options){.size = sizeof(evenstep_battle_options), .flags = set}
  BAD(battle_listen(s, p, FLAGS(EVENSTEP_PEERS | 64))), BAD(battle_listen(s, p, FLAGS(EVENSTEP_LOOPBACK)));
  BAD(battle_listen(s, p, FLAGS(EVENSTEP_RELAY_ONLY))), CHECK(strstr(last_error().message.data, "need EVENSTEP_PEERS"));
#define TUNED(...) &(evenstep_battle_options){.size = sizeof(evenstep_battle_options), __VA_ARGS__}
  BAD(battle_listen(s, p, TUNED(.max_prediction = 65))), BAD(battle_listen(s, p, TUNED(.max_steps = -1)));
  BAD(battle_listen(s, p, TUNED(.max_delay = 61))), BAD(battle_listen(s, p, TUNED(.min_delay = 5, .max_delay = 4)));
  OK(evenstep_battle_listen(s, p, TUNED(.max_prediction = 64, .max_steps = 1024, .min_delay = 60)));
  BAD(join(s, &(evenstep_join_options){.size = sizeof(evenstep_join_options), .kind = "hall", .reserved = 1}, &out));
  FAILS(FAILED, evenstep_program_load("no module", 9, 0, &out));
  FAILS(STATE, evenstep_battle_outcome(b, NEW(outcome)));
  FAILS(STATE, evenstep_world_stop(s));
  FAILS(REFUSED, evenstep_send(s, &notify, 0, NULL, 0)), CHECK(is(last_error().key, "evenstep.no_session"));

  static char long_text[70000];
  memset(long_text, 'x', sizeof long_text - 1);
  const char *texts[] = {"gopher://127.0.0.1:1", long_text, long_text + 60000};
  for (int i = 0; i < 3; i++) config.url = texts[i], BAD(session_new(&config, &out)), CHECK(last_error().message.size < 4096);
  config = local_server(), config.compression = "rar", BAD(session_new(&config, &out));
  config = local_server(), config.tls_roots = "", BAD(session_new(&config, &out));
  config = local_server(), config.tls_key = "key", BAD(session_new(&config, &out));
  config = local_server(), config.queue_bytes = 1, BAD(session_new(&config, &out));
  OK(evenstep_session_close(s)), OK(evenstep_program_release(p)), OK(evenstep_battle_release(b));
}

static void structs_can_grow(void) {
  struct { evenstep_config config; uint64_t newer; } in = {local_server(), 1};
  struct { evenstep_event event; uint64_t newer, beyond; } out = {{.size = sizeof out.event + 8}, 1, 1};
  evenstep_session session;
  in.config.size = sizeof in;
  BAD(session_new(&in.config, &session));
  in.newer = 0;
  OK(evenstep_session_new(&in.config, &session));
  OK(evenstep_poll(session, 0, &out.event));
  CHECK(out.event.size == sizeof out.event + 8 && out.newer == 0 && out.beyond == 1 && is(out.event.body, ""));
  out.event.size = offsetof(evenstep_event, room); /* less than it ever had */
  BAD(poll(session, 0, &out.event));
  OK(evenstep_session_close(session));
}

static evenstep_session shared_session;
static evenstep_battle shared_battle;

static void *use_until_closed(void *unused) {
  evenstep_type request = type_of(0x09000101, 0, 0);
  evenstep_task task;
  CHECK(last_error().status == EVENSTEP_OK); /* it is not the main thread's */
  while (evenstep_poll(shared_session, 1, NEW(event)) != EVENSTEP_E_HANDLE) {
    CHECK(evenstep_call(shared_session, &request, "hi", 2, 0, &task) != EVENSTEP_E_PANIC);
    CHECK(evenstep_battle_frame(shared_battle, NEW(frame)) != EVENSTEP_E_PANIC);
  }
  return unused;
}

static void threads_may_use_what_another_closes(void) {
  evenstep_program program = builtin();
  for (int round = 0; round < 5; round++) {
    pthread_t threads[4];
    shared_session = connected(create(local_server()));
    shared_battle = offline(program);
    for (int i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], NULL, use_until_closed, NULL) == 0);
    while (info_of(shared_session).received < 50) pause_briefly();
    OK(evenstep_battle_release(shared_battle)), OK(evenstep_session_close(shared_session));
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  }
}

static volatile sig_atomic_t interrupted;
static void interrupt(int number) { interrupted = number; }

/* It runs last, so the library has long been at work. */
static void the_host_keeps_its_signals(void) {
  struct sigaction terminate;
  CHECK(sigaction(SIGTERM, NULL, &terminate) == 0 && terminate.sa_handler == SIG_DFL);
  raise(SIGUSR1);
  CHECK(interrupted == SIGUSR1);
}

int main(void) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = interrupt}, NULL);
  RUN(there_is_no_error_at_first);
  RUN(stale_forged_and_wrong_handles_are_errors);
  RUN(bad_arguments_are_errors);
  RUN(structs_can_grow);
  RUN(threads_may_use_what_another_closes);
  RUN(the_host_keeps_its_signals);
  return 0;
}
