/* The conformance suite's driver for the C library. */
#define _DEFAULT_SOURCE
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "body.h"
#include "evenstep.h"
#include "fight.h"

#define IS(a, b) (strcmp(a, b) == 0)
#define TYPE(id, delivery) {sizeof(evenstep_type), id, delivery, 0}
enum { MAX_LINE = 4 << 20, TYPES = 6, TASKS = 16 };

static const evenstep_type echo = TYPE(0x09000101, EVENSTEP_CONTROL);
static const struct {
  const char *name;
  evenstep_type type;
} types[TYPES] = {
    {"note", TYPE(0x09000203, EVENSTEP_CONTROL)}, {"pose", TYPE(0x09000303, EVENSTEP_REALTIME)},
    {"flag", TYPE(0x09000403, EVENSTEP_SOFT)},    {"news", TYPE(0x09000503, EVENSTEP_NOTICE)},
    {"board", TYPE(0x09000604, EVENSTEP_CONTROL)}, {"parcel", TYPE(0x09000703, EVENSTEP_BULK)},
};

/* A task under way, with what it has gathered or has yet to upload. */
typedef struct job {
  evenstep_task task;
  char order[16], *data;
  size_t size, uploaded;
  FILE *gathered;
} job;

static evenstep_session session;
static evenstep_seat seat; /* the newest */
static evenstep_battle battle;
static job jobs[TASKS], *uploading;
static char scratch[MAX_LINE];

static void fault(const char *text) {
  printf("fault\t%s\n", text);
  exit(1);
}

static void must(evenstep_status status) {
  evenstep_error error;
  if (status != EVENSTEP_OK) fault(evenstep_last_error(&error) == EVENSTEP_OK ? error.message.data : "unknown");
}

static const evenstep_type *type_named(const char *name) {
  for (int i = 0; i < TYPES; i++) {
    if (IS(types[i].name, name)) return &types[i].type;
  }
  return NULL;
}

static job *job_of(evenstep_task task) {
  for (int i = 0; i < TASKS; i++) {
    if (jobs[i].task == task) return &jobs[i];
  }
  fault("no such task");
  return NULL;
}

static job *new_job(const char *order) {
  job *j = job_of(0);
  snprintf(j->order, sizeof j->order, "%s", order);
  j->gathered = open_memstream(&j->data, &j->size);
  return j;
}

static evenstep_seat_info seat_info(evenstep_seat of) {
  evenstep_seat_info info = EVENSTEP_INIT(evenstep_seat_info);
  info.room_id.data = "";
  if (of) must(evenstep_seat_get_info(of, &info));
  return info;
}

static void print_error(const evenstep_error *error) {
  printf("\t%" PRIu32 "\t%s\t", error->code, error->key.data);
  for (size_t i = 0; i < error->argument_count; i++) {
    printf("%s%s=%s", i ? "," : "", error->arguments[i].name.data, error->arguments[i].value.data);
  }
}

static void print_body(const char *data, size_t size) {
  body b = decode(data, size);
  printf("\t%" PRIu32 "\t%" PRIu32 "\t%.*s", b.key, b.n, b.size, b.text);
}

static void print_done(const evenstep_event *e) {
  job *j = job_of(e->task);
  fclose(j->gathered);
  printf("%s", j->order);
  if (e->error.status != EVENSTEP_OK) {
    printf("\terror");
    print_error(&e->error);
  } else {
    printf("%s%s", IS(j->order, "download") ? "" : "\tok", j->data);
    if (IS(j->order, "call")) print_body(e->body.data, e->body.size);
    if (IS(j->order, "join") || IS(j->order, "invite") || IS(j->order, "create")) printf("\t%s", seat_info(e->seat).room_id.data);
  }
  free(j->data);
  j->task = 0;
}

