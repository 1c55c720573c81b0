// Command go is the conformance suite's driver for the Go client.
package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/conformance/internal/pb"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/wire"
)

type (
	actor = world.Entity[*pb.Actor]
	match = battle.Match[fight.Arena, fight.Input]
	body  interface {
		GetKey() uint32
		GetN() uint32
		GetText() string
	}
)

var (
	ctx     = context.Background()
	session *client.Client
	meadow  *world.World[*pb.Actor]
	seat    atomic.Pointer[client.Seat] // the newest
	moves   = make(chan func(*match), 1024)
)

func main() {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 4<<20)
	for lines.Scan() {
		words := strings.Split(lines.Text(), "\t")
		obey(words[0], words[1:])
	}
}

func report(values ...any) {
	var words []string
	for _, value := range values {
		var refusal *wire.Error
		if err, ok := value.(error); !ok || !errors.As(err, &refusal) {
			words = append(words, fmt.Sprint(value))
			continue
		}
		var args []string
		for _, name := range slices.Sorted(maps.Keys(refusal.Args)) {
			args = append(args, name+"="+refusal.Args[name])
		}
		words = append(words, fmt.Sprint(uint32(refusal.Code)), refusal.Key, strings.Join(args, ","))
	}
	fmt.Println(strings.Join(words, "\t"))
}

func must(err error) {
	if err != nil {
		report("fault", err.Error())
	}
}

// start reports how an order ends, without holding up the next.
func start(order string, work func() ([]any, error)) {
	go func() {
		if values, err := work(); err != nil {
			report(order, "error", err)
		} else {
			report(append([]any{order, "ok"}, values...)...)
		}
	}()
}

func seated(s *client.Seat, err error) ([]any, error) {
	if err != nil {
		return nil, err
	}
	return []any{s.RoomID()}, nil
}

func obey(order string, a []string) {
	number := func(i int) float64 {
		n, err := strconv.ParseFloat(a[i], 64)
		must(err)
		return n
	}
	whole := func(i int) uint32 { return uint32(number(i)) }
	switch order {
	case "connect":
		connect(a[0], a[1], whole(2))
	case "close":
		session.Close()
	case "time":
		report("time", session.ServerTime().UnixMicro())
	case "send":
		key, n, text, send := whole(2), whole(3), a[4], session.Send
		if a[0] == "seat" {
			send = seat.Load().Send
		}
		must(send(map[string]wire.Message{
			"note": &pb.Note{Key: key, N: n, Text: text}, "pose": &pb.Pose{Key: key, N: n, Text: text},
			"flag": &pb.Flag{Key: key, N: n, Text: text}, "news": &pb.News{Key: key, N: n, Text: text},
		}[a[1]]))
	case "call":
		var to client.Target = session
		if a[0] == "seat" {
			to = seat.Load()
		}
		start(order, func() ([]any, error) {
			ctx, cancel := context.WithTimeout(ctx, time.Duration(whole(4))*time.Millisecond)
			defer cancel()
			rsp, err := client.Call(ctx, to, &pb.EchoReq{Key: whole(1), N: whole(2), Text: a[3]})
			return []any{rsp.GetKey(), rsp.GetN(), rsp.GetText()}, err
		})
	case "join":
		start(order, func() ([]any, error) { return seated(session.Join(ctx, client.JoinOptions{Kind: a[0]})) })
	case "invite":
		start(order, func() ([]any, error) { return seated(session.Join(ctx, client.JoinOptions{InviteCode: a[0]})) })
	case "create":
		start(order, func() ([]any, error) {
			return seated(session.CreateRoom(ctx, client.RoomOptions{Kind: a[0], Private: true}))
		})
	case "list":
		start(order, func() (values []any, _ error) {
			rooms, err := session.ListRooms(ctx, a[0])
			for _, room := range rooms {
				values = append(values, room.ID, room.Members, room.Capacity)
			}
			return values, err
		})
	case "leave":
		start(order, func() ([]any, error) { return nil, seat.Load().Leave(ctx) })
	case "view":
		reporter[*pb.Board]("view")(client.View[pb.Board](seat.Load()), seat.Load())
	case "upload":
		start(order, func() ([]any, error) {
			return nil, session.Transfer(ctx, &pb.Parcel{Text: a[0]}, strings.NewReader(a[1]), wire.TransferOptions{})
		})
	case "walk":
		must(meadow.WalkTo(world.Point{X: number(0), Y: number(1)}))
	case "where":
		at := meadow.Entity(uint64(number(0))).Pose(time.Now())
		report("where", at.X, at.Y)
	case "hold":
		moves <- func(m *match) { m.SetHeld(fight.Input{Stick: uint8(whole(0))}) }
	case "command":
		moves <- func(m *match) { _, _ = m.Command(uint16(whole(0))) } // the outcome counts those that ran
	default:
		report("fault", "unknown order", order)
	}
}

