/* Evenstep's client for C and C++, and for any language that can call C.
 * `evenstep build PACKAGE --target c` makes the library. docs/c.md is the manual.
 *
 * Status.  Every function but evenstep_abi_version returns EVENSTEP_OK or a
 *   negative status, and evenstep_last_error then says more. A pointer may be
 *   NULL only where that is stated, or if its size or capacity is 0.
 * Handles.  A handle is a number that is never 0 and never reused. One that is
 *   stale, made up or of another kind is EVENSTEP_E_HANDLE.
 * Threads.  Any thread may call any function. The library never calls back:
 *   news waits for evenstep_poll. Only those functions block that say so.
 * Memory.  The library copies what you pass before it returns, and you never
 *   free what it gives. Each pointer that it gives says how long it is valid.
 *   Text that you pass is UTF-8 and ends with a NUL, within 64 KiB; a body or
 *   a module has at most 64 MiB.
 * Copies.  A function with `buffer, capacity, size` sets *size to the full
 *   size, and fails with EVENSTEP_E_BUFFER if that is over capacity.
 * Growth.  Set a struct's `size` to its sizeof and the rest to zero, which is
 *   always a good default: `evenstep_event e = EVENSTEP_INIT(evenstep_event);`.
 *   Such structs gain fields at their end, and a library goes on taking their
 *   older sizes. Those without `size` never change. Ignore event kinds and
 *   flags that you do not know, and expect new statuses, causes, fates, endings
 *   and paths. States and phases are complete.
 * Bindings.  Every type is blittable: no bool, enum, union or bit field, and
 *   no struct passed by value. The calling convention is cdecl.
 */
#ifndef EVENSTEP_H
#define EVENSTEP_H

#include <stddef.h>
#include <stdint.h>

#ifndef EVENSTEP_API
#define EVENSTEP_API
#endif