static void handle(const evenstep_event *e) {
  size_t size;
  body b;
  switch (e->kind) {
  case EVENSTEP_EVENT_STATE:
    if (e->value == EVENSTEP_CONNECTED) {
      must(evenstep_session_user_id(session, scratch, sizeof scratch, &size));
      printf("connected\t%.*s", (int)size, scratch);
    } else if (e->value == EVENSTEP_CONNECTING) {
      printf("connecting");
    } else {
      printf(e->value == EVENSTEP_RESUMING ? "resuming" : "closed");
      print_error(&e->error);
    }
    break;
  case EVENSTEP_EVENT_RETRY:
    printf("retry");
    print_error(&e->error);
    printf("\t%" PRIu64, e->value);
    break;
  case EVENSTEP_EVENT_CREDENTIAL: printf("credential\t%s", e->body.data); break;
  case EVENSTEP_EVENT_RESYNC: printf("resync"); break;
  case EVENSTEP_EVENT_MESSAGE:
    for (int i = 0; i < TYPES; i++) {
      if (types[i].type.id == e->id) printf("%s\t%s", types[i].name, seat_info(e->seat).room_id.data);
    }
    print_body(e->body.data, e->body.size);
    break;
  case EVENSTEP_EVENT_REFUSED:
    printf("refused\t%" PRIu32, e->id);
    print_error(&e->error);
    break;
  case EVENSTEP_EVENT_DONE: print_done(e); break;
  case EVENSTEP_EVENT_JOINED:
    seat = e->seat;
    printf("joined\t%s\t%s\t%s", seat_info(seat).room_id.data, seat_info(seat).kind.data, seat_info(seat).invite_code.data);
    break;
  case EVENSTEP_EVENT_LEFT:
    printf("left\t%s", seat_info(e->seat).room_id.data);
    print_error(&e->error);
    break;
  case EVENSTEP_EVENT_ROOM:
    fprintf(job_of(e->task)->gathered, "\t%s\t%" PRIu32 "\t%" PRIu32, e->room->id.data, e->room->members, e->room->capacity);
    return;
  case EVENSTEP_EVENT_DOWNLOAD:
    b = decode(e->body.data, e->body.size);
    new_job("download")->task = e->task;
    fprintf(job_of(e->task)->gathered, "\t%.*s\t", b.size, b.text);
    must(evenstep_download_accept(e->task, NULL, 0));
    return;
  case EVENSTEP_EVENT_DOWNLOAD_DATA: fwrite(e->body.data, 1, e->body.size, job_of(e->task)->gathered); return;
  case EVENSTEP_EVENT_WORLD: printf("world\t%" PRIu64, e->value); break;
  case EVENSTEP_EVENT_ENTITY_ENTER:
  case EVENSTEP_EVENT_ENTITY_CHANGE:
    b = decode(e->body.data, e->body.size);
    printf("%s\t%" PRIu64 "\t%.*s", e->kind == EVENSTEP_EVENT_ENTITY_ENTER ? "enter" : "change", e->value, b.size, b.text);
    break;
  case EVENSTEP_EVENT_ENTITY_LEAVE: printf("gone\t%" PRIu64, e->value); break;
  case EVENSTEP_EVENT_DISPLACED: printf("displaced"); break;
  case EVENSTEP_EVENT_WORLD_ERROR:
  case EVENSTEP_EVENT_BATTLE:
    if (e->error.status != EVENSTEP_OK) fault(e->error.message.data);
    battle = e->battle;
    return;
  default: return;
  }
  putchar('\n');
}

static void open_session(char **a) {
  evenstep_config config = EVENSTEP_INIT(evenstep_config);
  evenstep_program program;
  config.url = a[0];
  config.token = a[1];
  config.version = (uint32_t)atol(a[2]);
  must(evenstep_session_new(&config, &session));
  for (int i = 0; i < TYPES; i++) must(evenstep_subscribe(session, &types[i].type));
  must(evenstep_world_watch(session));
  must(evenstep_program_builtin(&program));
  must(evenstep_battle_listen(session, program, NULL));
  must(evenstep_session_connect(session, 0));
}

static char *unsent;

