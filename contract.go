package evenstep

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// hasTerms reports whether messages like sample need [Server.enforce].
func hasTerms(sample wire.Message) bool {
	_, checked := sample.(wire.Checked)
	return checked || !sample.WireType().Until.IsZero()
}

// enforce holds a message from a client of that version to its schema.
func (srv *Server) enforce(msg wire.Message, version uint32) *wire.Error {
	typ := msg.WireType()
	if srv.countDeprecated(typ, version); srv.retired(typ) {
		return errRetired(typ)
	}
	return checkFields(msg)
}

func checkFields(msg wire.Message) *wire.Error {
	if checked, ok := msg.(wire.Checked); ok {
		return checked.WireCheck()
	}
	return nil
}

// takeArgs decodes and checks arguments. Without any, msg is checked as it is,
// or leaving them out would be a way round a minimum.
func (srv *Server) takeArgs(args *syspb.Args, msg wire.Message, version uint32) error {
	err := decodeArgs(args, msg)
	if err == nil {
		var refusal *wire.Error
		if args == nil {
			refusal = checkFields(msg)
		} else {
			refusal = srv.enforce(msg, version)
		}
		if refusal == nil {
			return nil
		}
		err = refusal
	}
	if p, ok := msg.(proto.Message); ok && args != nil && wire.ID(args.Id) == msg.WireType().ID {
		proto.Reset(p) // a hook that ignores the error must not see the values
	}
	return err
}

func checkOutgoing(typ *wire.Type) error {
	if typ.Direction == wire.ToServer {
		return fmt.Errorf("evenstep: only clients send %s: %w", typ.Name, wire.ErrWrongDirection)
	}
	return nil
}

// A budgetMeter is a token bucket that holds one second of a budget's rate. The
// rate follows the number of members, so it has no fixed ratelimit.Rule.
type budgetMeter struct {
	spent float64
	at    time.Duration
}

// charge counts a message of that size if it exceeds its type's budget.
func (b *budgetMeter) charge(r *Room, typ *wire.Type, size int) {
	if limit := typ.Budget.MaxBytes; limit > 0 && size > limit {
		r.srv.contract.overBudget.WithLabelValues(typ.Name, "bytes").Inc()
	}
	rate := typ.Budget.PerSecond
	if rate <= 0 {
		return
	}
	if typ.Budget.PerSender {
		rate *= float64(max(len(r.members), 1))
	}
	now := r.srv.now()
	b.spent, b.at = max(b.spent-rate*(now-b.at).Seconds(), 0), now
	// A sender at exactly a slow rate is now and then a little early.
	const slack = 0.1
	if b.spent+1 > max(rate, 1)+slack {
		r.srv.contract.overBudget.WithLabelValues(typ.Name, "rate").Inc()
	} else {
		b.spent++
	}
}

func (r *Room) chargeBroadcast(typ *wire.Type, size int) {
	if r.meters == nil {
		r.meters = make(map[wire.ID]budgetMeter)
	}
	meter := r.meters[typ.ID]
	meter.charge(r, typ, size)
	r.meters[typ.ID] = meter
}
