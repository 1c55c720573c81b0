/* The client against the server in ./server. */
#include "check.h"

enum {
  ECHO = 0x09000101, SECRET = 0x09000201, CONTROL = 0x09000303, REALTIME = 0x09000403,
  SOFT = 0x09000503, NOTICE = 0x09000603, FILE_ID = 0x09000703, BOARD = 0x09000804
};
enum { FLOOD = 500 }; /* messages of 1,000 bytes */

static evenstep_task start_call(evenstep_session s, uint32_t id, const char *text, uint32_t timeout_ms) {
  evenstep_type type = type_of(id, 0, id == SECRET ? EVENSTEP_SEALED : 0);
  evenstep_task task;
  OK(evenstep_call(s, &type, text, strlen(text), timeout_ms, &task));
  return task;
}

static evenstep_event call(evenstep_session s, uint32_t id, const char *text) {
  evenstep_task task = start_call(s, id, text, 0);
  evenstep_event done = await(s, EVENSTEP_EVENT_DONE);
  CHECK(done.task == task);
  FAILS(HANDLE, evenstep_task_cancel(task));
  return done;
}

static evenstep_type subscribe(evenstep_session s, uint32_t id, uint32_t delivery) {
  evenstep_type type = type_of(id, delivery, 0);
  OK(evenstep_subscribe(s, &type));
  return type;
}

static void every_transport_carries_a_call(void) {
  const char *ways[][3] = {{"tcp", "TCP", "none"}, {"tls", "TCP", "lz4"}, {"ws", "TCP", "zstd"}, {"wss", "TCP", "zlib"},
                           {"kcp", "KCP", "snappy"}, {"kcps", "KCP", NULL}, {"quic", "QUIC", "lz4 zstd"}, {"https", "QUIC", ""}};
  static char url[64], text[5000];
  memset(text, 'a', sizeof text - 1);
  for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
    evenstep_config config = EVENSTEP_INIT(evenstep_config);
    snprintf(url, sizeof url, "%s://%s", ways[i][0], getenv(ways[i][1]));
    config.url = url, config.compression = ways[i][2], config.tls_roots = getenv("ROOTS"), config.version = 5;
    evenstep_session s = connected(create(config));
    evenstep_event done = call(s, ECHO, text);
    CHECK(done.id == ECHO + 1 && is(done.body, text) && is(call(s, ECHO, "version").body, "5"));
    CHECK(info_of(s).server_version == 7 && llabs(info_of(s).server_time_us / 1000000 - time(NULL)) < 60);
    OK(evenstep_session_close(s));
  }
}

static void an_untrusted_certificate_leads_to_the_fallback_or_nowhere(void) {
  char url[64];
  evenstep_config config = local_server();
  snprintf(url, sizeof url, "tls://%s", config.url);
  config.url = url, config.tls_roots = getenv("ROOTS"), config.tls_server_name = "other.invalid";
  evenstep_session s = create(config);
  OK(evenstep_session_connect(s, 300));
  FAILS(STATE, evenstep_session_connect(s, 300));
  FAILS(STATE, evenstep_world_watch(s));
  CHECK(await_state(s, EVENSTEP_CLOSED).error.status != EVENSTEP_OK);
  CHECK(is(call(s, ECHO, "").error.key, "evenstep.no_session"));
  OK(evenstep_session_close(s));
  config.fallbacks = getenv("TCP");
  OK(evenstep_session_close(connected(create(config))));
}

static void sealed_types_need_the_pinned_key(void) {
  uint8_t key[32];
  evenstep_config config = local_server();
  for (int i = 0; i < 32; i++) CHECK(sscanf(getenv("SERVER_KEY") + 2 * i, "%2hhx", &key[i]) == 1);
  evenstep_session plain = connected(create(config));
  config.server_key = key;
  evenstep_session sealed = connected(create(config));
  CHECK(is(call(plain, SECRET, "pin").error.key, "evenstep.sealing_required") && is(call(sealed, SECRET, "pin").body, "pin"));
  OK(evenstep_session_close(plain)), OK(evenstep_session_close(sealed));
}

