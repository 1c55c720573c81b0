package gen

import (
	"math"
	"time"

	"github.com/evenstep/evenstep/wire"
)

// A RoomBudget is the most that a full room sends, to all its members together.
// A rate of zero has no limit.
type RoomBudget struct {
	Members                           int
	MessagesPerSecond, BytesPerSecond float64
	At                                Position
}

// readFileOptions fills s.version and s.roomBudget.
func (s *schema) readFileOptions(r *report) {
	var versionAt, budgetAt position
	for _, f := range s.files {
		options := ourOptions(f)
		if o, ok := options["version"]; ok {
			switch version := uint32(o.Uint()); {
			case version == 0:
				r.add(o.at, "the version is 0; versions count from 1")
			case s.version != 0 && version != s.version:
				r.add(o.at, "the version is %d here and %d at %s; give it in one file only", version, s.version, r.locate(versionAt))
			default:
				s.version, versionAt = version, o.at
			}
		}
		o, ok := options["room_budget"]
		if !ok {
			continue
		}
		b := &RoomBudget{int(part(o.Value, "members").Uint()), part(o.Value, "messages_per_second").Float(), part(o.Value, "bytes_per_second").Float(), o.at.export()}
		switch {
		case s.roomBudget != nil:
			r.add(o.at, "there is a room_budget at %s already; give it in one file only", r.locate(budgetAt))
		case b.Members == 0 || !isRate(b.MessagesPerSecond) || !isRate(b.BytesPerSecond):
			r.add(o.at, "the room_budget needs members above 0, and rates that are finite and not negative")
		default:
			s.roomBudget, budgetAt = b, o.at
		}
	}
}

func isRate(x float64) bool { return x >= 0 && !math.IsInf(x, 0) }

// checkContract reports versions, directions and budgets that make no sense for m.
func (s *schema) checkContract(r *report, m *message) {
	kind := m.id.Kind()
	if m.since > s.version {
		r.add(m.options["since"], "%s is since version %d, but the schema's version is %d; set option (evenstep.version) = %[2]d in one file", m.name(), m.since, s.version)
	}
	if at, ok := m.options["until"]; ok && m.end().IsZero() {
		r.add(at, "%s works until %q, which is not a date; write it as \"2027-03-31\"", m.name(), m.until)
	}
	if at, ok := m.options["direction"]; ok && m.direction != m.travels() {
		r.add(at, "%s cannot have that direction: a request goes to the server, a response or a view to the client; remove it", m.name())
	}
	if m.idempotent && kind != wire.Request {
		r.add(m.options["idempotent"], "%s is not a request, so it is never retried; remove idempotent", m.name())
	}
	at, ok := m.options["budget"]
	switch {
	case !ok:
	case kind == wire.Request || kind == wire.Response || m.direction == wire.ToServer:
		r.add(at, "%s is never broadcast, so it has no budget; to limit what a client sends, use (evenstep.rate)", m.name())
	case !isRate(m.budget.PerSecond) || m.budget.PerSecond == 0 && m.budget.MaxBytes == 0:
		r.add(at, "%s has a budget that limits nothing; set max_bytes, and per_second to a finite number above 0", m.name())
	}
}

// end returns the midnight that ends m's last day, or zero.
func (m *message) end() time.Time {
	day, err := time.Parse(time.DateOnly, m.until)
	if err != nil {
		return time.Time{}
	}
	return day.AddDate(0, 0, 1)
}

// travels returns m's direction, which only a notify is free to choose.
func (m *message) travels() wire.Direction {
	switch m.id.Kind() {
	case wire.Request:
		return wire.ToServer
	case wire.Notify:
		return m.direction
	}
	return wire.ToClient
}