#ifdef __cplusplus
template <typename T> inline T evenstep_init_() {
  T value = T();
  value.size = sizeof value;
  return value;
}
#define EVENSTEP_INIT(type) evenstep_init_<type>()
extern "C" {
#else
#define EVENSTEP_INIT(type) ((type){.size = sizeof(type)})
#endif

/* ---- Basics ---- */

/* major << 16 | minor. A library serves a header of the same major and of no
 * higher minor. */
#define EVENSTEP_ABI_VERSION 0x00010000u
EVENSTEP_API uint32_t evenstep_abi_version(void);

typedef int32_t evenstep_status;
enum {
  EVENSTEP_OK = 0,
  EVENSTEP_E_ARGUMENT = -1,  /* NULL, out of range or malformed */
  EVENSTEP_E_HANDLE = -2,
  EVENSTEP_E_STATE = -3,     /* not now: too early, too late or twice */
  EVENSTEP_E_BUFFER = -4,    /* the capacity is too small */
  EVENSTEP_E_LIMIT = -5,     /* too many at once; poll or release some */
  EVENSTEP_E_NOT_FOUND = -6, /* no such view, entity, map or way */
  EVENSTEP_E_REFUSED = -7,   /* by either end: see the error's code and key */
  EVENSTEP_E_OUTCOME_UNKNOWN = -8, /* the server may or may not have run it */
  EVENSTEP_E_CANCELLED = -9,
  EVENSTEP_E_TIMEOUT = -10,
  EVENSTEP_E_FAILED = -11,   /* the network, a module or the simulation */
  EVENSTEP_E_PANIC = -12     /* a bug in the library; please report it */
};

typedef uint64_t evenstep_session;
typedef uint64_t evenstep_seat;
typedef uint64_t evenstep_task; /* a call, a join, a transfer and so on */
typedef uint64_t evenstep_program;
typedef uint64_t evenstep_battle;

/* Bytes or text that the library owns. A NUL follows them, so text can be
 * printed as it is. Where there is none, size is 0 and data is "". */
typedef struct evenstep_bytes {
  const char *data;
  size_t size;
} evenstep_bytes;

typedef struct evenstep_argument {
  evenstep_bytes name, value;
} evenstep_argument;

typedef struct evenstep_error {
  evenstep_status status; /* EVENSTEP_OK if there is no error */
  uint32_t code;          /* module << 24 | type << 16 | number, or 0 */
  evenstep_bytes key;     /* to localise, such as "evenstep.room_full" */
  evenstep_bytes message; /* in English, for logs */
  const evenstep_argument *arguments; /* by name */
  size_t argument_count;
} evenstep_error;

/* Gives this thread's last failure, valid until its next or the thread's end.
 * Here texts are cut to 4 KiB in all, and arguments to 16. */
EVENSTEP_API evenstep_status evenstep_last_error(evenstep_error *error);

/* ---- Sessions ---- */

enum { /* evenstep_config.flags */
  EVENSTEP_NO_LANE = 1,  /* keep realtime and soft messages off UDP */
  EVENSTEP_ASK_TOKEN = 2 /* EVENSTEP_EVENT_TOKEN_NEEDED before each login */
};

/* Any text but url may be NULL. */
typedef struct evenstep_config {
  uint32_t size;
  uint32_t flags;
  const char *url;       /* tcp, tls, ws, wss, kcp, kcps, quic or https://host:port */
  const char *fallbacks; /* more URLs, separated by spaces, tried in turn */
  const char *token;     /* none asks to be a new guest */
  const char *compression; /* some of "lz4 zstd zlib snappy", or "none" */
  const uint8_t *server_key; /* NULL, or 32 bytes of X25519 to pin: sealing */
  const char *tls_roots;     /* PEM, trusted in place of the system's */
  const char *tls_server_name;
  const char *tls_certificate; /* PEM, with tls_key: the client's own */
  const char *tls_key;
  uint32_t version; /* of the schema, which the client states */
  /* How many bytes of events may wait: 1 MiB by default, 4 KiB to 1 GiB.
   * Beyond that they wait at the server, whose own limit ends in a resync. */
  uint32_t queue_bytes;
} evenstep_config;

enum { /* a session's state */
  EVENSTEP_IDLE = 0,
  EVENSTEP_CONNECTING = 1,
  EVENSTEP_CONNECTED = 2,
  EVENSTEP_RESUMING = 3, /* sends are queued */
  EVENSTEP_CLOSED = 4    /* for good; still call evenstep_session_close */
};

enum { /* evenstep_session_info.flags */
  EVENSTEP_LINK_LANE = 1,
  EVENSTEP_LINK_WEAK = 2
};

typedef struct evenstep_session_info {
  uint32_t size;
  uint32_t state;
  uint32_t flags;
  uint32_t server_version; /* of its schema */
  int64_t server_time_us;  /* since 1970 */
  int64_t rtt_us;
  double loss; /* of datagrams, 0 to 1 */
  uint64_t sent, received, dropped; /* messages */
  uint64_t queued_bytes;            /* of events that wait */
  uint64_t stalls; /* times that news had to wait for room in the queue */
} evenstep_session_info;

/* Makes a session. Subscribe, watch and listen, and then connect. */
EVENSTEP_API evenstep_status evenstep_session_new(const evenstep_config *config, evenstep_session *session);
/* Starts to log in; EVENSTEP_EVENT_STATE tells how it goes. It gives up after
 * timeout_ms, or with 0 never. Once logged in, a session resumes by itself. */
EVENSTEP_API evenstep_status evenstep_session_connect(evenstep_session session, uint32_t timeout_ms);
/* Logs out, blocking for up to two seconds. It ends the handle, those of its
 * seats, tasks and battles, and every pointer that came from them. */
EVENSTEP_API evenstep_status evenstep_session_close(evenstep_session session);
/* The same without logging out, so the seats wait for the next login. */
EVENSTEP_API evenstep_status evenstep_session_abandon(evenstep_session session);
/* Call it when the app is back in front or the network has changed. */
EVENSTEP_API evenstep_status evenstep_session_wake(evenstep_session session);
/* Sets the token of later logins, and answers EVENSTEP_EVENT_TOKEN_NEEDED. A
 * credential that the server has issued takes precedence. */
EVENSTEP_API evenstep_status evenstep_session_set_token(evenstep_session session, const char *token);
EVENSTEP_API evenstep_status evenstep_session_get_info(evenstep_session session, evenstep_session_info *info);
/* Copies the user's id, without a NUL. It is empty before the login. */
EVENSTEP_API evenstep_status evenstep_session_user_id(evenstep_session session, void *buffer, size_t capacity, size_t *size);

/* ---- Events ---- */

enum { /* evenstep_event.kind, and the fields that it sets */
  EVENSTEP_EVENT_NONE = 0,
  EVENSTEP_EVENT_STATE = 1,        /* value: the state. error: why it was lost */
  EVENSTEP_EVENT_CREDENTIAL = 2,   /* body: keep it, as the next run's token */
  EVENSTEP_EVENT_TOKEN_NEEDED = 3, /* call evenstep_session_set_token */
  EVENSTEP_EVENT_RESYNC = 4,       /* messages may have been lost, both ways */
  EVENSTEP_EVENT_MESSAGE = 5,      /* id, body, seat or 0: a notify or a whole view */
  EVENSTEP_EVENT_REFUSED = 6,      /* id, error: a notify, ours or the server's */
  /* task, error. The last event of every task, whose handle ends with it. See
   * the function that started it for the rest. */
  EVENSTEP_EVENT_DONE = 7,
  EVENSTEP_EVENT_JOINED = 8, /* seat: before all else of it */
  EVENSTEP_EVENT_LEFT = 9,   /* seat, error: its handle ends at the next poll */
  EVENSTEP_EVENT_ROOM = 10,  /* task, room: one of a listing */
  /* task, id, body: its description. value: its size, or 0 if unknown. Call
   * evenstep_download_accept or evenstep_task_cancel. */
  EVENSTEP_EVENT_DOWNLOAD = 11,
  /* task, body. value: its offset. Trust none until DONE without an error. */
  EVENSTEP_EVENT_DOWNLOAD_DATA = 12,
  EVENSTEP_EVENT_UPLOAD_PROGRESS = 13, /* task. value: bytes that the server has */
  EVENSTEP_EVENT_WORLD = 14,           /* seat. value: the player's own entity */
  EVENSTEP_EVENT_ENTITY_ENTER = 15,    /* value: the entity. body: its state */
  EVENSTEP_EVENT_ENTITY_CHANGE = 16,   /* the same; or its flags have changed */
  EVENSTEP_EVENT_ENTITY_LEAVE = 17,    /* value: the entity */
  EVENSTEP_EVENT_DISPLACED = 18,       /* value: an EVENSTEP_CAUSE_ */
  EVENSTEP_EVENT_WORLD_ERROR = 19,     /* error */
  /* battle, which is yours to release, and seat; or else an error, for a match
   * that cannot be played. */
  EVENSTEP_EVENT_BATTLE = 20,
  /* error: why a connection or an attempt at one failed. value: the
   * milliseconds until the next. */
  EVENSTEP_EVENT_RETRY = 21
};

typedef struct evenstep_room {
  evenstep_bytes id, kind, label;
  uint32_t members, capacity, locked, reserved;
} evenstep_room;

typedef struct evenstep_event {
  uint32_t size;
  uint32_t kind;
  evenstep_seat seat;
  evenstep_task task;
  evenstep_battle battle;
  uint64_t value;
  uint32_t id; /* of a message's type */
  uint32_t reserved;
  evenstep_bytes body;
  evenstep_error error;
  const evenstep_room *room;
} evenstep_event;

/* Takes the next event, blocking for up to timeout_ms; without one, kind is
 * EVENSTEP_EVENT_NONE. On each frame, call it with 0 until then. The event's
 * pointers are valid until the session's next poll, so poll it from one thread
 * at a time; a poll beside another is EVENSTEP_E_STATE. */
EVENSTEP_API evenstep_status evenstep_poll(evenstep_session session, uint32_t timeout_ms, evenstep_event *event);

/* Ends a task early. Its DONE still comes, and says how it really ended. */
EVENSTEP_API evenstep_status evenstep_task_cancel(evenstep_task task);

/* ---- Messages ---- */

enum { /* evenstep_type.message_class */
  EVENSTEP_CONTROL = 0,
  EVENSTEP_REALTIME = 1,
  EVENSTEP_SOFT = 2,
  EVENSTEP_NOTICE = 3,
  EVENSTEP_BULK = 4
};

enum { /* evenstep_type.flags */
  EVENSTEP_SEALED = 1,
  EVENSTEP_RESPONSE_SEALED = 2,
  EVENSTEP_KEYLESS = 4,
  EVENSTEP_IDEMPOTENT = 8, /* the call is retried after a system error */
  EVENSTEP_COMPRESS_FROM_64 = 16,
  EVENSTEP_COMPRESS_NEVER = 32,
  EVENSTEP_TO_SERVER = 64,
  EVENSTEP_TO_CLIENT = 128,
  /* For a binding that has its own rooms and world client: the id may be of
   * module 240 or 242. Seats still come as events. */
  EVENSTEP_OWN_MODULE = 256
};

/* A type of message, as the schema declares it. Bodies are opaque: encode them
 * with nanopb, protobuf's C++ runtime or whatever the server's codec takes. */
typedef struct evenstep_type {
  uint32_t size;
  uint32_t id; /* module << 24 | action << 8 | kind */
  uint32_t message_class;
  uint32_t flags;
} evenstep_type;

/* Has notifies or views of a type come as EVENSTEP_EVENT_MESSAGE, and bulk ones
 * as EVENSTEP_EVENT_DOWNLOAD. It replaces an earlier subscription to the id. */
EVENSTEP_API evenstep_status evenstep_subscribe(evenstep_session session, const evenstep_type *type);
/* Events that already wait still come. */
EVENSTEP_API evenstep_status evenstep_unsubscribe(evenstep_session session, uint32_t id);

/* Queues a notify. target is a session, or a seat for its room. key is that of
 * a realtime or soft message, and otherwise ignored. */
EVENSTEP_API evenstep_status evenstep_send(uint64_t target, const evenstep_type *type, uint64_t key, const void *body, size_t size);
/* Sends a request. DONE has the response's id and body. A timeout_ms of 0 is 30
 * seconds. Calls and control notifies leave in the order in which they were
 * made. A session has up to 1,024 tasks whose DONE is not yet polled. */
EVENSTEP_API evenstep_status evenstep_call(uint64_t target, const evenstep_type *type, const void *body, size_t size, uint32_t timeout_ms, evenstep_task *task);

/* ---- Rooms ---- */

enum { /* evenstep_join_options.flags */
  EVENSTEP_CREATE = 1, /* open a new room of that kind */
  EVENSTEP_PRIVATE = 2 /* with EVENSTEP_CREATE: unlisted, with an invite code */
};

/* The first of invite_code, room_id and kind that is not NULL picks the room. */
typedef struct evenstep_join_options {
  uint32_t size;
  uint32_t flags;
  const char *invite_code, *room_id, *kind;
  const void *join_args; /* the body of a message for the room's Join hook */
  size_t join_args_size;
  const void *room_args; /* with EVENSTEP_CREATE, for its New hook */
  size_t room_args_size;
  uint32_t join_args_id, room_args_id; /* their types, or 0 for none */
  uint32_t timeout_ms;
  uint32_t reserved;
} evenstep_join_options;

/* Its texts are valid as long as the seat's handle. */
typedef struct evenstep_seat_info {
  uint32_t size;
  uint32_t reserved;
  uint64_t number;
  evenstep_bytes room_id, kind, invite_code;
} evenstep_seat_info;

/* Takes a seat. DONE has it, after EVENSTEP_EVENT_JOINED if it is new. */
EVENSTEP_API evenstep_status evenstep_join(evenstep_session session, const evenstep_join_options *options, evenstep_task *task);
/* Gives an EVENSTEP_EVENT_ROOM for each of the oldest 1,000 public rooms of a
 * kind, and then DONE. */
EVENSTEP_API evenstep_status evenstep_list_rooms(evenstep_session session, const char *kind, evenstep_task *task);
EVENSTEP_API evenstep_status evenstep_seat_leave(evenstep_seat seat, evenstep_task *task);
EVENSTEP_API evenstep_status evenstep_seat_get_info(evenstep_seat seat, evenstep_seat_info *info);
/* Copies the newest view of a type that the room has published to the seat. */
EVENSTEP_API evenstep_status evenstep_seat_view(evenstep_seat seat, const evenstep_type *type, void *buffer, size_t capacity, size_t *size);

/* ---- Transfers ---- */

/* Starts an upload that a bulk notify describes. total is 0 if unknown. DONE
 * has the error of the server's handler. */
EVENSTEP_API evenstep_status evenstep_upload(evenstep_session session, const evenstep_type *type, const void *description, size_t size, uint64_t total, evenstep_task *task);
/* Takes as much as fits in a buffer of 256 KiB. Offer the rest again later. */
EVENSTEP_API evenstep_status evenstep_upload_write(evenstep_task task, const void *data, size_t size, size_t *taken);
/* Says that all is written. */
EVENSTEP_API evenstep_status evenstep_upload_end(evenstep_task task);
/* Lets a download's data come. prefix is what is left of an earlier attempt, up
 * to 1 GiB, or empty; only the rest then crosses the network. */
EVENSTEP_API evenstep_status evenstep_download_accept(evenstep_task task, const void *prefix, size_t size);

/* ---- The world ---- */

enum { /* why the server overruled the player's movement */
  EVENSTEP_CAUSE_CORRECTED = 1,
  EVENSTEP_CAUSE_LATE = 2,
  EVENSTEP_CAUSE_BLOCKED = 3,
  EVENSTEP_CAUSE_TELEPORTED = 4,
  EVENSTEP_CAUSE_STUNNED = 5,
  EVENSTEP_CAUSE_KNOCKED_BACK = 6,
  EVENSTEP_CAUSE_LED = 7
};

enum { /* evenstep_entity.flags */
  EVENSTEP_ENTITY_SELF = 1,
  EVENSTEP_ENTITY_MOVING = 2,
  EVENSTEP_ENTITY_BUSY = 4,   /* in a battle, or on its way to another world */
  EVENSTEP_ENTITY_DISTANT = 8 /* too far off to get updates */
};

typedef struct evenstep_point {
  double x, y, z; /* in cells; z is the height above the ground */
} evenstep_point;

/* An entity as it is to be drawn now. The player's own is predicted. */
typedef struct evenstep_entity {
  uint32_t size;
  uint32_t flags;
  uint64_t id;
  evenstep_point at;
  double facing;  /* radians from the x axis towards the y axis */
  double speed;   /* cells a second */
  uint64_t sight; /* send it with a shot, for the server's Entity.Saw */
} evenstep_entity;

/* Follows the worlds that the session is seated in. Call it before connecting. */
EVENSTEP_API evenstep_status evenstep_world_watch(evenstep_session session);
/* Copies the entities in view, by id; capacity and *count are in entities. Set
 * the size of the first. */
EVENSTEP_API evenstep_status evenstep_world_entities(evenstep_session session, evenstep_entity *entities, size_t capacity, size_t *count);
/* An id of 0 is the player's own, here and in evenstep_world_state. */
EVENSTEP_API evenstep_status evenstep_world_entity(evenstep_session session, uint64_t id, evenstep_entity *entity);
/* Copies an entity's newest state, a protobuf message. */
EVENSTEP_API evenstep_status evenstep_world_state(evenstep_session session, uint64_t id, void *buffer, size_t capacity, size_t *size);
/* Copies the cells as they are now, row by row: 1 if blocked, else 0. It sets
 * *width and *height even if they do not fit. */
EVENSTEP_API evenstep_status evenstep_world_map(evenstep_session session, uint8_t *cells, size_t capacity, uint32_t *width, uint32_t *height);
/* Finds a way to a point, and starts walking at once. */
EVENSTEP_API evenstep_status evenstep_world_walk_to(evenstep_session session, const evenstep_point *goal);
/* Walks straight to each of up to 63 points in turn. */
EVENSTEP_API evenstep_status evenstep_world_walk(evenstep_session session, const evenstep_point *points, size_t count);
/* Holds a stick until the next call. Full tilt has length 1; 0, 0 lets go. */
EVENSTEP_API evenstep_status evenstep_world_steer(evenstep_session session, double x, double y);
/* Claims, on every frame, where the game's own character controller is. */
EVENSTEP_API evenstep_status evenstep_world_place(evenstep_session session, const evenstep_point *at, double facing, uint32_t moving);
EVENSTEP_API evenstep_status evenstep_world_face(evenstep_session session, double radians);
EVENSTEP_API evenstep_status evenstep_world_stop(evenstep_session session);

/* ---- Simulations ---- */

enum { /* how to run a module */
  EVENSTEP_INTERPRET = 1 /* make no machine code; always so on iOS */
};

/* Its texts are valid as long as the program's handle. */
typedef struct evenstep_program_info {
  uint32_t size;
  uint32_t input_size;
  uint64_t layout; /* must equal that of the generated readers */
  uint64_t assets;
  uint32_t kit;
  uint32_t reserved;
  evenstep_bytes name, version;
} evenstep_program_info;

/* Gives a new handle to the simulation that is built into the library. */
EVENSTEP_API evenstep_status evenstep_program_builtin(evenstep_program *program);
/* Loads a WebAssembly module that `evenstep build` made, of any game. It blocks
 * for seconds, so call it off the render thread. */
EVENSTEP_API evenstep_status evenstep_program_load(const void *module, size_t size, uint32_t flags, evenstep_program *program);
EVENSTEP_API evenstep_status evenstep_program_get_info(evenstep_program program, evenstep_program_info *info);
/* Ends the handle. Sessions and battles that use the program keep it. */
EVENSTEP_API evenstep_status evenstep_program_release(evenstep_program program);

/* ---- Battles ---- */

enum { /* evenstep_battle_options.flags, beside EVENSTEP_INTERPRET */
  /* Play other versions of the game that have the same layout, by fetching the
   * match's module from the server. */
  EVENSTEP_HOT_UPDATE = 2,
  EVENSTEP_NO_UPLOAD = 4, /* keep the replay of a match that went out of step */
  /* Send inputs straight to the other players when the server offers that; see
   * docs/p2p.md. Other matches come as ever. The next two need it. */
  EVENSTEP_PEERS = 8,
  EVENSTEP_RELAY_ONLY = 16, /* keep this player's addresses from the others */
  EVENSTEP_LOOPBACK = 32    /* look for peers only on this machine */
};

/* Counts are ticks, and 0 is the default; see docs/battles.md. */
typedef struct evenstep_battle_options {
  uint32_t size;
  uint32_t flags;
  int32_t max_prediction; /* up to 64 */
  int32_t max_steps;      /* up to 1,024 */
  int32_t min_delay;      /* negative for none */
  int32_t max_delay;      /* from min_delay to 60 */
  const char *kind; /* NULL takes the battles of the program's name */
} evenstep_battle_options;

/* Its data is valid as long as the battle's handle. */
typedef struct evenstep_battle_info {
  uint32_t size;
  int32_t place; /* among the players, or -1 for a spectator */
  uint32_t players;
  uint32_t tick_rate;
  uint64_t seed;
  uint64_t layout;    /* must equal that of the generated readers */
  evenstep_seat seat; /* 0 offline */
  evenstep_bytes data; /* the game's own setup */
} evenstep_battle_info;

enum { /* evenstep_frame.phase */
  EVENSTEP_WAITING = 0, /* for the others to load */
  EVENSTEP_CATCHING_UP = 1,
  EVENSTEP_PLAYING = 2,
  EVENSTEP_SETTLING = 3, /* for the server's word */
  EVENSTEP_OVER = 4
};

enum { /* evenstep_sim_event.status */
  EVENSTEP_PREDICTED = 0, /* start the effect */
  EVENSTEP_CONFIRMED = 1, /* give the reward */
  EVENSTEP_CANCELLED = 2  /* take the effect back */
};

/* News of an event of the simulation, which tick, hash and ordinal identify. */
typedef struct evenstep_sim_event {
  uint64_t tick, hash;
  uint32_t ordinal;
  uint16_t kind; /* the index of its type in the game's Events */
  uint8_t status;
  uint8_t is_final; /* it is the match's result */
  evenstep_bytes data;
} evenstep_sim_event;

enum { /* evenstep_notice.fate */
  EVENSTEP_FATE_RAN = 0,
  EVENSTEP_FATE_LATE = 1,
  EVENSTEP_FATE_EXCLUDED = 2,
  EVENSTEP_FATE_TOO_MANY = 3,
  EVENSTEP_FATE_EARLY = 4,
  EVENSTEP_FATE_ENDED = 5
};

/* What became of a command. */
typedef struct evenstep_notice {
  uint64_t id, tick;
  uint32_t kind, fate;
} evenstep_notice;

/* What to draw. States are in the portable encoding, for the generated readers.
 * They may be empty once the simulation has failed. */
typedef struct evenstep_frame {
  uint32_t size;
  uint32_t phase;
  uint64_t tick;   /* how many ticks current has been through */
  double blend;    /* draw this much of the way from previous to current */
  double progress; /* of catching up, 0 to 1 */
  evenstep_bytes previous, current;
  /* Empty unless this frame rolled back: one tick as it was shown, and as it is
   * now. Fade their difference out to hide the jump. */
  evenstep_bytes mispredicted, corrected;
  const evenstep_sim_event *events;
  size_t event_count;
  const evenstep_notice *notices;
  size_t notice_count;
} evenstep_frame;

/* The fields of client/battle's Stats. */
typedef struct evenstep_battle_stats {
  uint32_t size;
  uint32_t prediction, delay, last_rollback, max_prediction;
  uint32_t reserved;
  uint64_t confirmed, displayed;
  uint64_t hash, hash_ticks; /* this client's own, after so many ticks */
  uint64_t rollbacks, resimulated, frozen, inputs, late;
  uint64_t commands_run, commands_dropped, malformed;
  double lead;
  uint64_t resyncs;
} evenstep_battle_stats;

enum { EVENSTEP_MAX_PEERS = 3 }; /* a later library may have more */

enum { /* evenstep_peer.path; a greater one is better */
  EVENSTEP_PATH_SERVER = 0, /* the two players' own connections */
  EVENSTEP_PATH_TURN = 1,
  EVENSTEP_PATH_DIRECT = 2
};

/* Another player of a match among peers, as this one reaches them now. */
typedef struct evenstep_peer {
  uint32_t size;
  int32_t place;
  uint32_t path;
  uint32_t reserved;
  int64_t rtt_us;     /* on that path, or 0 until it is measured */
  int64_t connect_us; /* how long it took until that path first worked */
  uint64_t sent;      /* bytes of inputs, on all paths */
} evenstep_peer;

enum { /* evenstep_outcome.ending */
  EVENSTEP_ENDING_FINISHED = 1,
  EVENSTEP_ENDING_DISPUTED = 2,
  EVENSTEP_ENDING_ABORTED = 3,
  EVENSTEP_ENDING_ABANDONED = 4,
  EVENSTEP_ENDING_TOO_LONG = 5,
  EVENSTEP_ENDING_SHUTDOWN = 6,
  EVENSTEP_ENDING_FAILED = 7
};

/* The server's word. hash and result are set only if the match is finished;
 * result's data is valid as long as the battle's handle. */
typedef struct evenstep_outcome {
  uint32_t size;
  uint32_t ending;
  uint64_t ticks, hash;
  evenstep_sim_event result;
} evenstep_outcome;

/* Has each match of a program that the session is seated in, as a player or a
 * spectator, come as EVENSTEP_EVENT_BATTLE. Call it before connecting, once for
 * each game. options may be NULL. */
EVENSTEP_API evenstep_status evenstep_battle_listen(evenstep_session session, evenstep_program program, const evenstep_battle_options *options);
/* Starts a match without a server, in place 0. A tick_rate of 0 is 30. */
EVENSTEP_API evenstep_status evenstep_battle_offline(evenstep_program program, uint64_t seed, uint32_t players, const void *data, size_t size, uint32_t tick_rate, evenstep_battle *battle);
EVENSTEP_API evenstep_status evenstep_battle_get_info(evenstep_battle battle, evenstep_battle_info *info);
/* Sets the stick and the buttons for the coming ticks: input_size bytes. */
EVENSTEP_API evenstep_status evenstep_battle_set_held(evenstep_battle battle, const void *input, size_t size);
/* Gives a command with up to 4 arguments. Unless it is refused here, exactly one
 * notice with *id will tell its fate. id may be NULL. */
EVENSTEP_API evenstep_status evenstep_battle_command(evenstep_battle battle, uint16_t kind, const int64_t *arguments, size_t count, uint64_t *id);
/* Simulates up to the present, on this thread. Call it at least once a tick
 * until the phase is EVENSTEP_OVER, and keep polling the session. The first call
 * tells the server that the game has loaded. The frame's pointers are valid
 * until the battle's next frame or its end. */
EVENSTEP_API evenstep_status evenstep_battle_frame(evenstep_battle battle, evenstep_frame *frame);
EVENSTEP_API evenstep_status evenstep_battle_get_stats(evenstep_battle battle, evenstep_battle_stats *stats);
/* Copies the other players, by place; capacity and *count are in peers. Set the
 * size of the first. There are none unless the match is among peers. */
EVENSTEP_API evenstep_status evenstep_battle_peers(evenstep_battle battle, evenstep_peer *peers, size_t capacity, size_t *count);
/* Once a frame was EVENSTEP_OVER. It fails if the simulation did, or if the seat
 * ended before the server's word came. */
EVENSTEP_API evenstep_status evenstep_battle_outcome(evenstep_battle battle, evenstep_outcome *outcome);
/* Ends the handle and its pointers, and gives up a match that is not over. */
EVENSTEP_API evenstep_status evenstep_battle_release(evenstep_battle battle);

#ifdef __cplusplus
}
#endif
#endif
