package matchmaking

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/wire"
)

// What nodes say to each other is JSON. A field may be added. Any other change
// needs a new version in the methods' names, which older nodes refuse. User ids
// are bytes, since JSON would mend one that is not UTF-8.
const prefix = "matchmaking.1."

const (
	// callTimeout bounds a call that runs no game code.
	callTimeout = 5 * time.Second
	// grace is how long news about a ticket is retried, and so waited for.
	grace      = 10 * time.Second
	retryEvery = 200 * time.Millisecond
)

type method[Req, Rsp any] string

const (
	openCall   method[openReq, none]      = "open"
	claimCall  method[claimReq, claimRsp] = "claim"
	settleCall method[settleReq, none]    = "settle"
	quitCall   method[quitReq, none]      = "quit"
	cancelCall method[userReq, cancelRsp] = "cancel"
	lookCall   method[userReq, lookRsp]   = "look"
	pollCall   method[pollReq, pollRsp]   = "poll"
	fillCall   method[fillReq, outcome]   = "fill"
)

type (
	none struct{}

	// An entry is a ticket. Its first player's gateway lists it.
	entry struct {
		ID, Version string
		Since       time.Duration // of the Unix epoch, on the fleet's clock
		Players     []entrant
		Routes      []route
	}
	entrant struct {
		User   []byte
		Node   fleet.NodeID
		Rating float64
		Data   []byte `json:",omitempty"`
	}
	route struct {
		Region  string
		Latency float64
	}
	opening struct {
		ID, Version, Region string
		Since               time.Duration
		Rating              float64
		Places              []int
	}

	// openReq makes a ticket's berths on one node. With Claim they are held until
	// that is settled, since other nodes may yet refuse theirs.
	openReq struct {
		Queue, Claim string
		Ticket       *entry
	}
	// claimReq holds the berths of each ticket for a match, if it can.
	claimReq struct {
		Claim   string
		For     time.Duration
		Tickets []string
	}
	claimRsp  struct{ Gone, Busy []string }
	settleReq struct {
		Claim    string
		Verdicts map[string]verdict // by ticket
	}
	// The zero verdict lets a ticket wait on.
	verdict struct {
		Forget, Matched bool
		Match           string
		Team            int
		Reason          *wire.Error
	}
	quitReq struct {
		Ticket string
		Reason *wire.Error
	}

	userReq   struct{ User []byte }
	cancelRsp struct{ Cancelled bool }
	lookRsp   struct{ Queue string }

	// pollReq asks what has changed. A new Reader gets everything.
	pollReq struct{ Reader string }
	pollRsp struct {
		Tickets []*entry
		Offers  []opening
		Gone    []string
		// Afresh says that the reader's earlier copy is void.
		Afresh, More bool
	}

	fillReq struct {
		Queue, Offer string
		Team         int
		Players      []entrant
	}
	// An outcome is what came of a hook. With neither Matched nor Reason, nothing
	// did. With Blamed, Reason is only for that user's ticket.
	outcome struct {
		Matched bool
		Match   string
		Reason  *wire.Error
		Blamed  []byte
	}
)

// nodes returns the gateways of the ticket's players, in order.
func (e *entry) nodes() (nodes []fleet.NodeID) {
	for _, p := range e.Players {
		nodes = append(nodes, p.Node)
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

func playersOf(entrants []entrant) (players []Player) {
	for _, p := range entrants {
		players = append(players, Player{string(p.User), p.Rating, slices.Clone(p.Data)})
	}
	return players
}

// of returns the method of one queue.
func (m method[Req, Rsp]) of(queue string) method[Req, Rsp] { return m + method[Req, Rsp]("."+queue) }

func (m method[Req, Rsp]) handle(d *desk, handler func(context.Context, fleet.NodeID, Req) (Rsp, error)) {
	inside.OnJSON(d.Inside, prefix+string(m), handler)
}

func (m method[Req, Rsp]) call(ctx context.Context, d *desk, to fleet.NodeID, limit time.Duration, req Req) (rsp Rsp, err error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if rsp, err = inside.CallJSON[Rsp](ctx, d.Inside, to, prefix+string(m), req); err != nil && ctx.Err() != nil {
		err = wire.ErrOutcomeUnknown
	}
	return rsp, err
}

// insist repeats a call that does no harm twice, until it is answered, the node
// is dead, the grace is over or this node shuts down.
func (m method[Req, Rsp]) insist(ctx context.Context, d *desk, to fleet.NodeID, req Req) (answered bool) {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	for {
		_, err := m.call(ctx, d, to, callTimeout, req)
		if err == nil || errors.Is(err, wire.ErrUnknownMessage) || !d.lives(to) || !pause.For(d.Inside.Draining(), retryEvery) || ctx.Err() != nil {
			return err == nil
		}
	}
}
