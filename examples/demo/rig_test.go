package demo

import (
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	clientbattle "github.com/evenstep/evenstep/client/battle"
	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/wire"
	"github.com/evenstep/evenstep/world"
)

// inLand runs a test on virtual time.
func inLand(t *testing.T, land *Land, test func(*testing.T, *evensteptest.Server)) {
	inGame(t, land, func(t *testing.T, server *evensteptest.Server, _ *Game) { test(t, server) })
}

func inGame(t *testing.T, land *Land, test func(*testing.T, *evensteptest.Server, *Game)) {
	synctest.Test(t, func(t *testing.T) {
		replays, err := replay.OpenFolder(t.TempDir(), replay.FolderConfig{})
		if err != nil {
			t.Fatal(err)
		}
		srv := evenstep.NewServer(evenstep.Config{Logger: slog.New(slog.DiscardHandler)})
		game := New(Config{Land: land, Replays: replays, Wallets: WalletFolder(t.TempDir())})
		game.Host(srv)
		test(t, evensteptest.Serve(t, srv), game)
	})
}

// settle lets ticks pass and messages arrive.
func settle() {
	time.Sleep(time.Second)
	synctest.Wait()
}

// A visitor keeps all that it is told.
type visitor struct {
	*evensteptest.Client
	seat    *client.Seat
	world   *clientworld.World[*pb.Being]
	passive atomic.Bool // it stands still in fights

	mu    sync.Mutex
	token string
	news  []any
}

func (v *visitor) note(what any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.news = append(v.news, what)
}

func watch[Msg any, PMsg wire.Pointer[Msg]](c *client.Client, v *visitor) {
	client.On(c, func(msg PMsg, _ *client.Seat) { v.note(msg) })
}

func heard[T any](v *visitor) (found []T) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, what := range v.news {
		if match, ok := what.(T); ok {
			found = append(found, match)
		}
	}
	return found
}

func connect(t *testing.T, server *evensteptest.Server, token string) *visitor {
	v := new(visitor)
	v.Client = server.Connect(evensteptest.ClientOptions{
		Link: netsim.Profile{RTT: 80 * time.Millisecond},
		Config: client.Config{
			Token:        token,
			OnCredential: func(token string) { v.token = token },
			OnRefused:    func(_ wire.ID, err *wire.Error) { v.note(err) },
		},
		Subscribe: func(c *client.Client) {
			v.world = clientworld.Watch(c, clientworld.Options[*pb.Being]{OnDisplaced: func(cause clientworld.Cause) { v.note(cause) }})
			watch[pb.ChatHistory](c, v)
			watch[pb.TownEffect](c, v)
			watch[pb.ChatLine](c, v)
			watch[pb.FightChallenged](c, v)
			watch[pb.FightAnswered](c, v)
			watch[pb.FightBegan](c, v)
			watch[pb.FightEnded](c, v)
			clientbattle.Listen(c, fight.Game, clientbattle.Options{}, func(match *fightSeat, err error) {
				if err != nil {
					t.Error(err)
					return
				}
				v.note(match.Seat())
				go func() {
					if v.passive.Load() {
						_, _ = match.Play(t.Context(), nil)
					} else {
						playWithBrain(t.Context(), match)
					}
					outcome, _ := match.Outcome()
					v.note(outcome)
				}()
			})
		},
	})
	return v
}

func visit(t *testing.T, server *evensteptest.Server, name, token string) *visitor {
	t.Helper()
	v := connect(t, server, token)
	var err error
	if v.seat, err = v.Join(t.Context(), client.JoinOptions{Kind: worldKind, Args: &pb.TownJoin{Name: name}}); err != nil {
		t.Fatal(err)
	}
	settle()
	return v
}

func (v *visitor) say(t *testing.T, text string) {
	t.Helper()
	if err := v.seat.Send(&pb.ChatSay{Text: text}); err != nil {
		t.Fatal(err)
	}
}

func (v *visitor) at() world.Point { return v.world.Self().Pose(time.Now()).Point }

// sees returns another as v has it in view, or nil.
func (v *visitor) sees(other *visitor) *clientworld.Entity[*pb.Being] {
	return v.world.Entity(other.world.Self().ID())
}

func (v *visitor) walk(t *testing.T, x, y float64) {
	t.Helper()
	to := world.Point{X: x, Y: y}
	if err := v.world.WalkTo(to); err != nil {
		t.Fatal(err)
	}
	for range 60 {
		if settle(); apart(v.at(), to) < 0.1 {
			return
		}
	}
	t.Fatalf("the walk to %v ended at %v", to, v.at())
}

func (v *visitor) use(t *testing.T, skill pb.Skill, degrees int32) error {
	_, err := client.Call(t.Context(), v.seat, &pb.TownSkillReq{Skill: skill, Degrees: degrees})
	return err
}

func texts(lines []*pb.ChatLine) (all []string) {
	for _, line := range lines {
		all = append(all, line.Text)
	}
	return all
}

func numbered(prefix string, from, to int) (all []string) {
	for n := from; n < to; n++ {
		all = append(all, fmt.Sprint(prefix, n))
	}
	return all
}

// crowd runs bots, and calls midway once they have settled.
func crowd(t *testing.T, server *evensteptest.Server, bots evensteptest.Bots, midway func()) evensteptest.Report {
	t.Helper()
	bots.Ramp = time.Second / 2
	bots.Config = func(int) client.Config {
		config, _ := server.NewLink(netsim.Profile{RTT: 50 * time.Millisecond})
		return config
	}
	bots.Progress = func(r evensteptest.Report) {
		if r.Elapsed == 3*time.Second {
			midway()
		}
	}
	report, err := bots.Run(t.Context())
	if err != nil || report.Errors != 0 || report.Connected != bots.Count {
		t.Fatalf("%v, %+v", err, report)
	}
	return report
}
