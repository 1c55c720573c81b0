package delay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/bench/internal/game"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/relay"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/netsim"
)

// Evenstep plays battles with the public Go client.
func Evenstep(network *netsim.Network, links []*netsim.Link, log *Log) (stop func(), err error) {
	ctx, stop := context.WithCancel(context.Background())
	srv := evenstep.NewServer(evenstep.Config{
		Auth: evenstep.JWT(evenstep.JWTConfig{Secret: []byte(game.TokenKey)}), Logger: slog.New(slog.DiscardHandler),
	})
	if err := errors.Join(host(srv, log), srv.ServeLane(network.ListenPacket())); err != nil {
		return stop, err
	}
	ln := network.Listen()
	go func() { _ = srv.Serve(ctx, ln) }() // the players notice a failure
	joined := make(chan error, len(links))
	for player, link := range links {
		go func() { joined <- play(ctx, player, link, log) }()
	}
	for range links {
		err = errors.Join(err, <-joined)
	}
	return stop, err
}

func play(ctx context.Context, player int, link *netsim.Link, log *Log) error {
	token, err := game.Token(player)
	if err != nil {
		return err
	}
	c, hand := client.New(client.Config{URL: "netsim.invalid:1", Token: token, Dial: link.Dial}), game.NewHand(player)
	context.AfterFunc(ctx, func() { c.Close() })
	battle.Listen(c, game.Tally, battle.Options{}, func(m *battle.Match[game.Digest, fight.Input], err error) {
		if err != nil {
			return // and so never gives an input, which fails the run
		}
		m.Poll = func(tick uint64, _ *game.Digest) fight.Input {
			log.give(player, tick)
			held, command := hand.Next()
			if command != fight.DoNothing {
				_, _ = m.Command(command) // refused only during a stall
			}
			return held
		}
		go func() { _, _ = m.Play(ctx, nil) }()
	})
	if err := c.Connect(ctx); err != nil {
		return err
	}
	_, err = c.Join(ctx, client.JoinOptions{Kind: game.Tally.Name})
	return err
}

// A room puts a relay behind the same route for packets as package battle does,
// which has no hook for an input's arrival.
type room struct {
	relay  *relay.Relay
	guests map[*evenstep.Member]*guest
}

type guest struct {
	*evenstep.Member
	player int
	peer   *relay.Peer
}

// A failed send shows as inputs that are never given.
func (g *guest) Start(message []byte)  { _ = g.Send(&syspb.BattleStart{Data: message}) }
func (g *guest) Feed(message []byte)   { _ = g.Send(&syspb.BattleFeed{Data: message}) }
func (g *guest) Packet(message []byte) { _ = g.Send(&syspb.BattleTicks{Data: message}) }

func host(srv *evenstep.Server, log *Log) error {
	config, err := game.RelayConfig(game.Tally)
	if err != nil {
		return err
	}
	kind := evenstep.DefineRoom(srv, game.Tally.Name, evenstep.RoomConfig[room]{
		TickRate: game.BattleRate, Capacity: game.BattleSize,
		New: func(*evenstep.Room) (*room, error) {
			return &room{relay.New(config), map[*evenstep.Member]*guest{}}, nil
		},
		Join: func(r *room, m *evenstep.Member) error {
			g := &guest{Member: m}
			g.peer = r.relay.Attach(len(r.guests), g)
			r.guests[m] = g
			_, err := fmt.Sscanf(m.UserID(), "player-%d", &g.player)
			return err
		},
		Tick: func(r *room, _ time.Duration) { r.relay.Advance(srv.Now().UnixNano()) },
	})
	evenstep.On(kind, func(r *room, m *evenstep.Member, msg *syspb.BattleReport) error {
		var report lockstep.Report
		if err := report.Read(msg.Data); err != nil || report.Kind != lockstep.KindReady {
			return err
		}
		return r.relay.Ready(r.guests[m].peer, &report)
	})
	inside.ServerOf(srv).OnPacket(game.Tally.Name, (*syspb.BattleInput)(nil).WireType(), inside.PacketRoute{
		Handle: func(state, member any, body []byte, arrived time.Duration) {
			r := state.(*room)
			g := r.guests[member.(*evenstep.Member)]
			var msg syspb.BattleInput
			var in lockstep.Input
			if msg.UnmarshalVT(body) == nil && config.Rules.ReadInput(msg.Data, &in) == nil && r.relay.Receive(g.peer, msg.Data, int64(arrived)) == nil {
				log.arrive(g.player, in.First, in.Count)
			}
		},
	})
	return nil
}
