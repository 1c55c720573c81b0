/* Plays among peers on loopback: as two players beside the Go client, or, given
 * a lobby, its own paths and those of Go, as one player of that lobby. */
#include "check.h"

#include <dirent.h>
#include <inttypes.h>

enum { NOTICE = 0x09000603, LOBBY = 0x09000903, ATTACK = 1, PATIENCE = 30000 /* pauses */ };

typedef struct player {
  evenstep_session session;
  evenstep_battle battle;
  evenstep_frame frame;
  evenstep_peer peers[EVENSTEP_MAX_PEERS];
  size_t count;
  char paths[EVENSTEP_MAX_PEERS + 1]; /* a digit for each peer: the one wanted */
  int played_on_them;
} player;

static player enter(const char *lobby, uint32_t flags, const char *paths) {
  player p = {.session = create(local_server()), .frame = EVENSTEP_INIT(evenstep_frame), .peers = {EVENSTEP_INIT(evenstep_peer)}};
  evenstep_battle_options options = EVENSTEP_INIT(evenstep_battle_options);
  evenstep_type notice = type_of(NOTICE, EVENSTEP_NOTICE, 0), wish = type_of(LOBBY, EVENSTEP_CONTROL, 0);
  evenstep_program fight;
  options.flags = EVENSTEP_PEERS | EVENSTEP_LOOPBACK | flags;
  OK(evenstep_program_builtin(&fight)), OK(evenstep_battle_listen(p.session, fight, &options)), OK(evenstep_program_release(fight));
  OK(evenstep_subscribe(p.session, &notice));
  OK(evenstep_send(connected(p.session), &wish, 0, lobby, strlen(lobby)));
  snprintf(p.paths, sizeof p.paths, "%s", paths);
  return p;
}

static int is_on_its_paths(player *p) {
  int all = 1;
  OK(evenstep_battle_peers(p->battle, p->peers, EVENSTEP_MAX_PEERS, &p->count));
  CHECK(p->count == strlen(p->paths));
  for (size_t i = 0; i < p->count; i++) {
    uint32_t wanted = (uint32_t)(p->paths[i] - '0');
    CHECK(p->peers[i].path <= wanted);
    all &= p->peers[i].path == wanted && p->peers[i].rtt_us > 0 && p->peers[i].connect_us > 0;
  }
  return all;
}

/* The match waits for the first frame, so a slow machine has time to connect. */
static void await_paths(player *p) {
  p->battle = await(p->session, EVENSTEP_EVENT_BATTLE).battle;
  for (int n = 0; !is_on_its_paths(p); n++) CHECK(n < PATIENCE), pause_briefly();
}

static int play_a_frame(player *p) {
  uint64_t before = p->frame.tick;
  OK(evenstep_battle_frame(p->battle, &p->frame));
  OK(evenstep_battle_set_held(p->battle, (uint8_t[2]){(uint8_t)(1 + p->frame.tick % 29)}, 2));
  if (p->frame.tick / 20 > before / 20) evenstep_battle_command(p->battle, ATTACK, NULL, 0, NULL);
  p->played_on_them |= is_on_its_paths(p) && p->frame.phase == EVENSTEP_PLAYING;
  return p->frame.phase == EVENSTEP_OVER;
}

static void agree_with_go(player *p, const char *paths_of_go) {
  evenstep_battle_stats stats = EVENSTEP_INIT(evenstep_battle_stats);
  evenstep_outcome outcome = EVENSTEP_INIT(evenstep_outcome);
  char own[100];
  OK(evenstep_battle_get_stats(p->battle, &stats)), OK(evenstep_battle_outcome(p->battle, &outcome));
  CHECK(outcome.ending == EVENSTEP_ENDING_FINISHED && outcome.hash == stats.hash && stats.commands_run > 0 && stats.resyncs == 0);
  CHECK(p->played_on_them && p->peers[0].sent > 0);
  snprintf(own, sizeof own, "hash %016" PRIx64 " after %" PRIu64 " ticks, paths [%s]", stats.hash, stats.hash_ticks, paths_of_go);
  puts(own);
  CHECK(is(await(p->session, EVENSTEP_EVENT_MESSAGE).body, own));
  OK(evenstep_battle_release(p->battle)), OK(evenstep_session_close(p->session));
}

static void one_player_is_direct_and_one_keeps_to_the_relay(void) {
  player open = enter("brawl 2 1", 0, "21"), hidden = enter("brawl 2 2", EVENSTEP_RELAY_ONLY, "11");
  await_paths(&open), await_paths(&hidden);
  CHECK(open.peers[0].place == 0 && open.peers[1].place == 2 && hidden.peers[1].place == 1);

  struct { evenstep_peer peer; uint64_t newer; } grown[2] = {{{.size = sizeof *grown}, 1}, {{0}, 1}};
  size_t count;
  FAILS(BUFFER, evenstep_battle_peers(open.battle, &grown->peer, 1, &count));
  OK(evenstep_battle_peers(open.battle, &grown->peer, count, &count));
  CHECK(count == 2 && grown[1].peer.size == sizeof *grown && grown[1].peer.place == 2 && grown[1].newer == 0);

  while (play_a_frame(&open) + play_a_frame(&hidden) < 2) pause_briefly();
  agree_with_go(&open, "direct turn"), agree_with_go(&hidden, "direct turn");
}

static int open_files(void) {
  DIR *folder = opendir("/proc/self/fd");
  int count = 0;
  CHECK(folder);
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

static void await_open_files(int most) {
  for (int n = 0; open_files() > most; n++) CHECK(n < PATIENCE), pause_briefly();
}

static int files_at_rest;

static void giving_up_or_closing_frees_the_sockets(void) {
  player quitter = enter("brawl 2 1", 0, "22"), closer = enter("brawl 2 2", 0, "22");
  await_paths(&quitter), await_paths(&closer);
  CHECK(open_files() >= files_at_rest + 2 + 4); /* the sessions, and the links */
  OK(evenstep_battle_release(quitter.battle)), OK(evenstep_session_abandon(closer.session));
  await_open_files(files_at_rest + 2); /* the quitter's connection and lane */
  OK(evenstep_session_close(quitter.session));
}

int main(int argc, char **argv) {
  if (argc == 4) {
    player p = enter(argv[1], 0, argv[2]);
    for (await_paths(&p); !play_a_frame(&p);) pause_briefly();
    agree_with_go(&p, argv[3]);
    return 0;
  }
  OK(evenstep_session_close(connected(create(local_server())))); /* Go opens its poller */
  files_at_rest = open_files();
  RUN(one_player_is_direct_and_one_keeps_to_the_relay);
  await_open_files(files_at_rest);
  RUN(giving_up_or_closing_frees_the_sockets);
  return 0;
}