static void obey(const char *order, char **a) {
  uint64_t target = a[0] && IS(a[0], "seat") ? seat : session;
  size_t size;
  if (IS(order, "connect")) {
    open_session(a);
  } else if (IS(order, "close")) {
    must(evenstep_session_close(session));
    session = 0;
  } else if (IS(order, "time")) {
    evenstep_session_info info = EVENSTEP_INIT(evenstep_session_info);
    must(evenstep_session_get_info(session, &info));
    printf("time\t%" PRId64 "\n", info.server_time_us);
  } else if (IS(order, "send")) {
    must(evenstep_send(target, type_named(a[1]), (uint64_t)atol(a[2]), scratch, encode(scratch, atol(a[2]), atol(a[3]), a[4])));
  } else if (IS(order, "call")) {
    size = encode(scratch, atol(a[1]), atol(a[2]), a[3]);
    must(evenstep_call(target, &echo, scratch, size, (uint32_t)atol(a[4]), &new_job(order)->task));
  } else if (IS(order, "join") || IS(order, "invite") || IS(order, "create")) {
    evenstep_join_options options = EVENSTEP_INIT(evenstep_join_options);
    *(IS(order, "invite") ? &options.invite_code : &options.kind) = a[0];
    options.flags = IS(order, "create") ? EVENSTEP_CREATE | EVENSTEP_PRIVATE : 0;
    must(evenstep_join(session, &options, &new_job(order)->task));
  } else if (IS(order, "list")) {
    must(evenstep_list_rooms(session, a[0], &new_job(order)->task));
  } else if (IS(order, "leave")) {
    must(evenstep_seat_leave(seat, &new_job(order)->task));
  } else if (IS(order, "view")) {
    must(evenstep_seat_view(seat, type_named("board"), scratch, sizeof scratch, &size));
    printf("view\t%s", seat_info(seat).room_id.data);
    print_body(scratch, size);
    putchar('\n');
  } else if (IS(order, "upload")) {
    uploading = new_job(order);
    uploading->uploaded = 0;
    unsent = strdup(a[1]);
    must(evenstep_upload(session, type_named("parcel"), scratch, encode(scratch, 0, 0, a[0]), strlen(unsent), &uploading->task));
  } else if (IS(order, "walk")) {
    must(evenstep_world_walk_to(session, &(evenstep_point){atof(a[0]), atof(a[1]), 0}));
  } else if (IS(order, "where")) {
    evenstep_entity entity = EVENSTEP_INIT(evenstep_entity);
    must(evenstep_world_entity(session, (uint64_t)atol(a[0]), &entity));
    printf("where\t%f\t%f\n", entity.at.x, entity.at.y);
  } else if (IS(order, "hold")) {
    uint8_t held[FIGHT_INPUT_SIZE];
    fight_encode_input(&(fight_Input){.stick = (uint8_t)atoi(a[0])}, held);
    if (battle) must(evenstep_battle_set_held(battle, held, sizeof held));
  } else if (IS(order, "command")) {
    if (battle) evenstep_battle_command(battle, (uint16_t)atoi(a[0]), NULL, 0, NULL); /* the outcome counts those that ran */
  } else {
    fault("unknown order");
  }
}

static void upload(void) {
  size_t taken, left = strlen(unsent + uploading->uploaded);
  must(evenstep_upload_write(uploading->task, unsent + uploading->uploaded, left, &taken));
  uploading->uploaded += taken;
  if (taken < left) return;
  must(evenstep_upload_end(uploading->task));
  free(unsent);
  uploading = NULL;
}

static void play(void) {
  static int playing;
  evenstep_frame frame = EVENSTEP_INIT(evenstep_frame);
  evenstep_battle_info info = EVENSTEP_INIT(evenstep_battle_info);
  evenstep_outcome outcome = EVENSTEP_INIT(evenstep_outcome);
  evenstep_battle_stats stats = EVENSTEP_INIT(evenstep_battle_stats);
  must(evenstep_battle_frame(battle, &frame));
  must(evenstep_battle_get_info(battle, &info));
  if (frame.phase == EVENSTEP_PLAYING && !playing++) printf("playing\t%" PRId32 "\n", info.place);
  if (frame.phase != EVENSTEP_OVER) return;
  must(evenstep_battle_outcome(battle, &outcome));
  must(evenstep_battle_get_stats(battle, &stats));
  printf("outcome\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\n", outcome.ticks, outcome.hash, stats.hash, stats.commands_run);
  must(evenstep_battle_release(battle));
  battle = 0;
  playing = 0;
}

int main(void) {
  static char input[MAX_LINE];
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
  for (size_t held = 0;;) {
    if (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 10) > 0) {
      ssize_t got = read(STDIN_FILENO, input + held, sizeof input - held);
      if (got <= 0) return 0;
      held += (size_t)got;
    }
    for (char *end; (end = memchr(input, '\n', held));) {
      char *rest = input, *words[8];
      *end++ = 0;
      for (int i = 0; i < 8; i++) words[i] = strsep(&rest, "\t");
      obey(words[0], words + 1);
      held -= (size_t)(end - input);
      memmove(input, end, held);
    }
    for (evenstep_event e = EVENSTEP_INIT(evenstep_event); session; handle(&e)) {
      must(evenstep_poll(session, 0, &e));
      if (e.kind == EVENSTEP_EVENT_NONE) break;
    }
    if (uploading) upload();
    if (battle) play();
  }
}
