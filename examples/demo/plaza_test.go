package demo

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

// inPlaza runs a test on virtual time.
func inPlaza(t *testing.T, test func(*testing.T, *evensteptest.Server)) {
	synctest.Test(t, func(t *testing.T) {
		srv := evenstep.NewServer(evenstep.Config{Logger: slog.New(slog.DiscardHandler)})
		Host(srv)
		test(t, evensteptest.Serve(t, srv))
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
	seat *client.Seat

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

func visit(t *testing.T, server *evensteptest.Server, name, token string) *visitor {
	t.Helper()
	v := new(visitor)
	v.Client = server.Connect(evensteptest.ClientOptions{
		Link: netsim.Profile{RTT: 80 * time.Millisecond},
		Config: client.Config{
			Token:        token,
			OnCredential: func(token string) { v.token = token },
			OnRefused:    func(_ wire.ID, err *wire.Error) { v.note(err) },
		},
		Subscribe: func(c *client.Client) {
			watch[pb.Snapshot](c, v)
			watch[pb.PlayerChanged](c, v)
			watch[pb.PlayerLeft](c, v)
			watch[pb.PlayerWalked](c, v)
			watch[pb.Line](c, v)
		},
	})
	var err error
	if v.seat, err = v.Join(t.Context(), client.JoinOptions{Kind: roomKind, Args: &pb.Visitor{Name: name}}); err != nil {
		t.Fatal(err)
	}
	settle()
	return v
}

func (v *visitor) say(t *testing.T, text string) {
	t.Helper()
	if err := v.seat.Send(&pb.Say{Text: text}); err != nil {
		t.Fatal(err)
	}
}

func (v *visitor) move(t *testing.T, to *pb.Point) error {
	_, err := client.Call(t.Context(), v.seat, &pb.MoveReq{To: to})
	return err
}

func texts(lines []*pb.Line) (all []string) {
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

func TestPlayersSeeEachOtherComeChangeNameAndGo(t *testing.T) {
	inPlaza(t, func(t *testing.T, server *evensteptest.Server) {
		ann, bob := visit(t, server, "Ann", ""), visit(t, server, " B\u202eob ", "")
		first := heard[*pb.Snapshot](bob)[0]
		if len(first.Players) != 2 || first.Players[0].Name != "Ann" || first.You != first.Players[1].Id {
			t.Errorf("Bob's snapshot: %v", first)
		}
		if _, err := client.Call(t.Context(), bob.seat, &pb.RenameReq{Name: strings.Repeat("b", maxName+1)}); !errors.Is(err, errTooLong) {
			t.Errorf("a long name: %v", err)
		}
		if _, err := client.Call(t.Context(), bob.seat, &pb.RenameReq{Name: "Rob"}); err != nil {
			t.Fatal(err)
		}
		bob.Close()
		settle()
		changes, left := heard[*pb.PlayerChanged](ann), heard[*pb.PlayerLeft](ann)
		if len(changes) < 2 || changes[0].Player.Name != "Bob" || changes[1].Player.Name != "Rob" || len(left) != 1 || left[0].Id != first.You {
			t.Errorf("Ann heard %v, then %v", changes, left)
		}
	})
}

func TestTheServerDecidesWhereAndHowFastAPlayerWalks(t *testing.T) {
	inPlaza(t, func(t *testing.T, server *evensteptest.Server) {
		ann, bob := visit(t, server, "Ann", ""), visit(t, server, "Bob", "")
		err := ann.move(t, &pb.Point{X: -math.MaxFloat32, Y: -1})
		time.Sleep(time.Minute)
		err = errors.Join(err, ann.move(t, &pb.Point{X: math.MaxFloat32}))
		time.Sleep(2 * time.Second)
		if err = errors.Join(err, ann.move(t, nil)); err != nil {
			t.Fatal(err)
		}
		settle()
		walks := heard[*pb.PlayerWalked](bob)
		along, stop := walks[1].Walk, walks[2].Walk
		if len(along.Path) != 2 || along.Path[0].X != 0 || along.Path[0].Y != 0 || along.Path[1].X != groundWidth {
			t.Errorf("the walk from corner to corner is %v", along)
		}
		if want := speed * (stop.StartMs - along.StartMs) / 1000; len(stop.Path) != 1 || math.Abs(float64(stop.Path[0].X)-want) > 1 {
			t.Errorf("she stopped with %v, want x = %v", stop, want)
		}
	})
}

func TestAPointThatIsNoNumberIsRefused(t *testing.T) {
	inPlaza(t, func(t *testing.T, server *evensteptest.Server) {
		ann := visit(t, server, "Ann", "")
		nan, inf := float32(math.NaN()), float32(math.Inf(1))
		for _, to := range []*pb.Point{{X: nan}, {Y: nan}, {X: inf}, {Y: -inf}, {X: inf, Y: -inf}} {
			if err := ann.move(t, to); !errors.Is(err, errBadPoint) {
				t.Errorf("%v: %v", to, err)
			}
		}
		settle()
		if walks := heard[*pb.PlayerWalked](ann); len(walks) != 0 {
			t.Errorf("she walked: %v", walks)
		}
	})
}

func TestChatIsBoundedInLengthRateAndHistory(t *testing.T) {
	inPlaza(t, func(t *testing.T, server *evensteptest.Server) {
		ann := visit(t, server, "Ann", "")
		ann.say(t, strings.Repeat("é", maxLine+1))
		settle()
		if refusals := heard[*wire.Error](ann); len(refusals) != 1 || !errors.Is(refusals[0], errTooLong) {
			t.Errorf("a long line: %v", refusals)
		}
		const burst, total = 15, 45
		for n, text := range numbered("line ", 0, total) {
			ann.say(t, text)
			if n%burst != burst-1 {
				continue
			}
			if settle(); len(heard[*pb.Line](ann)) > n {
				t.Errorf("%d lines passed in a second", burst)
			}
			time.Sleep(10 * time.Second)
		}
		history := heard[*pb.Snapshot](visit(t, server, "Bob", ""))[0].History
		if want := numbered("line ", total-maxHistory, total); !slices.Equal(texts(history), want) {
			t.Errorf("a newcomer got %q", texts(history))
		}
	})
}

func TestAnOutageShowsAsAwayAndLosesNoLine(t *testing.T) {
	inPlaza(t, func(t *testing.T, server *evensteptest.Server) {
		ann, bob := visit(t, server, "Ann", ""), visit(t, server, "Bob", "")
		ann.Link.Silence(netsim.Both)
		for n := range 12 {
			ann.say(t, fmt.Sprint("Ann ", n))
			bob.say(t, fmt.Sprint("Bob ", n))
			time.Sleep(3 * time.Second)
		}
		ann.Link.Restore()
		time.Sleep(20 * time.Second)

		want := append(numbered("Bob ", 0, 12), numbered("Ann ", 0, 12)...)
		for _, v := range []*visitor{ann, bob} {
			if got := texts(heard[*pb.Line](v)); !slices.Equal(got, want) {
				t.Errorf("heard %q", got)
			}
		}
		changes := heard[*pb.PlayerChanged](bob)
		if len(changes) != 2 || !changes[0].Player.Away || changes[1].Player.Away || len(heard[*pb.PlayerLeft](bob)) != 0 {
			t.Errorf("Bob heard %v", changes)
		}
	})
}

func TestANewLoginKeepsThePlayerAndGetsEverythingAgain(t *testing.T) {
	inPlaza(t, func(t *testing.T, server *evensteptest.Server) {
		ann := visit(t, server, "Ann", "")
		ann.say(t, "before")
		settle()
		again := visit(t, server, "ignored", ann.token)
		snapshots := heard[*pb.Snapshot](again)
		if len(snapshots) != 1 || again.seat.Number() != ann.seat.Number() {
			t.Fatalf("seat %d after %d, with snapshots %v", again.seat.Number(), ann.seat.Number(), snapshots)
		}
		if s := snapshots[0]; len(s.Players) != 1 || s.Players[0].Name != "Ann" || s.Players[0].Away || !slices.Equal(texts(s.History), []string{"before"}) {
			t.Errorf("snapshot %v", s)
		}
	})
}

func TestACrowdOfBotsSpreadsOverRoomsAndTalksCalmly(t *testing.T) {
	inPlaza(t, func(t *testing.T, server *evensteptest.Server) {
		ann := visit(t, server, "Ann", "")
		var rooms []client.RoomInfo
		report, err := evensteptest.Bots{
			Count: 2*capacity + 9, Ramp: time.Second / 2, Duration: time.Minute, Play: Stroll,
			Config: func(int) client.Config {
				config, _ := server.NewLink(netsim.Profile{RTT: 50 * time.Millisecond})
				return config
			},
			Progress: func(r evensteptest.Report) {
				if r.Elapsed == 5*time.Second {
					rooms, _ = ann.ListRooms(t.Context(), roomKind)
				}
			},
		}.Run(t.Context())
		if err != nil || report.Errors != 0 {
			t.Fatalf("%v, %+v", err, report)
		}
		if len(rooms) != 3 || rooms[0].Members != capacity || rooms[2].Members != 10 {
			t.Errorf("rooms %+v", rooms)
		}
		// One line a lull, and now and then two that crossed on the way.
		if lines := len(heard[*pb.Line](ann)); lines < 3 || lines > 25 {
			t.Errorf("%d lines in a minute", lines)
		}
	})
}
