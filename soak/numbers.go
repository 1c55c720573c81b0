package main

import (
	"context"
	"sync"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/soak/internal/pb"
	"github.com/evenstep/evenstep/wire"
)

const (
	numberEvery = time.Second
	// settleWithin outlasts an outage of a bad link and the resume after it.
	settleWithin = 30 * time.Second
)

// A count is one end's record of a session's numbered messages.
type count struct {
	mu                              sync.Mutex
	sent, received, last, misplaced uint64
	settled                         bool
}

func (c *count) send(to interface{ Send(wire.Message) error }) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.settled {
		c.sent++
		_ = to.Send(&pb.Numbered{Number: c.sent}) // a refused one counts as lost
	}
}

func (c *count) receive(msg *pb.Numbered) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if msg.Number != c.last+1 {
		c.misplaced++
	}
	c.received, c.last = c.received+1, msg.Number
}

// settle ends the sending.
func (c *count) settle() *pb.SettleRsp {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settled = true
	return &pb.SettleRsp{Sent: c.sent, Received: c.received, Misplaced: c.misplaced}
}

// numbering is the server's end.
type numbering struct{ counts sync.Map }

func (n *numbering) begin(_ context.Context, s *evenstep.Session) { n.counts.Store(s, new(count)) }
func (n *numbering) end(s *evenstep.Session, _ error)             { n.counts.Delete(s) }

func (n *numbering) of(s *evenstep.Session) *count {
	c, _ := n.counts.Load(s)
	return c.(*count)
}

// host also sends to sessions that are away, which is where a loss is likeliest.
func (n *numbering) host(ctx context.Context, srv *evenstep.Server) {
	evenstep.HandleNotify(srv, func(_ context.Context, s *evenstep.Session, msg *pb.Numbered) error {
		n.of(s).receive(msg)
		return nil
	})
	evenstep.Handle(srv, func(_ context.Context, s *evenstep.Session, _ *pb.SettleReq) (*pb.SettleRsp, error) {
		return n.of(s).settle(), nil
	})
	go func() {
		for pause.For(ctx, numberEvery) {
			for s, c := range n.counts.Range {
				c.(*count).send(s.(*evenstep.Session))
			}
		}
	}()
}

// audit compares a bot's count with the server's. It fails if the session is gone.
func (c *count) audit(bot *client.Client) (up, down, lost, misplaced uint64, _ error) {
	ours := c.settle()
	ctx, cancel := context.WithTimeout(context.Background(), settleWithin)
	defer cancel()
	theirs, err := client.Call(ctx, bot, &pb.SettleReq{})
	if err != nil {
		return 0, 0, 0, c.settle().Misplaced, err
	}
	// A response may overtake the callbacks of what came before it.
	await(ctx, 2*time.Second, 10*time.Millisecond, func() bool {
		ours = c.settle()
		return ours.Received >= theirs.Sent
	})
	missing := func(sent, received uint64) uint64 { return sent - min(sent, received) }
	return ours.Sent, theirs.Sent, missing(ours.Sent, theirs.Received) + missing(theirs.Sent, ours.Received), ours.Misplaced + theirs.Misplaced, nil
}