static void credentials_and_tokens_name_the_user(void) {
  char credential[4097], first[257] = "", again[257] = "";
  size_t size;
  evenstep_config config = local_server();
  evenstep_session s = create(config);
  OK(evenstep_session_connect(s, 0));
  strcpy(credential, await(s, EVENSTEP_EVENT_CREDENTIAL).body.data);
  FAILS(BUFFER, evenstep_session_user_id(s, NULL, 0, &size));
  OK(evenstep_session_user_id(s, first, size, &size));
  config.token = credential;
  evenstep_session later = connected(create(config));
  OK(evenstep_session_user_id(later, again, sizeof again, &size));
  CHECK(strcmp(first, again) == 0 && is(await_state(s, EVENSTEP_CLOSED).error.key, "evenstep.replaced"));
  OK(evenstep_session_close(s)), OK(evenstep_session_close(later));

  config.flags = EVENSTEP_ASK_TOKEN;
  OK(evenstep_session_connect(s = create(config), 0));
  await(s, EVENSTEP_EVENT_TOKEN_NEEDED);
  OK(evenstep_session_set_token(s, "ann"));
  await_state(s, EVENSTEP_CONNECTED);
  OK(evenstep_session_user_id(s, first, sizeof first, &size));
  CHECK(size == 3 && memcmp(first, "ann", 3) == 0);
  OK(evenstep_session_close(s));
}

static void calls_fail_with_reasons(void) {
  evenstep_session s = connected(create(local_server()));
  evenstep_error e = call(s, ECHO, "refuse").error;
  CHECK(e.status == EVENSTEP_E_REFUSED && e.code == 0x09020001 && is(e.key, "test.poor") && e.argument_count == 2);
  CHECK(is(e.arguments[0].name, "have") && is(e.arguments[1].value, "5"));
  evenstep_type unknown = type_of(0x09007703, 0, 0), echo = type_of(ECHO, 0, 0);
  OK(evenstep_send(s, &unknown, 0, NULL, 0));
  CHECK(await(s, EVENSTEP_EVENT_REFUSED).id == unknown.id);
  OK(evenstep_task_cancel(start_call(s, ECHO, "hang", 0)));
  CHECK(await(s, EVENSTEP_EVENT_DONE).error.status == EVENSTEP_E_OUTCOME_UNKNOWN);
  evenstep_task task;
  do { /* on a busy machine its time may be up before it is sent */
    task = start_call(s, ECHO, "behind it", 1);
    e = await(s, EVENSTEP_EVENT_DONE).error;
  } while (e.status == EVENSTEP_E_TIMEOUT);
  CHECK(e.status == EVENSTEP_E_OUTCOME_UNKNOWN);
  for (int i = 0; i < 1024; i++) task = start_call(s, ECHO, "", 0);
  evenstep_task none;
  FAILS(LIMIT, evenstep_call(s, &echo, NULL, 0, 0, &none));
  OK(evenstep_session_close(s));
  FAILS(HANDLE, evenstep_task_cancel(task));
}