func reporter[M body](kind string) func(M, *client.Seat) {
	return func(m M, from *client.Seat) {
		room := ""
		if from != nil {
			room = from.RoomID()
		}
		report(kind, room, m.GetKey(), m.GetN(), m.GetText())
	}
}

func connect(url, token string, version uint32) {
	session = client.New(client.Config{
		URL: url, Token: token, Version: version,
		OnState: func(state client.State, reason error) {
			switch state {
			case client.Connected:
				report("connected", session.UserID())
			case client.Resuming:
				report("resuming", reason)
			case client.Closed:
				report("closed", reason)
			}
		},
		OnRetry:      func(reason error, pause time.Duration) { report("retry", reason, pause.Milliseconds()) },
		OnCredential: func(credential string) { report("credential", credential) },
		OnResync:     func() { report("resync") },
		OnRefused:    func(id wire.ID, err *wire.Error) { report("refused", uint32(id), err) },
		OnLeft:       func(s *client.Seat, reason error) { report("left", s.RoomID(), reason) },
		OnJoined: func(s *client.Seat) {
			seat.Store(s)
			report("joined", s.RoomID(), s.Kind(), s.InviteCode())
		},
	})
	client.On(session, reporter[*pb.Note]("note"))
	client.On(session, reporter[*pb.Pose]("pose"))
	client.On(session, reporter[*pb.Flag]("flag"))
	client.On(session, reporter[*pb.News]("news"))
	client.On(session, reporter[*pb.Board]("board"))
	client.OnBulk(session, func(parcel *pb.Parcel, in wire.Incoming) error {
		var data bytes.Buffer
		_, err := io.Copy(&data, in)
		must(err)
		report("download", parcel.Text, data.String())
		return err
	})
	meadow = world.Watch(session, world.Options[*pb.Actor]{
		OnWorld:     func(*client.Seat) { report("world", meadow.Self().ID()) },
		OnEnter:     func(e *actor) { report("enter", e.ID(), e.State().GetText()) },
		OnChange:    func(e *actor, _ *pb.Actor) { report("change", e.ID(), e.State().GetText()) },
		OnLeave:     func(e *actor) { report("gone", e.ID()) },
		OnDisplaced: func(world.Cause) { report("displaced") },
		OnError:     must,
	})
	battle.Listen(session, fight.Game, battle.Options{}, func(m *match, err error) {
		if must(err); err == nil {
			go play(m)
		}
	})
	go func() { _ = session.Connect(ctx) }() // OnState tells how it went
}

func play(m *match) {
	playing := false
	outcome, err := m.Play(ctx, func(frame *battle.Frame[fight.Arena]) {
		if frame.Phase == battle.Playing && !playing {
			playing = true
			report("playing", m.Place())
		}
		for len(moves) > 0 {
			(<-moves)(m)
		}
	})
	must(err)
	report("outcome", outcome.Ticks, outcome.Hash, m.Stats().Hash, m.Stats().CommandsRun)
}
