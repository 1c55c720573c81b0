// Package host serves the benchmarks as a game would, through the public API,
// alone or as a node. Only limits that the load exceeds differ from the defaults.
package host

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"net"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/bench/internal/game"
	"github.com/evenstep/evenstep/wire"
)

// A Host is the game's settings, and the probe that watches it.
type Host struct {
	mode            string
	players         int
	tick, heartbeat time.Duration
	probe           probe
}

// FromFlags returns a host that flag.Parse fills in.
func FromFlags() *Host {
	h := new(Host)
	flag.StringVar(&h.mode, "mode", "", "world, battle, littered or join add their rooms, and visit raises a limit; any other changes nothing")
	flag.IntVar(&h.players, "players", 2000, "how many the world is made for")
	flag.DurationVar(&h.tick, "tick", time.Second/15, "the period of the room's tick")
	flag.DurationVar(&h.heartbeat, "heartbeat", 0, "the heartbeat interval")
	flag.StringVar(&h.probe.cpuPath, "cpuprofile", "", "write a CPU profile to this file")
	flag.StringVar(&h.probe.heapPath, "heapprofile", "", "write a heap profile to this file")
	return h
}

// NewServer returns a server without a game.
func (h *Host) NewServer() *evenstep.Server {
	limits := evenstep.Limits{Rate: wire.Rate{PerSecond: 1e6}, ConnectionsPerAddress: 10_000}
	if h.mode == "visit" {
		limits.SessionsPerAddress = 1_000_000 // it bounds an address's logins too
	}
	return evenstep.NewServer(evenstep.Config{
		Auth:              evenstep.JWT(evenstep.JWTConfig{Secret: []byte(game.TokenKey)}),
		HeartbeatInterval: h.heartbeat,
		Limits:            limits,
	})
}

// Define registers the game.
func (h *Host) Define(srv *evenstep.Server) {
	evenstep.Handle(srv, echo)
	evenstep.Handle(srv, echoTyped)
	evenstep.HandleNotify(srv, func(_ context.Context, s *evenstep.Session, msg *game.Aim) error { return s.Send(msg) })
	kind := evenstep.DefineRoom(srv, game.RoomKind, evenstep.RoomConfig[room]{TickRate: int(math.Round(1 / h.tick.Seconds()))})
	evenstep.On(kind, (*room).say)
	h.probe.admin = srv.Admin()
	switch h.mode {
	case "world":
		defineWorld(srv, h.players, &h.probe.ticks)
	case "battle":
		hostBattles(srv, func(context.Context) error { return nil })
	case "littered":
		hostBattles(srv, litter(srv, &h.probe.ticks))
	case "join":
		evenstep.DefineRoom(srv, game.TableKind, evenstep.RoomConfig[room]{Capacity: game.TableSize})
	}
}

// Listen serves players on loopback, in the background.
func Listen(srv *evenstep.Server) (addr string, err error) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	packets, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	if err := srv.ServeLane(packets); err != nil {
		return "", err
	}
	go func() { log.Fatal(srv.Serve(context.Background(), ln)) }()
	return ln.Addr().String(), nil
}

// Answer prints addr, then answers the benchmark until standard input ends.
func (h *Host) Answer(addr string) error {
	fmt.Println(addr)
	return h.probe.serve()
}

func echo(_ context.Context, _ *evenstep.Session, req *game.EchoReq) (*game.EchoRsp, error) {
	return &game.EchoRsp{Bytes: req.Bytes}, nil
}

func echoTyped(_ context.Context, _ *evenstep.Session, req *game.TypedReq) (*game.TypedRsp, error) {
	return &game.TypedRsp{Id: req.Id, SentAt: req.SentAt, Rest: req.Rest}, nil
}

type room struct{}

func (*room) say(from *evenstep.Member, msg *game.Say) error {
	return from.Room().BroadcastExcept(from, msg)
}
