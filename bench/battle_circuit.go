package main

import (
	"cmp"

	"github.com/evenstep/evenstep/bench/internal/game"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/relay"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
)

// A circuit sends recorded inputs through a relay, and its ticks into an engine
// that predicts ahead of them.
type circuit struct {
	rules  lockstep.Rules
	relay  *relay.Relay
	peers  []*relay.Peer
	seqs   []uint64
	engine *rollback.Engine
	input  lockstep.Input
	writer lockstep.Writer
	err    error // the first
}

func newCircuit(setup sim.Setup) (*circuit, error) {
	config, err := game.RelayConfig(fight.Game)
	if err != nil {
		return nil, err
	}
	c := &circuit{rules: config.Rules, seqs: make([]uint64, game.BattleSize)}
	if c.engine, err = rollback.New(fight.Game, setup, rollback.Config{HashEvery: game.BattleRate}); err != nil {
		return nil, err
	}
	config.OnTick = func(in *sim.Inputs) { c.check(c.engine.Confirm(in)) }
	c.relay = relay.New(config)
	for place := range game.BattleSize {
		c.peers = append(c.peers, c.relay.Attach(place, nowhere{}))
		c.check(c.relay.Ready(c.peers[place], &lockstep.Report{Identity: config.Identity}))
	}
	c.relay.Advance(0) // all have loaded
	return c, c.err
}

func (c *circuit) check(err error) { c.err = cmp.Or(c.err, err) }

func (c *circuit) play(ticks []playedTick) {
	for i := range ticks {
		t := &ticks[i].bytes
		for place, peer := range c.peers {
			in := &c.input
			*in = lockstep.Input{Ack: t.Number, First: t.Number, Count: 1, Held: c.rules.HeldOf(t.Held, place), Seq: c.seqs[place], Commands: in.Commands[:0]}
			for _, command := range t.Commands {
				if int(command.Player) == place {
					in.Commands = append(in.Commands, lockstep.Timed{Tick: t.Number, Command: command})
					c.seqs[place]++
				}
			}
			c.writer.Reset()
			c.rules.WriteInput(&c.writer, in)
			c.check(c.relay.Receive(peer, c.writer.Bytes(), 0))
		}
		for c.relay.Ticks() <= t.Number { // more than once only in the countdown
			c.relay.Advance(0)
		}
		c.check(c.engine.Advance(t.Number + rollbackDepth))
		c.engine.TakeEvents()
	}
}

type nowhere struct{}

func (nowhere) Start([]byte)  {}
func (nowhere) Feed([]byte)   {}
func (nowhere) Packet([]byte) {}