static void every_class_comes_back_and_calls_keep_their_order(void) {
  evenstep_session s = connected(create(local_server()));
  const uint32_t ids[] = {CONTROL, REALTIME, SOFT, NOTICE};
  while (!(info_of(s).flags & EVENSTEP_LINK_LANE)) pause_briefly();
  for (uint32_t delivery = 0; delivery < 4; delivery++) {
    evenstep_type type = subscribe(s, ids[delivery], delivery);
    OK(evenstep_send(s, &type, 9, "a\0b", 3));
    evenstep_event back = await(s, EVENSTEP_EVENT_MESSAGE);
    CHECK(back.id == type.id && back.seat == 0 && back.body.size == 3 && memcmp(back.body.data, "a\0b", 4) == 0);
  }
  evenstep_type control = subscribe(s, CONTROL, 0);
  for (int i = 0; i < 50; i++) {
    /* Were the call overtaken, the kick would come after the notify's echo. */
    evenstep_session t = connected(create(local_server()));
    subscribe(t, CONTROL, 0), start_call(t, ECHO, "kick", 0), evenstep_send(t, &control, 0, NULL, 0);
    for (evenstep_event e = next_event(t); e.kind != EVENSTEP_EVENT_STATE; e = next_event(t)) CHECK(e.kind != EVENSTEP_EVENT_MESSAGE);
    OK(evenstep_session_close(t));
  }
  OK(evenstep_session_wake(s)), OK(evenstep_unsubscribe(s, CONTROL)), OK(evenstep_send(s, &control, 0, NULL, 0));
  start_call(s, ECHO, "", 0);
  CHECK(next_event(s).kind == EVENSTEP_EVENT_DONE);
  OK(evenstep_session_close(s));
}

static void a_game_that_stops_polling_loses_nothing_or_gets_a_resync(void) {
  evenstep_config config = local_server();
  config.queue_bytes = 8192, config.compression = "none"; /* the server counts what it has sent */
  evenstep_session s = connected(create(config));
  subscribe(s, CONTROL, 0), start_call(s, ECHO, "flood", 0);
  while (info_of(s).received < FLOOD) pause_briefly(), CHECK(info_of(s).queued_bytes <= 8192);
  for (int i = 0; i < FLOOD; i++) CHECK(atoi(await(s, EVENSTEP_EVENT_MESSAGE).body.data) == i);
  CHECK(info_of(s).stalls > 0);

  uint64_t before = info_of(s).received;
  for (int i = 0; i < 20; i++) start_call(s, ECHO, "flood", 0);
  while (info_of(s).state == EVENSTEP_CONNECTED) pause_briefly();
  CHECK(info_of(s).queued_bytes <= 8192 && info_of(s).received - before < 10 * FLOOD);
  await(s, EVENSTEP_EVENT_RESYNC);
  OK(evenstep_session_close(s));
}

static void rooms_have_seats_and_views(void) {
  evenstep_session host = connected(create(local_server())), guest = connected(create(local_server()));
  evenstep_type board = subscribe(guest, BOARD, 0), chat = subscribe(host, CONTROL, 0);
  evenstep_join_options o = EVENSTEP_INIT(evenstep_join_options);
  evenstep_seat_info info = EVENSTEP_INIT(evenstep_seat_info);
  evenstep_task task;
  char view[16];
  size_t size;
  o.flags = EVENSTEP_CREATE | EVENSTEP_PRIVATE, o.kind = "hall", o.room_args = "hi ", o.room_args_size = 3, o.room_args_id = CONTROL;
  OK(evenstep_join(host, &o, &task));
  evenstep_seat own = await(host, EVENSTEP_EVENT_JOINED).seat;
  CHECK(await(host, EVENSTEP_EVENT_DONE).seat == own);
  OK(evenstep_seat_get_info(own, &info));
  CHECK(is(info.kind, "hall") && info.number != 0);

  o = EVENSTEP_INIT(evenstep_join_options);
  o.invite_code = info.invite_code.data, o.join_args = "bo", o.join_args_size = 2, o.join_args_id = CONTROL;
  OK(evenstep_join(guest, &o, &task));
  evenstep_event shown = await(guest, EVENSTEP_EVENT_MESSAGE);
  evenstep_seat seat = shown.seat;
  CHECK(is(shown.body, "\n\5hi bo"));
  OK(evenstep_seat_view(seat, &board, view, sizeof view, &size));
  CHECK(size == 7 && memcmp(view, shown.body.data, size) == 0);
  OK(evenstep_send(seat, &chat, 0, "hello", 5));
  CHECK((shown = await(host, EVENSTEP_EVENT_MESSAGE)).seat == own && is(shown.body, "hello"));
  OK(evenstep_seat_leave(seat, &task));
  CHECK(is(await(guest, EVENSTEP_EVENT_LEFT).error.key, "evenstep.left"));
  OK(evenstep_seat_get_info(seat, &info));
  CHECK(await(guest, EVENSTEP_EVENT_DONE).task == task);
  FAILS(HANDLE, evenstep_send(seat, &chat, 0, NULL, 0));

  o.invite_code = NULL, o.kind = "hall";
  OK(evenstep_join(guest, &o, &task)), await(guest, EVENSTEP_EVENT_DONE), OK(evenstep_list_rooms(host, "hall", &task));
  const evenstep_room *room = await(host, EVENSTEP_EVENT_ROOM).room;
  CHECK(is(room->label, "a hall") && room->members == 1 && next_event(host).kind == EVENSTEP_EVENT_DONE);
  OK(evenstep_session_close(host)), OK(evenstep_session_close(guest));
  FAILS(HANDLE, evenstep_seat_get_info(own, &info));
}

