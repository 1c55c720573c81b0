package battle

import (
	"context"
	"errors"
	"log/slog"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/wire"
)

// An order is a call of a method of Match.
type order struct {
	ID, Do string
	User   []byte      `json:",omitempty"`
	Reason *wire.Error `json:",omitempty"`
	Kind   uint16      `json:",omitempty"`
	Args   []int64     `json:",omitempty"`
	Places []int       `json:",omitempty"`
}

type receipt struct {
	Place  int
	Ended  bool
	Err    string      `json:",omitempty"`
	Reason *wire.Error `json:",omitempty"`
}

var orderCall = method[order, receipt]("order")

// send has an order carried out after those before it, without waiting. It must
// be one that is harmless to repeat.
func (m *Match) send(o order) {
	k, f, sent := m.kind, m.far, make(chan struct{})
	f.mu.Lock()
	before := f.sent
	f.sent, o.ID = sent, m.id
	f.mu.Unlock()
	go func() {
		defer close(sent)
		if before != nil {
			<-before
		}
		ctx := context.Background()
		_, err := insist(ctx, func() (receipt, error) {
			if m.ended() {
				return receipt{}, nil
			}
			return orderCall.call(ctx, k, f.node, o)
		})
		if err != nil {
			k.log(slog.LevelWarn, "a match's node did not take an order", "match", m.id, "order", o.Do, "error", err)
		}
	}()
}

func (m *Match) ended() bool { return m.Outcome().Ending != 0 }

// ask has an order carried out once. As at home, ctx can only keep it from starting.
func (m *Match) ask(ctx context.Context, o order) (place int, _ error) {
	m.far.mu.Lock()
	before := m.far.sent
	m.far.mu.Unlock()
	if before != nil {
		select {
		case <-before:
		case <-ctx.Done():
		}
	}
	if err := ctx.Err(); err != nil {
		return lockstep.Spectator, err
	}
	r, err := receipt{Ended: true}, error(nil)
	if o.ID = m.id; !m.ended() {
		r, err = orderCall.call(context.WithoutCancel(ctx), m.kind, m.far.node, o)
	}
	switch {
	case err != nil:
	case r.Ended:
		select {
		case <-m.done:
		case <-ctx.Done():
		}
		err = ErrEnded
	case r.Reason != nil:
		err = r.Reason
	case r.Err != "":
		err = errors.New(r.Err)
	default:
		return r.Place, nil
	}
	return lockstep.Spectator, err
}

func (m *Match) joinFar(ctx context.Context, o order) (int, error) {
	place, err := m.ask(ctx, o)
	if err == nil {
		m.far.note(Player{UserID: string(o.User), Place: place})
	}
	return place, err
}
