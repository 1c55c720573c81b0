package matchmaking

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/wire"
)

// A Queue is one mode of play, across the cluster. It is safe for concurrent use.
type Queue struct {
	name   string
	config Config
	desk   *desk
	series series

	// Guarded by desk.mu.
	stubs  int
	offers map[string]*offer
	feed   feed
}

// Define makes a queue under a name of 1 to 64 bytes. Call it on every node,
// before the server serves. Like evenstep.DefineRoom it panics on a mistake.
func Define(node *cluster.Node, name string, config Config) *Queue {
	config = config.withDefaults()
	d, err := deskOf(node), config.check()
	switch {
	case name == "" || clustered.CheckText("", name, maxName) != nil:
		err = errors.New("a name has 1 to 64 bytes of UTF-8")
	case d.queues[name] != nil:
		err = errors.New("it is defined already")
	}
	if err != nil {
		panic(fmt.Sprintf("matchmaking: the queue %q: %v", name, err))
	}
	if len(d.queues) == 0 {
		d.register()
	}
	q := &Queue{name: name, config: config, desk: d, series: newSeries(d.Inside.Metrics(), name), offers: make(map[string]*offer)}
	pollCall.of(name).handle(d, q.poll)
	d.queues[name] = q
	d.Inside.OnStart(q.campaign)
	return q
}

// Enter queues the player and their party, and returns the ticket's id at once.
// [Config.OnEnd] follows for each of them, possibly before Enter has returned.
//
// Nobody is queued after wire.ErrAlreadyQueued, wire.ErrNoSession or
// wire.ErrWrongBuild, each with the argument user; nor after wire.ErrInvalidField,
// wire.ErrServerFull or wire.ErrUnavailable, or in a dry run. After
// wire.ErrOutcomeUnknown a player's gateway was out of reach, and [Waiting] tells.
func (q *Queue) Enter(ctx context.Context, s *evenstep.Session, t Ticket) (id string, err error) {
	e, err := q.write(ctx, s, t)
	if err == nil && !evenstep.IsDryRun(ctx) {
		err = q.open(ctx, e)
	}
	if err != nil {
		reason, _ := errors.AsType[*wire.Error](err)
		metrics.Count(q.series.refused, cmp.Or(reason, wire.ErrInternal))
		return "", err
	}
	return e.ID, nil
}

// write checks a ticket and finds its players' gateways.
func (q *Queue) write(ctx context.Context, s *evenstep.Session, t Ticket) (*entry, error) {
	d := q.desk
	players := append([]Player{{s.UserID(), t.Rating, t.Data}}, t.Party...)
	routes, invalid := t.routes()
	if invalid = cmp.Or(invalid, clustered.CheckText("version", t.Version, maxVersion), checkPlayers(players, q.config.TeamSize)); invalid != nil {
		return nil, invalid
	}
	if !d.Ledger.Sound() {
		return nil, wire.ErrUnavailable.With("cause", "nats")
	}
	e := &entry{ID: rand.Text(), Version: cmp.Or(t.Version, "schema "+strconv.FormatUint(uint64(s.Version()), 10)), Since: d.now(), Routes: routes}
	for i, p := range players {
		member := s
		if i > 0 {
			var err error
			if member, err = d.Server.Find(ctx, p.UserID); errors.Is(err, wire.ErrNoSession) {
				return nil, wire.ErrNoSession.With("user", p.UserID)
			} else if err != nil {
				return nil, err
			}
		}
		if t.Version == "" && member.Version() != s.Version() {
			return nil, wire.ErrWrongBuild.With("user", p.UserID)
		}
		e.Players = append(e.Players, entrant{[]byte(p.UserID), d.Inside.Fleet().Holder(member), p.Rating, slices.Clone(p.Data)})
	}
	return e, nil
}

// open makes all the ticket's berths, or none. It goes through the gateways in
// order, so that two parties with the same members do not keep each other out.
func (q *Queue) open(ctx context.Context, e *entry) (err error) {
	d, nodes := q.desk, e.nodes()
	if len(nodes) == 1 && nodes[0] == d.Ledger.Self() {
		_, err = d.open(ctx, nodes[0], openReq{Queue: q.name, Ticket: e})
		return err
	}
	claim := rand.Text()
	opening, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for i, node := range nodes {
		if _, err = openCall.call(opening, d, node, callTimeout, openReq{q.name, claim, e}); err != nil {
			nodes = nodes[:i+1]
			break
		}
	}
	settle := settleReq{claim, map[string]verdict{e.ID: {Forget: err != nil}}}
	var (
		wg      sync.WaitGroup
		unheard atomic.Bool
	)
	for _, node := range nodes {
		wg.Go(func() {
			if !settleCall.insist(context.WithoutCancel(ctx), d, node, settle) {
				unheard.Store(true)
			}
		})
	}
	wg.Wait()
	switch {
	case errors.Is(err, wire.ErrOutcomeUnknown), errors.Is(err, wire.ErrUnknownMessage):
		return wire.ErrUnavailable.With("cause", "gateway")
	case err == nil && unheard.Load():
		// A berth that is never confirmed lapses without OnEnd.
		return wire.ErrOutcomeUnknown.With("cause", "gateway")
	}
	return err
}

// Cancel ends the player's ticket in any queue, for their whole party, and
// reports whether that is what ended it. If a match is being started with the
// ticket, Cancel waits to see whether that succeeds. So false means that there
// was no ticket, or that [Config.OnEnd] tells of another end. In a dry run it only
// reports whether there is a ticket.
func Cancel(ctx context.Context, node *cluster.Node, s *evenstep.Session) (cancelled bool, err error) {
	d := deskOf(node)
	if len(d.queues) == 0 {
		return false, nil
	} else if evenstep.IsDryRun(ctx) {
		queue, err := Waiting(ctx, node, s)
		return queue != "", err
	}
	rsp, err := cancelCall.call(ctx, d, d.Inside.Fleet().Holder(s), longestClaim, userReq{[]byte(s.UserID())})
	return rsp.Cancelled, err
}

// Waiting returns the name of the queue in which the player has a ticket, or "".
// Tell a client so after a resync, since a ticket ends with its session.
func Waiting(ctx context.Context, node *cluster.Node, s *evenstep.Session) (queue string, err error) {
	d := deskOf(node)
	if len(d.queues) == 0 {
		return "", nil
	}
	rsp, err := lookCall.call(ctx, d, d.Inside.Fleet().Holder(s), callTimeout, userReq{[]byte(s.UserID())})
	return rsp.Queue, err
}
