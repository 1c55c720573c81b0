// Evenstep serves the benchmarks as a game would, through the public API. Only
// the two limits that the load exceeds differ from the defaults.
package main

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

func main() {
	mode := flag.String("mode", "", "world, battle or littered add their rooms; any other changes nothing")
	players := flag.Int("players", 2000, "how many the world is made for")
	tick := flag.Duration("tick", time.Second/15, "the period of the room's tick")
	heartbeat := flag.Duration("heartbeat", 0, "the heartbeat interval")
	var p probe
	flag.StringVar(&p.cpuPath, "cpuprofile", "", "write a CPU profile to this file")
	flag.StringVar(&p.heapPath, "heapprofile", "", "write a heap profile to this file")
	flag.Parse()

	srv := evenstep.NewServer(evenstep.Config{
		Auth:              evenstep.JWT(evenstep.JWTConfig{Secret: []byte(game.TokenKey)}),
		HeartbeatInterval: *heartbeat,
		Limits: evenstep.Limits{
			Rate:                  wire.Rate{PerSecond: 1e6},
			ConnectionsPerAddress: 10_000,
		},
	})
	evenstep.Handle(srv, echo)
	evenstep.Handle(srv, echoTyped)
	evenstep.HandleNotify(srv, func(_ context.Context, s *evenstep.Session, msg *game.Aim) error { return s.Send(msg) })
	kind := evenstep.DefineRoom(srv, game.RoomKind, evenstep.RoomConfig[room]{TickRate: int(math.Round(1 / tick.Seconds()))})
	evenstep.On(kind, (*room).say)
	p.admin = srv.Admin()
	switch *mode {
	case "world":
		defineWorld(srv, *players, &p.ticks)
	case "battle":
		hostBattles(srv, func(context.Context) error { return nil })
	case "littered":
		hostBattles(srv, litter(srv, &p.ticks))
	}

	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	packets, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err == nil {
		err = srv.ServeLane(packets)
	}
	if err != nil {
		log.Fatal(err)
	}
	go func() { log.Fatal(srv.Serve(context.Background(), ln)) }()
	fmt.Println(ln.Addr())
	if err := p.serve(); err != nil {
		log.Fatal(err)
	}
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