/* Uploads a file, and takes it back from an offset; with SIZE_MAX, not at all. */
static void round_trip(evenstep_session s, size_t from) {
  static uint8_t data[600000];
  evenstep_type file = subscribe(s, FILE_ID, EVENSTEP_BULK);
  evenstep_task up;
  size_t at = from, taken, progress = 0;
  for (size_t i = 0; i < sizeof data; i++) data[i] = (uint8_t)(i % 251);
  OK(evenstep_upload(s, &file, "name", 4, sizeof data, &up));
  FAILS(HANDLE, evenstep_download_accept(up, NULL, 0));
  for (size_t sent = 0; sent < sizeof data; sent += taken, pause_briefly()) OK(evenstep_upload_write(up, data + sent, sizeof data - sent, &taken));
  OK(evenstep_upload_end(up));
  FAILS(STATE, evenstep_upload_write(up, data, 1, &taken));
  for (int ends = 0; ends < 3;) {
    evenstep_event e = next_event(s);
    if (e.kind == EVENSTEP_EVENT_UPLOAD_PROGRESS) progress = (size_t)e.value;
    if (e.kind == EVENSTEP_EVENT_DOWNLOAD) {
      CHECK(e.id == FILE_ID && is(e.body, "name") && e.value == sizeof data);
      OK(from == SIZE_MAX ? evenstep_task_cancel(e.task) : evenstep_download_accept(e.task, data, from));
    }
    if (e.kind == EVENSTEP_EVENT_DOWNLOAD_DATA) CHECK(e.value == at && memcmp(e.body.data, data + at, e.body.size) == 0), at += e.body.size;
    if (e.kind == EVENSTEP_EVENT_DONE) ends++, CHECK(e.error.status == (e.task != up && from == SIZE_MAX ? EVENSTEP_E_CANCELLED : EVENSTEP_OK));
    if (e.kind == EVENSTEP_EVENT_MESSAGE) ends++, CHECK(strstr(e.body.data, from == SIZE_MAX ? "transfer_cancelled" : "<nil>"));
  }
  CHECK(progress > 0 && (from == SIZE_MAX || at == sizeof data));
}

static void transfers_go_both_ways(void) {
  evenstep_session s = connected(create(local_server()));
  subscribe(s, NOTICE, EVENSTEP_NOTICE);
  round_trip(s, 0), round_trip(s, 400000), round_trip(s, SIZE_MAX);
  OK(evenstep_session_close(s));
}

int main(void) {
  RUN(every_transport_carries_a_call);
  RUN(an_untrusted_certificate_leads_to_the_fallback_or_nowhere);
  RUN(sealed_types_need_the_pinned_key);
  RUN(credentials_and_tokens_name_the_user);
  RUN(calls_fail_with_reasons);
  RUN(every_class_comes_back_and_calls_keep_their_order);
  RUN(a_game_that_stops_polling_loses_nothing_or_gets_a_resync);
  RUN(rooms_have_seats_and_views);
  RUN(transfers_go_both_ways);
  return 0;
}
