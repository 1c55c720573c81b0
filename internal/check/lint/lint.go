// Package lint holds a schema to Evenstep's conventions. They apply only to
// messages with an id and to what those contain, so plain protobuf has nothing
// to fear. It imports the other parts of check, the generator's model and wire.
package lint

import (
	"regexp"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/internal/check/contract"
	"github.com/evenstep/evenstep/internal/check/finding"
	"github.com/evenstep/evenstep/internal/check/size"
	"github.com/evenstep/evenstep/internal/gen"
	"github.com/evenstep/evenstep/wire"
)

// Run returns what the schema does against the conventions. c is its contract,
// and added are the fields that old clients do not know.
func Run(s *gen.Schema, c *contract.Contract, added []*contract.Field) finding.List {
	l := &linter{schema: s}
	l.readWaivers()
	l.checkNames()
	for _, m := range s.Messages {
		l.checkDelivery(m)
		l.checkBudget(m)
	}
	l.checkRoom()

	travels := c.Reach(func(m *contract.Message) bool { return m.ID != 0 })
	contract.Walk(s, func(d protoreflect.Descriptor) {
		if e, ok := d.(protoreflect.EnumDescriptor); ok && travels[string(e.FullName())] {
			l.checkZero(e)
		}
	})
	for _, f := range added {
		if travels[string(f.Desc.ContainingMessage().FullName())] && !f.Presence && !f.Repeated && f.MapKey == "" && f.Kind != "enum" {
			l.report(f.Desc, finding.Warning, "optional", "%s is new, and the zero that is read from an old peer looks like a real value; make it optional", f.Desc.FullName())
		}
	}
	l.reportUnusedWaivers()
	return l.findings
}

type linter struct {
	schema   *gen.Schema
	waivers  map[waiver]*use
	findings finding.List
}

func (l *linter) at(d protoreflect.Descriptor) finding.Place {
	return contract.Locate(l.schema, gen.PositionOf(d))
}

func (l *linter) report(d protoreflect.Descriptor, level finding.Level, rule, format string, args ...any) {
	if w := l.waivers[waiver{d.FullName(), rule}]; w != nil {
		w.needed = true
		return
	}
	l.findings.Add(l.at(d), level, rule, format, args...)
}

var unknown = regexp.MustCompile(`(?i)unknown|unspecified|unset`)

func (l *linter) checkZero(e protoreflect.EnumDescriptor) {
	if zero := e.Values().ByNumber(0); zero == nil || !unknown.MatchString(string(zero.Name())) {
		l.report(e, finding.Warning, "enum-zero", "%s has no zero value that means unknown, so a missing value reads as a real one; make 0 a name that ends in _UNKNOWN", e.FullName())
	}
}

func (l *linter) checkDelivery(m *gen.Message) {
	if _, set := m.Options["direction"]; m.ID.Kind() == wire.Notify && !set {
		l.report(m.Desc, finding.Warning, "direction", "%s does not say who sends it; set option (evenstep.direction) to TO_SERVER, TO_CLIENT or BOTH_WAYS", m.Name)
	}
	if m.Key == "" && (m.Class == wire.Soft || m.Class == wire.Realtime) {
		orNone := ""
		if m.Class == wire.Realtime {
			orNone = `, or "none" if each one counts`
		}
		l.report(m.Desc, finding.Warning, "key", "%s has no key, so each one replaces all of its type; set option (evenstep.key) to the field that tells them apart%s", m.Name, orNone)
	}
	if m.Class != wire.Realtime {
		return
	}
	const harm = "and one lost piece loses all of it"
	switch worst, room := size.Worst(m), size.Datagram(m); {
	case worst.Unbounded == "" && worst.Bytes > float64(room):
		l.report(m.Desc, finding.Error, "datagram", "%s can take %s bytes, but one datagram holds %d, %s; lower its bounds, or split it by key", m.Name, size.Figure(worst.Bytes), room, harm)
	case worst.Unbounded != "":
		l.report(m.Desc, finding.Error, "datagram", "%s can outgrow the %d bytes of one datagram, because %s, %s; declare a bound, or waive this with `// evenstep:allow datagram: why`", m.Name, room, worst.Unbounded, harm)
	}
}

func (l *linter) checkBudget(m *gen.Message) {
	if !size.Broadcastable(m) {
		return
	}
	switch worst := size.Worst(m); {
	case m.Budget.PerSecond == 0 || m.Budget.MaxBytes == 0 && worst.Unbounded != "":
		level := finding.Warning
		if l.schema.RoomBudget != nil { // which holds only if everything is counted
			level = finding.Error
		}
		l.report(m.Desc, level, "budget", "%s can be broadcast, but its size or rate has no budget; set option (evenstep.budget) = {max_bytes: N, per_second: N}", m.Name)
	case m.Budget.MaxBytes > 0 && worst.Unbounded == "" && worst.Bytes > float64(m.Budget.MaxBytes):
		l.report(m.Desc, finding.Warning, "budget", "%s can take %s bytes, over its budget of %d; lower its fields' bounds, or raise max_bytes", m.Name, size.Figure(worst.Bytes), m.Budget.MaxBytes)
	}
}

func (l *linter) checkRoom() {
	budget := l.schema.RoomBudget
	if budget == nil {
		return
	}
	load := size.Room(l.schema, budget.Members)
	over := func(unit string, worst, limit float64) {
		// The margin is for sums of rates such as 0.1, which a float cannot hold.
		if limit > 0 && worst > limit*(1+1e-12) {
			l.findings.Add(contract.Locate(l.schema, budget.At), finding.Error, "room-budget", "a room of %d can send %s %s a second, over its budget of %s; lower the messages' budgets, or raise the room's",
				budget.Members, size.Figure(worst), unit, size.Figure(limit))
		}
	}
	over("messages", load.Messages, budget.MessagesPerSecond)
	over("bytes", load.Bytes, budget.BytesPerSecond)
}
